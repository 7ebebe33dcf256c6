// SPDX-License-Identifier: BSL-1.0

#include "counted_heap.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace support::heap {
namespace {

std::atomic<std::uint64_t> attempts, failing_from, failing_until;
std::atomic<std::size_t> in_use, peak;

void* take(std::size_t size, std::size_t alignment)
{
    const std::uint64_t number = attempts++;
    void* memory = nullptr;
    if ((number < failing_until && number >= failing_from) ||
        posix_memalign(&memory, std::max(alignment, alignof(std::max_align_t)), size) != 0)
        throw std::bad_alloc();
    const std::size_t total = in_use += malloc_usable_size(memory);
    for (std::size_t seen = peak; seen < total && !peak.compare_exchange_weak(seen, total);) {
    }
    return memory;
}

void give_back(void* memory) noexcept
{
    in_use -= malloc_usable_size(memory);
    std::free(memory);
}

} // namespace

std::uint64_t allocations() noexcept
{
    return attempts;
}

std::size_t bytes_in_use() noexcept
{
    return in_use;
}

std::size_t take_peak() noexcept
{
    return peak.exchange(in_use);
}

shortage::shortage(std::uint64_t spared, std::uint64_t count) noexcept : first_(attempts + spared)
{
    failing_from = first_;
    failing_until = first_ + count;
}

shortage::~shortage()
{
    failing_until = 0;
}

} // namespace support::heap

// The standard's array and nothrow forms call these.

void* operator new(std::size_t size)
{
    return support::heap::take(size, 1);
}

void* operator new(std::size_t size, std::align_val_t alignment)
{
    return support::heap::take(size, static_cast<std::size_t>(alignment));
}

void operator delete(void* memory) noexcept
{
    support::heap::give_back(memory);
}

void operator delete(void* memory, std::size_t) noexcept
{
    support::heap::give_back(memory);
}

void operator delete(void* memory, std::align_val_t) noexcept
{
    support::heap::give_back(memory);
}

void operator delete(void* memory, std::size_t, std::align_val_t) noexcept
{
    support::heap::give_back(memory);
}
