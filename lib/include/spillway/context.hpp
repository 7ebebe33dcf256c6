// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#if defined(BOOST_USE_SEGMENTED_STACKS)
#error "Spillway tells stackful coroutines apart by address, so their stacks cannot be segmented"
#endif

namespace spillway {

namespace detail {
struct context_values;
struct context_access;
struct saved_thread_locals;
struct scoped_fiber;
class slot_scope;
class task_display;

/// Names a slot or a propagator. Never reused, unlike an address.
using context_key = std::uint64_t;
SPILLWAY_DECL context_key new_context_key() noexcept;

/// The value that the calling code sees for `key`, or null.
SPILLWAY_DECL const void* find_in_context(context_key key) noexcept;
} // namespace detail

/// An immutable snapshot of every `context_slot` and `propagator`. Cheap to copy, safe to share.
class SPILLWAY_DECL context
{
public:
    /// The empty context.
    context() = default;

    /// What the calling code sees now.
    static context current();

    context(const context& other) noexcept : values_(other.values_)
    {
        if (values_)
            share();
    }
    context(context&& other) noexcept : values_(std::exchange(other.values_, nullptr)) {}
    context& operator=(context other) noexcept
    {
        std::swap(values_, other.values_);
        return *this;
    }
    ~context()
    {
        if (values_)
            release();
    }

    bool empty() const noexcept { return values_ == nullptr; }

    /// Whether both are copies of one snapshot.
    friend bool operator==(const context&, const context&) noexcept = default;

private:
    friend detail::context_access;

    void share() const noexcept;
    void release() const noexcept;

    const detail::context_values* values_ = nullptr;
};

/// Makes a context the current one until the end of a block, and then restores the old one.
/// No coroutine may suspend inside it; `context_slot::with` and a bound executor are for that.
class SPILLWAY_DECL context_scope
{
public:
    /// If a propagator throws, the thread is left as it was.
    explicit context_scope(context values);

    context_scope(const context_scope&) = delete;
    context_scope& operator=(const context_scope&) = delete;
    ~context_scope();

    const context& values() const noexcept { return values_; }

private:
    friend detail::context_access;
    friend class detail::slot_scope;

    context_scope(detail::context_key key, std::shared_ptr<const void> value);

    void enter();
    void enter_with_propagators();

    context values_;
    bool entered_ = false; // an empty scope over no other changes nothing
    context_scope* outer_ = nullptr;
    detail::scoped_fiber* fiber_ = nullptr; // null on the thread's own stack
    detail::task_display* shown_on_ = nullptr;
    detail::saved_thread_locals* saved_ = nullptr;
    std::size_t spare_references_ = 0;
};

namespace detail {

/// Sets one slot and leaves the rest, and the propagated variables, alone.
class slot_scope : public context_scope
{
public:
    slot_scope(context_key key, std::shared_ptr<const void> value)
        : context_scope(key, std::move(value))
    {
    }
};

/// A copy of `values` in which `key` has `value`.
context with_value(const context& values, context_key key, std::shared_ptr<const void> value);

/// The value that `values`, which is not empty, has for `key`; or null.
SPILLWAY_DECL const void* find_in(const context& values, context_key key) noexcept;

/// Keeps `values` for the error handler, which runs after the scope has gone.
SPILLWAY_DECL void remember_failure_in(const context& values) noexcept;

template <class Function, class... Args>
decltype(auto) call_within(const context_scope& scope, Function&& function, Args&&... args)
{
    try {
        return std::forward<Function>(function)(std::forward<Args>(args)...);
    } catch (...) {
        remember_failure_in(scope.values());
        throw;
    }
}

/// Calls `function` in `values`.
template <class Function, class... Args>
decltype(auto) call_in(context values, Function&& function, Args&&... args)
{
    const context_scope scope(std::move(values));
    return detail::call_within(scope, std::forward<Function>(function),
                               std::forward<Args>(args)...);
}

} // namespace detail
} // namespace spillway
