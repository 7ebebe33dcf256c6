// SPDX-License-Identifier: BSL-1.0
// The build precompiles this file for the tests. It has no include guard, which g++ would reject.

#include <boost/asio.hpp>
#include <boost/test/unit_test.hpp>

#include <filesystem>
#include <future>
#include <latch>
#include <random>
#include <thread>
