// SPDX-License-Identifier: BSL-1.0

#include "base/platform/system.hpp"
#include "base/task_display.hpp"
#include "base/thread_state.hpp"
#include "context/context_internals.hpp"
#include "context/fiber_scopes.hpp"
#include "context/request_terms.hpp"

#include <boost/config.hpp>

#include <algorithm>

namespace spillway {
namespace detail {

/// What a thread had in its propagated variables when it entered a scope.
struct saved_thread_locals
{
    explicit saved_thread_locals(std::shared_ptr<const propagator_list> list) noexcept
        : propagators(std::move(list))
    {
    }
    saved_thread_locals(const saved_thread_locals&) = delete;
    saved_thread_locals& operator=(const saved_thread_locals&) = delete;

    ~saved_thread_locals()
    {
        for (auto saved = values.rbegin(); saved != values.rend(); ++saved)
            saved->first->restore(saved->second.get());
    }

    std::shared_ptr<const propagator_list> propagators; // they may be destroyed meanwhile
    std::vector<std::pair<const propagator_hooks*, std::shared_ptr<const void>>> values;
};

namespace {

context_scope* innermost_scope() noexcept
{
    if (fibers_in_scopes.load(std::memory_order_relaxed) > 0) [[unlikely]] {
        if (const scoped_fiber* const fiber = find_scoped_fiber())
            return fiber->innermost;
    }
    return this_thread.scope;
}

std::shared_ptr<const propagator_list> propagators_if_any() noexcept
{
    if (has_propagators.load(std::memory_order_relaxed)) [[unlikely]]
        return living_propagators();
    return nullptr;
}

template <class Predicate>
std::unique_ptr<context_values> copy_entries_if(const context_values* from, Predicate keeps)
{
    auto made = std::make_unique<context_values>();
    if (from) {
        std::ranges::copy_if(from->entries, std::back_inserter(made->entries), keeps);
        made->label = from->label;
    }
    return made;
}

// No earlier capture is kept, or a chain of tasks would collect those of every dead propagator.
std::unique_ptr<context_values> capture_variables(const context_values* slots,
                                                  const propagator_list& propagators)
{
    auto made = copy_entries_if(slots, [](const auto& entry) { return !entry.is_propagated; });
    for (const auto& hooks : propagators)
        made->entries.push_back({hooks->key, hooks->capture(), true});
    return made;
}

} // namespace

struct context_access
{
    static const context_values* values(const context& of) noexcept { return of.values_; }

    static context adopt(const context_values* counted) noexcept
    {
        context made;
        made.values_ = counted;
        return made;
    }

    // References are bought in bulk, so that a producer does not fight its workers for the count.
    static const context_values* take_reference(context_scope& scope) noexcept
    {
        constexpr std::size_t bulk = 64;
        const context_values* const shared = scope.values_.values_;
        if (shared && scope.spare_references_-- == 0) {
            shared->references.fetch_add(bulk, std::memory_order_relaxed);
            scope.spare_references_ = bulk - 1;
        }
        return shared;
    }

    // A coroutine copies its executor, and so its context, several times for each `co_await`.
    static context_scope* scope_of(const context& values) noexcept
    {
        context_scope* const scope = this_thread.scope;
        return scope && scope->values_ == values ? scope : nullptr;
    }

    static void give_back(context_scope& scope) noexcept { ++scope.spare_references_; }

    static const context_values* detach(context& from) noexcept
    {
        return std::exchange(from.values_, nullptr);
    }

    static void drop(const context_values* shared, std::size_t references) noexcept
    {
        if (shared->references.fetch_sub(references, std::memory_order_acq_rel) == references)
            delete shared;
    }
};

context_key new_context_key() noexcept
{
    static constinit std::atomic<context_key> last{0};
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

const void* find_in(const context& values, context_key key) noexcept
{
    return context_access::values(values)->find(key);
}

context for_spawn(const context& outer, context_key key, std::shared_ptr<const void> value,
                  std::source_location where)
{
    context made = with_value(outer, key, std::move(value));
    const_cast<context_values*>(context_access::values(made))->label.where =
        where; // not yet shared
    return made;
}

task_label label_in(const context& values) noexcept
{
    return context_access::values(values)->label;
}

const void* find_in_context(context_key key) noexcept
{
    const context_scope* const scope = innermost_scope();
    return scope && !scope->values().empty() ? find_in(scope->values(), key) : nullptr;
}

void remember_failure_in(const context& values) noexcept
{
    task_frame* const frame = this_thread.top;
    if (frame && frame->escaped != std::current_exception()) { // the innermost context counts
        frame->escaped = std::current_exception();
        frame->escaped_from = values;
    }
}

} // namespace detail

using detail::context_access;

context context::current()
{
    context_scope* const scope = detail::innermost_scope();
    if (const auto list = detail::propagators_if_any()) [[unlikely]] {
        const auto* const slots = scope ? scope->values().values_ : nullptr;
        return context_access::adopt(detail::capture_variables(slots, *list).release());
    }
    return scope ? context_access::adopt(context_access::take_reference(*scope)) : context();
}

context detail::with_value(const context& values, context_key key,
                           std::shared_ptr<const void> value)
{
    auto made = copy_entries_if(context_access::values(values),
                                [key](const auto& entry) { return entry.key != key; });
    if (key == detail::request_terms::key)
        made->label.name = static_cast<const detail::request_terms*>(value.get())->label.get();
    made->entries.push_back({key, std::move(value)});
    return context_access::adopt(made.release());
}

void context::share() const noexcept
{
    if (context_scope* const scope = context_access::scope_of(*this))
        context_access::take_reference(*scope);
    else
        values_->references.fetch_add(1, std::memory_order_relaxed);
}

void context::release() const noexcept
{
    if (context_scope* const scope = context_access::scope_of(*this))
        context_access::give_back(*scope);
    else
        context_access::drop(values_, 1);
}

BOOST_FORCEINLINE void context_scope::enter()
{
    if (values_.empty() && !detail::innermost_scope())
        return;
    if (detail::platform::may_be_on_fiber()) [[unlikely]]
        fiber_ = detail::find_or_add_scoped_fiber();
    outer_ = std::exchange(fiber_ ? fiber_->innermost : detail::this_thread.scope, this);
    entered_ = true;

    // A fiber may leave the thread inside the scope.
    shown_on_ = fiber_ ? nullptr : detail::this_thread.display;
    if (shown_on_)
        shown_on_->enter_scope(values_);
}

context_scope::context_scope(context values) : values_(std::move(values))
{
    if (detail::has_propagators.load(std::memory_order_relaxed)) [[unlikely]]
        enter_with_propagators();
    else
        enter();
}

BOOST_NOINLINE void context_scope::enter_with_propagators()
{
    auto list = detail::living_propagators();
    if (!list)
        return enter();
    const detail::context_values* const wanted = context_access::values(values_);
    auto saved = std::make_unique<detail::saved_thread_locals>(std::move(list));
    for (const auto& hooks : *saved->propagators) {
        saved->values.emplace_back(hooks.get(), hooks->capture());
        if (const void* const value = wanted ? wanted->find(hooks->key) : nullptr)
            hooks->install(value);
        else
            hooks->clear();
    }
    enter();
    saved_ = saved.release();
}

context_scope::context_scope(detail::context_key key, std::shared_ptr<const void> value)
{
    const context_scope* const outer = detail::innermost_scope();
    values_ = detail::with_value(outer ? outer->values_ : context(), key, std::move(value));
    enter();
}

context_scope::~context_scope()
{
    if (shown_on_)
        shown_on_->leave_scope(outer_ && outer_->shown_on_ == shown_on_ ? &outer_->values_
                                                                        : nullptr);
    if (fiber_ && !outer_)
        detail::remove_scoped_fiber(*fiber_);
    else if (entered_)
        (fiber_ ? fiber_->innermost : detail::this_thread.scope) = outer_;
    delete saved_;
    if (!values_.empty())
        context_access::drop(context_access::detach(values_), spare_references_ + 1);
}

} // namespace spillway
