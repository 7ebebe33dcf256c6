// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/carried_context.hpp>
#include <spillway/detail/task_label.hpp>

#include <boost/system/error_code.hpp>

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <typeinfo>
#include <utility>

// How a callable of any type crosses from a header into the compiled core, which builds it
// directly in the queue.

namespace spillway::detail {

inline constexpr std::size_t task_alignment = 16;
inline constexpr std::size_t largest_inline_task = 8192;

enum class task_kind : unsigned char {
    handler, // came through the executor: never refused, evicted or handed back
    posted,  // came through try_post
    job,     // someone waits for its result; the storage holds a job_ptr
};

struct task_type
{
    std::size_t size;
    task_kind kind;
    // Exactly one of these three ends the life of the stored object, also when `run` throws.
    void (*run)(void* storage);
    void (*discard)(void* storage, const boost::system::error_code& reason) noexcept;
    void (*relocate)(void* from, void* to) noexcept;
    void* (*target)(void* storage, const std::type_info& type) noexcept;
    context (*context_of)(void* storage) noexcept;
    task_label (*label_of)(void* storage) noexcept = nullptr; // not for a handler
    bool takes_stop_token =
        false; // one that is `posted` asks for `current_stop_token` first of all
};

/// A task that still belongs to its caller. Until `build` is called, a refusal leaves it intact.
struct task_source
{
    const task_type* type;
    void* builder;
    void (*call_builder)(void* builder, void* storage);

    void build(void* storage) const { call_builder(builder, storage); }
};

template <class Builder>
task_source make_source(const task_type& type, Builder& builder) noexcept
{
    return {&type, &builder,
            [](void* erased, void* storage) { (*static_cast<Builder*>(erased))(storage); }};
}

template <class Stored>
constexpr bool wants_stop_token() noexcept
{
    if constexpr (requires { Stored::wants_stop_token(); })
        return Stored::wants_stop_token();
    else
        return false;
}

/// Holds a callable that is too large for the queue, or that may throw when moved.
template <class Function, class Allocator>
class boxed
{
    using traits = typename std::allocator_traits<Allocator>::template rebind_traits<Function>;

public:
    template <class... Args>
    explicit boxed(const Allocator& allocator, Args&&... args) : allocator_(allocator)
    {
        Function* memory = traits::allocate(allocator_, 1);
        try {
            function_ = ::new (static_cast<void*>(memory)) Function(std::forward<Args>(args)...);
        } catch (...) {
            traits::deallocate(allocator_, memory, 1);
            throw;
        }
    }

    boxed(boxed&& other) noexcept
        : allocator_(other.allocator_), function_(std::exchange(other.function_, nullptr))
    {
    }

    ~boxed() { free(); }

    static constexpr bool wants_stop_token() noexcept
    {
        return detail::wants_stop_token<Function>();
    }
    task_label label() const noexcept { return function_->label(); }

    Function& get() noexcept { return *function_; }
    context bound_context() const noexcept { return carried_context<Function>::get(*function_); }

    // Asio promises a handler that its allocator has the memory back before the call.
    void operator()()
    {
        Function function(std::move(*function_));
        free();
        std::move(function)();
    }

    void* target(const std::type_info& type) noexcept
        requires requires(Function& function) { function.target(type); }
    {
        return function_->target(type);
    }

private:
    static auto outlive_memory(Function& function) noexcept
    {
        if constexpr (std::is_same_v<Allocator, std::allocator<void>>)
            return nullptr;
        else
            return std::move(function);
    }

    void free() noexcept
    {
        if (Function* function = std::exchange(function_, nullptr)) {
            // The function may be the last owner of its allocator's memory, so it goes last.
            [[maybe_unused]] const auto last = outlive_memory(*function);
            function->~Function();
            traits::deallocate(allocator_, function, 1);
        }
    }

    [[no_unique_address]] typename traits::allocator_type allocator_;
    Function* function_;
};

/// As an rvalue, if it can be called so.
template <class Function>
BOOST_FORCEINLINE void call_once(Function& function)
{
    if constexpr (std::is_invocable_v<Function>)
        std::move(function)();
    else
        function();
}

template <class Stored, task_kind Kind>
struct task_type_of
{
    static Stored& stored(void* storage) noexcept
    {
        return *std::launder(static_cast<Stored*>(storage));
    }

    static void run(void* storage)
    {
        struct destroyer
        {
            Stored& task;
            ~destroyer() { task.~Stored(); }
        } const guard{stored(storage)};
        call_once(guard.task);
    }

    static void discard(void* storage, const boost::system::error_code&) noexcept
    {
        stored(storage).~Stored();
    }

    static void relocate(void* from, void* to) noexcept
    {
        ::new (to) Stored(std::move(stored(from)));
        stored(from).~Stored();
    }

    static void* target(void* storage, const std::type_info& type) noexcept
    {
        return stored(storage).target(type);
    }

    static context context_of(void* storage) noexcept
    {
        return carried_context<Stored>::get(stored(storage));
    }

    static task_label label_of(void* storage) noexcept { return stored(storage).label(); }

    static constexpr task_type value = [] {
        task_type made{sizeof(Stored), Kind, run, discard, nullptr, nullptr, context_of};
        made.takes_stop_token = detail::wants_stop_token<Stored>();
        if constexpr (Kind != task_kind::handler) {
            made.relocate = relocate;
            made.target = target;
            made.label_of = label_of;
        }
        return made;
    }();
};

/// Calls `admit` with a source that builds a `Function` from `args`.
template <class Function, task_kind Kind, class Allocator, class Admit, class... Args>
auto with_source(const Allocator& allocator, Admit admit, Args&&... args)
{
    // Who brings an allocator wants it used for all but the smallest handlers.
    constexpr std::size_t limit =
        std::is_same_v<Allocator, std::allocator<void>> ? largest_inline_task : 64;
    constexpr bool fits = sizeof(Function) <= limit && alignof(Function) <= task_alignment &&
                          (Kind == task_kind::handler || // handlers are never relocated
                           std::is_nothrow_move_constructible_v<Function>);
    using stored = std::conditional_t<fits, Function, boxed<Function, Allocator>>;

    auto builder = [&](void* storage) {
        if constexpr (fits)
            ::new (storage) stored(std::forward<Args>(args)...);
        else
            ::new (storage) stored(allocator, std::forward<Args>(args)...);
    };
    return admit(make_source(task_type_of<stored, Kind>::value, builder));
}

} // namespace spillway::detail
