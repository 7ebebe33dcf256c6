// SPDX-License-Identifier: BSL-1.0

#include "system/reactor.hpp"

#include <boost/asio/post.hpp>

namespace spillway::detail {

template <class T>
struct reactor::fixed_allocator
{
    using value_type = T;

    explicit fixed_allocator(handler_memory* memory) noexcept : memory(memory) {}

    template <class Other>
    fixed_allocator(const fixed_allocator<Other>& other) noexcept : memory(other.memory)
    {
    }

    T* allocate(std::size_t) const noexcept
    {
        static_assert(sizeof(T) <= sizeof(handler_memory));
        return reinterpret_cast<T*>(memory);
    }
    void deallocate(T*, std::size_t) const noexcept {}

    friend bool operator==(fixed_allocator, fixed_allocator) = default;

    handler_memory* memory;
};

// Not `bind_allocator`, for whose result `post` counts a second unit of work.
template <auto Member>
struct reactor::preallocated_handler
{
    using allocator_type = fixed_allocator<void>;
    allocator_type get_allocator() const noexcept { return allocator_type(memory); }

    void operator()() const { (owner->*Member)(); }

    listener* owner;
    handler_memory* memory;
};

void reactor::post_pump() noexcept
{
    boost::asio::post(*io_, preallocated_handler<&listener::on_pump>{owner_, &pump_memory_});
}

void reactor::post_probe() noexcept
{
    boost::asio::post(*io_, preallocated_handler<&listener::on_probe>{owner_, &probe_memory_});
}

void reactor::post_marker(std::uint64_t ticket)
{
    boost::asio::post(*io_, [owner = owner_, ticket] { owner->on_marker(ticket); });
}

} // namespace spillway::detail
