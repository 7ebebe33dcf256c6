// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "harness.hpp"

#include <boost/asio/any_io_executor.hpp>

namespace bench {

// Runs the workload `http` or `echo`: a server on the executor, loaded over loopback.
bool run_server(const settings& s, const boost::asio::any_io_executor& executor);

} // namespace bench
