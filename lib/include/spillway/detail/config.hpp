// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/config.hpp>

#if __cplusplus < 202002L || defined(BOOST_NO_EXCEPTIONS) || defined(BOOST_NO_RTTI)
#error "Spillway needs C++20, exceptions and RTTI: -std=c++20, no -fno-exceptions, no -fno-rtti"
// A compiler goes on after #error, and would bury it. A missing file stops it.
#include <spillway/stopped_by_the_error_above>
#endif

#define SPILLWAY_DECL BOOST_SYMBOL_VISIBLE
