// SPDX-License-Identifier: BSL-1.0

#include "heap.hpp"

#include "test/races/checker/memory.hpp"
#include "test/races/checker/scheduler.hpp"
#include "test/races/races.hpp"

#include <malloc.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>

namespace shared_lines {
namespace {

struct alignas(std::max_align_t) block_header
{
    block_header** free_list;
    block_header* next_free;
};

// Sizes and alignments are powers of two, and each pair has a list.
struct arena
{
    block_header* free_lists[32][16];
    std::size_t used;
    alignas(4096) std::byte bytes[16 << 20];
};

arena arenas[races::scheduler::most_threads];

void* allocate_block(std::size_t size, std::size_t alignment)
{
    if (races::scheduler::current == races::scheduler::no_thread)
        return memalign(alignment, size);
    arena& own = arenas[races::scheduler::current];
    races::expect(size <= sizeof own.bytes && alignment <= alignof(arena), "a block is too large");
    size = std::bit_ceil(size);
    alignment = std::max(alignment, alignof(block_header));
    block_header*& list = own.free_lists[std::countr_zero(size)][std::countr_zero(alignment)];
    if (block_header* const reused = list) {
        list = reused->next_free;
        return reused + 1;
    }
    const std::size_t start = (own.used + sizeof(block_header) + alignment - 1) & -alignment;
    own.used = start + size;
    races::expect(own.used <= sizeof own.bytes, "a thread allocates too much");
    return new (own.bytes + start - sizeof(block_header)) block_header{&list, nullptr} + 1;
}

} // namespace

void free_block(void* block) noexcept
{
    if (block < std::begin(arenas) || block >= std::end(arenas))
        return __libc_free(block);
    block_header* const header = static_cast<block_header*>(block) - 1;
    header->next_free = *header->free_list;
    *header->free_list = header;
}

} // namespace shared_lines

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept
{
    return shared_lines::allocate_block(size, alignment);
}

// The checker's `free` asks, and the C library's answer would come from a header of its own kind.
extern "C" std::size_t malloc_usable_size(void*) noexcept
{
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// The standard library's aligned form calls `aligned_alloc`.
void* operator new(std::size_t size)
{
    return shared_lines::allocate_block(size, alignof(std::max_align_t));
}
