// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/config.hpp>

#define SPILLWAY_DECL BOOST_SYMBOL_VISIBLE
