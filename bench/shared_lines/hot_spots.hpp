// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstdint>

// Where in the sources the counted writes are made.

namespace shared_lines {

void note_hot_spot(const void* return_address) noexcept;

/// Prints the busiest, each with the calls that it is inlined into. Needs `addr2line`.
void print_hot_spots(std::uint64_t tasks);

} // namespace shared_lines
