// SPDX-License-Identifier: BSL-1.0
#pragma once

// An arena for each thread, behind `operator new` and `aligned_alloc`. The C library sees only one
// thread, so it would put different threads' blocks in one line, and pass freed ones between them.

namespace shared_lines {

/// Gives the block back to the arena that it came from, or to the C library.
void free_block(void* block) noexcept;

} // namespace shared_lines
