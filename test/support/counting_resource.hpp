// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <atomic>
#include <cstddef>
#include <memory_resource>

namespace support {

/// Counts what a handler's allocator is asked for.
struct counting_resource : std::pmr::memory_resource
{
    std::atomic<int> taken = 0, returned = 0;

    void* do_allocate(std::size_t bytes, std::size_t alignment) override
    {
        ++taken;
        return std::pmr::new_delete_resource()->allocate(bytes, alignment);
    }
    void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override
    {
        ++returned;
        std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
    }
    bool do_is_equal(const memory_resource& other) const noexcept override
    {
        return this == &other;
    }
};

} // namespace support
