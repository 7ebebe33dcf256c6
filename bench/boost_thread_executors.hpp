// SPDX-License-Identifier: BSL-1.0
#pragma once

// Boost.Thread declares its executors only when asked for this version.
#define BOOST_THREAD_VERSION 5
#include <boost/thread/executors/basic_thread_pool.hpp>
