// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/detail/config.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace spillway {

namespace detail {
struct propagator_hooks
{
    context_key key;
    std::function<std::shared_ptr<const void>()> capture;
    std::function<void(const void*)> install;
    std::function<void()> clear;
    std::function<void(const void*)> restore;
};
} // namespace detail

/// How to carry a thread-local variable of type `T`. `clear` and `restore` must not throw.
template <class T>
struct propagation
{
    std::function<T()> capture;                 ///< Reads this thread's value.
    std::function<void(const T&)> install;      ///< Gives a task the value captured for it.
    std::function<void()> clear;                ///< Gives a task no value.
    std::function<void(const T&)> restore = {}; ///< Gives the thread its own back; or `install`.
};

/// While this object lives, a thread-local variable is part of every context: it travels with the
/// tasks that carry one, and a worker clears it after every task.
///
/// Thread safety: it may be made and destroyed at any time. Tasks that are already running may
/// still call its functions afterwards; those are destroyed when the last such task ends.
class SPILLWAY_DECL propagator
{
public:
    /// @throws std::invalid_argument if `capture`, `install` or `clear` is empty.
    template <class T>
    explicit propagator(propagation<T> how) : key_(detail::new_context_key())
    {
        require(how.capture && how.install && how.clear);
        const auto erase = [](std::function<void(const T&)> set) {
            return
                [set = std::move(set)](const void* value) { set(*static_cast<const T*>(value)); };
        };
        add({key_, [capture = std::move(how.capture)] { return std::make_shared<T>(capture()); },
             erase(how.install), std::move(how.clear),
             erase(how.restore ? how.restore : how.install)});
    }

    propagator(const propagator&) = delete;
    propagator& operator=(const propagator&) = delete;
    ~propagator();

private:
    static void require(bool complete);
    static void add(detail::propagator_hooks hooks);

    detail::context_key key_;
};

} // namespace spillway
