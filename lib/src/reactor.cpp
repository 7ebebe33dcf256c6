// SPDX-License-Identifier: BSL-1.0

#include "reactor.hpp"

#include "core.hpp"

#include <boost/asio/post.hpp>

namespace spillway::detail {

template <class T>
struct reactor::signal_allocator
{
    using value_type = T;

    explicit signal_allocator(signal_memory* memory) noexcept : memory(memory) {}

    template <class Other>
    signal_allocator(const signal_allocator<Other>& other) noexcept : memory(other.memory)
    {
    }

    T* allocate(std::size_t) const noexcept
    {
        static_assert(sizeof(T) <= sizeof(signal_memory));
        return reinterpret_cast<T*>(memory);
    }
    void deallocate(T*, std::size_t) const noexcept {}

    friend bool operator==(signal_allocator, signal_allocator) = default;

    signal_memory* memory;
};

// Not `bind_allocator`, for whose result `post` counts a second unit of work.
struct reactor::preallocated_signal
{
    using allocator_type = signal_allocator<void>;
    allocator_type get_allocator() const noexcept { return allocator_type(memory); }

    void operator()() const { owner->on_signal(which); }

    core* owner;
    signal_memory* memory;
    reactor_signal which;
};

void reactor::post_kick() noexcept
{
    boost::asio::post(*io_, preallocated_signal{owner_, &kick_memory_, reactor_signal::kick});
}

void reactor::post_probe() noexcept
{
    boost::asio::post(*io_, preallocated_signal{owner_, &probe_memory_, reactor_signal::probe});
}

void reactor::post_marker(std::uint64_t ticket)
{
    boost::asio::post(*io_, [owner = owner_, ticket] { owner->on_marker(ticket); });
}

void with_recycled_memory(const std::function<void()>& function) noexcept
{
    bool called = false;
    try {
        boost::asio::io_context private_context(1);
        boost::asio::post(private_context, [&] {
            called = true;
            function();
        });
        private_context.run_one();
    } catch (const std::bad_alloc&) {
        if (!called)
            function();
    }
}

void reactor::retain() noexcept
{
    io_->get_executor().on_work_started();
}

void reactor::release() noexcept
{
    io_->get_executor().on_work_finished();
}

void reactor::stop() noexcept
{
    io_->stop();
}

bool reactor::stopped() const noexcept
{
    return io_->stopped();
}

void reactor::restart() noexcept
{
    io_->restart();
}

} // namespace spillway::detail
