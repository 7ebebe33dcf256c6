// SPDX-License-Identifier: BSL-1.0
#pragma once

// Stand-ins for an application's own work. Each throws if it is asked to stop, which happens only
// when a shutdown has run out of time.

#include <stop_token>
#include <string>

namespace example {

/// Blocks its thread, as a database driver would.
std::string call_slow_backend(unsigned milliseconds, const std::stop_token& stop);

/// Keeps a CPU busy.
std::string count_primes(unsigned below, const std::stop_token& stop);

} // namespace example
