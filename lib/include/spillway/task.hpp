// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/erased_task.hpp>

namespace spillway {

namespace detail {
struct task_access;
}

/// A task that a pool has handed back: to a policy's handler, or from `cancel()`.
///
/// Run it, keep it, pass it to `pool::try_post`, or destroy it. If it is destroyed without having
/// run, its future or awaiter gets `errc::dropped`.
class SPILLWAY_DECL task
{
public:
    task() = default;
    task(task&& other) noexcept;
    task& operator=(task other) noexcept;
    ~task();

    /// Whether there is a task that has not run.
    explicit operator bool() const noexcept { return type_ != nullptr; }

    /// Runs the task here, in its own context, and leaves this object empty. The result goes to
    /// the future or awaiter; a `try_post` task's exception goes to the caller.
    /// @throws std::logic_error if this object is empty.
    void operator()();

    /// The callable that was submitted, if its type is `Function`; otherwise null.
    template <class Function>
    Function* target() noexcept
    {
        return type_ ? static_cast<Function*>(type_->target(storage_.get(), typeid(Function)))
                     : nullptr;
    }

private:
    friend detail::task_access;

    struct alignas(detail::task_alignment) cell
    {
    };

    const detail::task_type* type_ = nullptr;
    std::unique_ptr<cell[]> storage_;
};

} // namespace spillway
