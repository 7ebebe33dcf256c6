// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "sample.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace spillway::detail {

/// For the id of each pool whose history is wanted, the time after which it is.
using history_query = std::map<std::uint64_t, moment>;

/// So that one request cannot hold an I/O thread for long.
inline constexpr std::size_t most_histories = 32;

/// Reads `history=ID[:SINCE],...` among a query's parameters. Returns nothing if it is malformed,
/// or names too many pools.
std::optional<history_query> parse_history_query(std::string_view query);

} // namespace spillway::detail
