// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstdint>

// What is printed when a run fails.

namespace races::report {

/// How a process that has found a fault exits.
inline constexpr int fault_found = 3;

/// Whether the notes are printed, with their source lines. That takes a second or so.
inline bool is_detailed = true;

/// Notes where the running thread is.
void note_stack(const char* text);
void note_place(const char* text, const void* return_address);

[[noreturn]] void finish(const char* reason, std::uint64_t seed);

} // namespace races::report
