// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstdint>

// Knows which cores hold each 64-byte line. A write counts if another core holds the line, and
// leaves the writer as its only holder. The hooks reach it through the race checker's memory.hpp.

namespace shared_lines {

/// Nothing is counted until this is set.
inline bool is_counting = false;

inline std::uint64_t shared_writes = 0;

} // namespace shared_lines
