// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/spillway.hpp>

#include <string>

// Without the attribute, each library built with hidden visibility would have a slot of its own.
BOOST_SYMBOL_VISIBLE inline spillway::context_slot<std::string> request_id;

/// From the first library: sets `request_id` and calls `report` on a pool named "first".
BOOST_SYMBOL_VISIBLE std::string call_in_request(const std::string& id, std::string (*report)());

/// From the second library: the `request_id` and the pools that it sees.
BOOST_SYMBOL_VISIBLE std::string report_request_and_pools();
