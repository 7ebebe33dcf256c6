// SPDX-License-Identifier: BSL-1.0
//
// Stands in front of glibc's allocator. Replacing operator new would not do, since Asio calls
// aligned_alloc directly.
#include "allocations.hpp"

#include <atomic>
#include <stdexcept>

namespace {

std::atomic<bool> counting = false;
std::atomic<std::size_t> allocation_count = 0;

void note_allocation()
{
    if (counting.load(std::memory_order_relaxed)) [[unlikely]]
        ++allocation_count;
}

} // namespace

extern "C" {

void* glibc_malloc(std::size_t size) __asm__("__libc_malloc");
void* glibc_memalign(std::size_t alignment, std::size_t size) __asm__("__libc_memalign");

[[gnu::visibility("default")]] void* malloc(std::size_t size) noexcept
{
    note_allocation();
    return glibc_malloc(size);
}

[[gnu::visibility("default")]] void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept
{
    note_allocation();
    return glibc_memalign(alignment, size);
}
}

std::size_t bench::count_allocations(const std::function<void()>& body)
{
    allocation_count = 0;
    counting = true;
    const std::runtime_error probe("allocations are not being counted"); // Copies to the heap.
    if (allocation_count.exchange(0) == 0)
        throw std::runtime_error(probe);
    body();
    counting = false;
    return allocation_count;
}
