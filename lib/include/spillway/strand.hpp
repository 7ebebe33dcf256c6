// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/carried_context.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/key_scope.hpp>
#include <spillway/executor.hpp>
#include <spillway/pool.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace spillway {

namespace detail {

/// What the copies of a strand share.
struct alignas(all_executor_flags + 1) strand_handle
{
    pool& target;
    key_line& line;
};

template <class T>
concept strand_property =
    flag_property<T> && !std::is_convertible_v<T, execution::blocking_t::always_t>;

/// A handler that runs inside its strand.
template <class Function>
struct strand_handler
{
    template <class Source>
    strand_handler(const key_line& line, Source&& source)
        : line(&line), function(std::forward<Source>(source))
    {
    }

    void operator()()
    {
        const key_scope inside(*line);
        Function own(std::move(function)); // its destructor is part of it
        call_once(own);
    }

    context bound_context() const noexcept { return carried_context<Function>::get(function); }

    const key_line* line;
    Function function;
};

} // namespace detail

/// An executor whose handlers run on a pool one at a time, in order, as those of an `asio::strand`
/// do. But each counts against the pool's bound and in its statistics.
///
/// When the pool is full they never spill or run on their caller. A thread outside the pool waits,
/// or has the allowance of a refusing policy; completions and the pool's own posts are follow-ups.
///
/// Copies refer to one strand, and its handlers run even if the last has gone. It must not be used
/// after its pool is destroyed. Thread safety: any number of threads may use it at once.
class SPILLWAY_DECL strand
{
    using blocking = detail::execution::blocking_t;
    using relationship = detail::execution::relationship_t;
    using outstanding_work = detail::execution::outstanding_work_t;

public:
    /// A new strand.
    explicit strand(pool& target);

    strand(const strand& other) noexcept : strand(other, other.flags()) {}
    strand(strand&& other) noexcept : word_(std::exchange(other.word_, 0)) {}
    strand& operator=(strand other) noexcept
    {
        std::swap(word_, other.word_);
        return *this;
    }
    ~strand()
    {
        if (word_ != 0)
            release();
    }

    /// Whether both refer to one strand, whatever their properties, as for `asio::strand`.
    friend bool operator==(const strand& a, const strand& b) noexcept
    {
        return a.word_ - a.flags() == b.word_ - b.flags();
    }

    /// Runs `function` in the strand: here, if that is allowed and this thread is inside the
    /// strand, or is a worker that finds it idle.
    template <class Function>
    void execute(Function&& function) const
    {
        using handler = detail::strand_handler<std::decay_t<Function>>;
        detail::with_source<handler, detail::task_kind::handler>(
            std::allocator<void>(),
            [this, bound = detail::ordering_context<std::decay_t<Function>>(function)](
                const detail::task_source& source) { execute_source(source, bound); },
            handle().line, std::forward<Function>(function));
    }

    /// Whether the calling thread is in one of the strand's handlers.
    bool running_in_this_thread() const noexcept
    {
        return detail::key_scope::is_inside(handle().line);
    }

    pool::executor_type get_inner_executor() const noexcept { return context().get_executor(); }
    pool& context() const noexcept { return handle().target; }

    /// It has the properties `blocking` (but for `always`), `relationship` and `outstanding_work`.
    template <detail::strand_property Property>
    strand require(Property property) const& noexcept
    {
        return {*this, detail::with_property(flags(), property)};
    }

    template <detail::strand_property Property>
    strand require(Property property) && noexcept
    {
        const std::size_t changed = detail::with_property(flags(), property) ^ flags();
        if (changed & detail::tracks_work)
            return std::as_const(*this).require(property);
        word_ ^= changed;
        return std::move(*this);
    }

    blocking query(blocking) const noexcept
    {
        // That flag is never set. Knowing so spares `any_io_executor` a test in each `require`.
        return detail::blocking_of(flags() & ~detail::blocks_always);
    }
    relationship query(relationship) const noexcept { return detail::relationship_of(flags()); }
    outstanding_work query(outstanding_work) const noexcept
    {
        return detail::outstanding_work_of(flags());
    }
    pool& query(detail::execution::context_t) const noexcept { return context(); }

private:
    strand(const strand& other, std::size_t flags) noexcept;

    std::size_t flags() const noexcept { return word_ & detail::all_executor_flags; }

    detail::strand_handle& handle() const noexcept
    {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return *reinterpret_cast<detail::strand_handle*>(word_ - flags());
    }

    void execute_source(const detail::task_source& handler, const spillway::context& bound) const;
    void release() noexcept;

    std::uintptr_t word_; // as in `basic_executor`
};

} // namespace spillway
