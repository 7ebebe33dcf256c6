// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/erased_task.hpp>
#include <spillway/detail/request_terms.hpp>

#include <boost/asio/execution/allocator.hpp>
#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution/mapping.hpp>
#include <boost/asio/execution/occupancy.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/execution/relationship.hpp>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

namespace spillway {

class pool;

namespace detail {

namespace execution = boost::asio::execution;

// Held at run time, so that `require` and `prefer` instantiate nothing new, and in the low bits of
// the pool's address, so that even a strand of this executor fits inline in `any_io_executor`.
enum executor_flag : std::size_t {
    blocks_never = 1,
    blocks_always = 2,
    is_continuation = 4,
    tracks_work = 8,
    blocking_flags = blocks_never | blocks_always,
    all_executor_flags = 15,
};

constexpr std::size_t with_property(std::size_t flags, execution::blocking_t::possibly_t) noexcept
{
    return flags & ~blocking_flags;
}
constexpr std::size_t with_property(std::size_t flags, execution::blocking_t::never_t) noexcept
{
    return (flags & ~blocking_flags) | blocks_never;
}
constexpr std::size_t with_property(std::size_t flags, execution::blocking_t::always_t) noexcept
{
    return (flags & ~blocking_flags) | blocks_always;
}
constexpr std::size_t with_property(std::size_t flags, execution::relationship_t::fork_t) noexcept
{
    return flags & ~is_continuation;
}
constexpr std::size_t with_property(std::size_t flags,
                                    execution::relationship_t::continuation_t) noexcept
{
    return flags | is_continuation;
}
constexpr std::size_t with_property(std::size_t flags,
                                    execution::outstanding_work_t::untracked_t) noexcept
{
    return flags & ~tracks_work;
}
constexpr std::size_t with_property(std::size_t flags,
                                    execution::outstanding_work_t::tracked_t) noexcept
{
    return flags | tracks_work;
}

template <class T>
concept flag_property = requires(T property) { detail::with_property(0, property); };

constexpr execution::blocking_t blocking_of(std::size_t flags) noexcept
{
    if (flags & blocks_never)
        return execution::blocking_t::never;
    if (flags & blocks_always)
        return execution::blocking_t::always;
    return execution::blocking_t::possibly;
}

constexpr execution::relationship_t relationship_of(std::size_t flags) noexcept
{
    if (flags & is_continuation)
        return execution::relationship_t::continuation;
    return execution::relationship_t::fork;
}

constexpr execution::outstanding_work_t outstanding_work_of(std::size_t flags) noexcept
{
    if (flags & tracks_work)
        return execution::outstanding_work_t::tracked;
    return execution::outstanding_work_t::untracked;
}

SPILLWAY_DECL void execute(pool& target, std::size_t flags, const task_source& handler);
SPILLWAY_DECL void execute(pool& target, std::size_t flags, const task_source& handler,
                           const context& bound);
SPILLWAY_DECL bool enter_inline(pool& target, std::size_t flags) noexcept;
SPILLWAY_DECL void leave_inline() noexcept;
SPILLWAY_DECL void report_inline_failure(pool& target) noexcept;
SPILLWAY_DECL void work_started(pool& target) noexcept;
SPILLWAY_DECL void work_finished(pool& target) noexcept;
SPILLWAY_DECL bool is_worker_of(const pool& target) noexcept;
SPILLWAY_DECL std::size_t occupancy(const pool& target) noexcept;

/// The context that a handler is bound to, if that could give it a priority or a tenant.
template <class Function>
BOOST_FORCEINLINE context ordering_context(const Function& handler) noexcept
{
    return has_ordered_requests.load(std::memory_order_relaxed)
               ? carried_context<Function>::get(handler)
               : context();
}

/// A dispatch on a worker, which is how each I/O completion comes. It is not compiled into the
/// core because every frame above a system call costs a mispredicted return.
template <class Function>
BOOST_FORCEINLINE void run_inline(pool& target, Function&& function)
{
    struct leaver
    {
        ~leaver() { leave_inline(); }
    } const guard;
    std::decay_t<Function> own(std::forward<Function>(function));
    try {
        call_once(own);
    } catch (...) {
        report_inline_failure(target);
    }
}

} // namespace detail

/// A pool's executor, with the properties of `asio::thread_pool`'s. It must not outlive the pool.
///
/// It never refuses and never drops: see `docs/queues.md` for what it does when the pool is full.
/// The allocator serves handlers that are too large to be stored in the queue.
template <class Allocator = std::allocator<void>>
class basic_executor
{
    using blocking = detail::execution::blocking_t;
    using relationship = detail::execution::relationship_t;
    using outstanding_work = detail::execution::outstanding_work_t;

public:
    basic_executor(const basic_executor& other) noexcept
        : basic_executor(other.context(), other.flags(), other.allocator_)
    {
    }

    basic_executor(basic_executor&& other) noexcept
        : word_(other.word_), allocator_(other.allocator_)
    {
        other.word_ &= ~detail::tracks_work;
    }

    basic_executor& operator=(basic_executor other) noexcept
    {
        std::swap(word_, other.word_);
        std::swap(allocator_, other.allocator_);
        return *this;
    }

    ~basic_executor()
    {
        if (flags() & detail::tracks_work)
            detail::work_finished(context());
    }

    friend bool operator==(const basic_executor&, const basic_executor&) noexcept = default;

    /// Runs `function` on the pool.
    template <class Function>
    void execute(Function&& function) const
    {
        if (!(flags() & detail::blocks_never) && detail::enter_inline(context(), flags()))
            return detail::run_inline(context(), std::forward<Function>(function));
        detail::with_source<std::decay_t<Function>, detail::task_kind::handler>(
            allocator_,
            [this, bound = detail::ordering_context<std::decay_t<Function>>(function)](
                const detail::task_source& source) {
                if (bound.empty())
                    detail::execute(context(), flags(), source);
                else
                    detail::execute(context(), flags(), source, bound);
            },
            std::forward<Function>(function));
    }

    /// Whether the calling thread is one of the pool's workers.
    bool running_in_this_thread() const noexcept { return detail::is_worker_of(context()); }

    /// For any value of `blocking`, `relationship` or `outstanding_work`.
    template <detail::flag_property Property>
    basic_executor require(Property property) const noexcept
    {
        return {context(), detail::with_property(flags(), property), allocator_};
    }
    template <class Other>
    basic_executor<Other> require(detail::execution::allocator_t<Other> property) const noexcept
    {
        return {context(), flags(), property.value()};
    }
    basic_executor<> require(detail::execution::allocator_t<void>) const noexcept
    {
        return {context(), flags(), {}};
    }

    blocking query(blocking) const noexcept { return detail::blocking_of(flags()); }
    relationship query(relationship) const noexcept { return detail::relationship_of(flags()); }
    outstanding_work query(outstanding_work) const noexcept
    {
        return detail::outstanding_work_of(flags());
    }
    template <class Other>
    Allocator query(detail::execution::allocator_t<Other>) const noexcept
    {
        return allocator_;
    }
    pool& query(detail::execution::context_t) const noexcept { return context(); }
    std::size_t query(detail::execution::occupancy_t) const noexcept
    {
        return detail::occupancy(context());
    }
    static constexpr detail::execution::mapping_t query(detail::execution::mapping_t) noexcept
    {
        return detail::execution::mapping_t::thread;
    }

    /// The pool.
    pool& context() const noexcept
    {
        return *reinterpret_cast<pool*>(word_ - flags()); // NOLINT(performance-no-int-to-ptr)
    }

#ifndef BOOST_ASIO_NO_TS_EXECUTORS
    /// The Networking TS's interface, which Asio's own executors also keep.
    void on_work_started() const noexcept { detail::work_started(context()); }
    void on_work_finished() const noexcept { detail::work_finished(context()); }
    template <class Function, class Other>
    void dispatch(Function&& function, const Other& allocator) const
    {
        basic_executor<Other>(context(), flags() & ~detail::blocking_flags, allocator)
            .execute(std::forward<Function>(function));
    }
    template <class Function, class Other>
    void post(Function&& function, const Other& allocator) const
    {
        basic_executor<Other>(context(), flags(), allocator)
            .require(blocking::never)
            .execute(std::forward<Function>(function));
    }
    template <class Function, class Other>
    void defer(Function&& function, const Other& allocator) const
    {
        post(std::forward<Function>(function), allocator);
    }
#endif

private:
    friend pool;
    template <class>
    friend class basic_executor;

    basic_executor(pool& target, std::size_t flags, const Allocator& allocator) noexcept
        : word_(reinterpret_cast<std::uintptr_t>(&target) | flags), allocator_(allocator)
    {
        if (flags & detail::tracks_work)
            detail::work_started(target);
    }

    std::size_t flags() const noexcept { return word_ & detail::all_executor_flags; }

    std::uintptr_t word_;
    [[no_unique_address]] Allocator allocator_;
};

} // namespace spillway
