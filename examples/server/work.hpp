// SPDX-License-Identifier: BSL-1.0
#pragma once

// Stand-ins for an application's own work. Each throws `operation_aborted` if it is asked to stop:
// its deadline has passed, its client has hung up, or a shutdown has run out of time.

#include <stop_token>
#include <string>

namespace example {

/// Blocks its thread, as a database driver would.
std::string call_slow_backend(unsigned milliseconds, const std::stop_token& stop);

/// Keeps a CPU busy.
std::string count_primes(unsigned below, const std::stop_token& stop);

} // namespace example
