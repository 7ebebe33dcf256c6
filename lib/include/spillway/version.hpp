// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

// The build reads the version from here.
#define SPILLWAY_VERSION_MAJOR 0
#define SPILLWAY_VERSION_MINOR 1
#define SPILLWAY_VERSION_PATCH 0

/// The version as one number, in the form of `BOOST_VERSION`: 1.2.3 is 100203.
#define SPILLWAY_VERSION                                                                           \
    (SPILLWAY_VERSION_MAJOR * 100000 + SPILLWAY_VERSION_MINOR * 100 + SPILLWAY_VERSION_PATCH)
