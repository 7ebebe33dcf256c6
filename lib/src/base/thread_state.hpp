// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/task_label.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/outcome.hpp>

#include <exception>
#include <stop_token>

namespace spillway::detail {

class awaited_task;
class group_frame;
class key_scope;
class task_display;
class task_frame;
struct worker;

/// What the library knows about the calling thread.
struct thread_state
{
    worker* self = nullptr;
    task_frame* top = nullptr;
    task_display* display = nullptr; // of the pool whose task it runs
    const awaited_task* awaited = nullptr;
    const group_frame* group = nullptr;
    const key_scope* key = nullptr;
    context_scope* scope = nullptr;
    const std::stop_token* next_stop_token = nullptr; // for the `try_post` task that starts next
    bool is_timekeeper = false;
    bool is_exiting = false; // known only after `watch_for_exit`
};

inline thread_local constinit thread_state this_thread;

/// `exit` destroys its caller's thread-local objects first, and then the static ones.
inline void watch_for_exit() noexcept
{
    thread_local const struct exit_watcher
    {
        ~exit_watcher() { this_thread.is_exiting = true; }
    } watcher;
}

/// Says that code of a pool is on this thread's stack: a worker's loop, or a task run inline.
class task_frame
{
public:
    static constexpr unsigned deepest = 32;

    /// `owner` is null for a task that has left its pool, but still reports its failure there.
    explicit task_frame(core* owner) noexcept
        : owner(owner), outer(this_thread.top), depth(outer ? outer->depth + 1 : 0)
    {
        this_thread.top = this;
    }
    task_frame(const task_frame&) = delete;
    task_frame& operator=(const task_frame&) = delete;
    ~task_frame() { this_thread.top = outer; }

    static bool on_stack(const core& owner) noexcept
    {
        const task_frame* frame = this_thread.top;
        while (frame && frame->owner != &owner)
            frame = frame->outer;
        return frame != nullptr;
    }

    static bool too_deep() noexcept { return this_thread.top && this_thread.top->depth >= deepest; }

    void begin(bool as_task, bool as_handler = false) noexcept
    {
        ending = outcome::completed;
        is_task = as_task;
        is_unlabelled_handler = as_handler;
        borrower = 0;
    }

    void forget_escape() noexcept
    {
        escaped = nullptr;
        escaped_from = {};
    }

    core* const owner;
    task_frame* const outer;
    unsigned depth; // the frames outside it, and the dispatches in all of them

    outcome ending = outcome::completed; // of the task that is running in this frame
    bool is_task = false;                // and not an I/O handler, so that its ending is counted
    bool is_unlabelled_handler = false;  // so far
    duration queue_wait{};               // if it was timed, as it is in a pool that has hooks
    const task_label* between_hooks = nullptr;
    bool is_handler_between_hooks = false;
    std::uint64_t borrower = 0; // names that task to `local_values`, once it has used one

    // The last exception that left a context, and that context.
    std::exception_ptr escaped;
    context escaped_from;
};

} // namespace spillway::detail
