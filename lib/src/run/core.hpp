// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/reporter.hpp"
#include "base/thread_state.hpp"
#include "base/timing.hpp"
#include "run/guarded_list.hpp"
#include "run/guest_book.hpp"
#include "run/key_table.hpp"
#include "run/manual_state.hpp"
#include "run/regulator.hpp"
#include "run/watchdog.hpp"
#include "run/worker.hpp"
#include "run/worker_threads.hpp"
#include "scheduler/scheduler.hpp"
#include "system/reactor.hpp"
#include "system/timekeeper.hpp"

#include <spillway/pool.hpp>

#include <array>
#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

namespace spillway::detail {

using boost::system::error_code;

/// Does what a transition has left to do. Afterwards the pool may be gone.
void carry_out(core& state, effects& due) noexcept;

/// The parts of one pool. Futures and permits keep it alive after the pool has gone.
class core final : public reporter, private reactor::listener
{
public:
    core(pool& owner, options resolved, pool_form form);
    core(const core&) = delete;
    core& operator=(const core&) = delete;

    static core& of(const pool& owner) noexcept { return *owner.core_; }

    /// Null once the pool has been destroyed.
    pool* owner() const noexcept { return owner_.load(std::memory_order_acquire); }
    void detach_from_pool() noexcept;

    /// Only the fields that `reconfigure` cannot change may be read through this.
    const options& fixed() const noexcept { return options_; }

    /// The calling thread, if it is a worker of this pool.
    worker* own_worker() const noexcept
    {
        return this_thread.self && this_thread.self->owner == this ? this_thread.self : nullptr;
    }

    /// Whether this thread is in one of the pool's tasks, or in any handler of its `io_context`.
    bool is_inside() const noexcept
    {
        return task_frame::on_stack(*this) || io.runs_on_this_thread();
    }

    /// Whether this thread runs the pool's tasks, so that it must not wait for one.
    bool is_run_by_this_thread() const noexcept
    {
        return own_worker() ||
               (caller.load(std::memory_order_relaxed) == std::this_thread::get_id() &&
                sched.is_run_by_caller());
    }

    time_point now() const noexcept { return sched.now(); }

    /// Whether it is manual, and only the calling thread could end a wait for it.
    bool is_driven_by_this_thread() const noexcept
    {
        return form.is_manual && pool_clock::of_this_thread().is_manual();
    }

    /// @throws std::logic_error that names `call`, for such a wait.
    [[noreturn]] void refuse_to_block(const char* call) const;

    /// Makes a transition, and carries out its effects.
    template <class Transition, class... Args>
    auto apply(Transition transition, Args&&... args) noexcept
    {
        struct pending
        {
            ~pending()
            {
                if (!due.empty())
                    carry_out(state, due);
            }
            core& state;
            effects due = {};
        } then{*this};
        return (sched.*transition)(std::forward<Args>(args)..., then.due);
    }

    /// Calls `function` as if it were a task, so that the pool is not idle meanwhile.
    template <class Function>
    void while_busy(Function function) noexcept
    {
        sched.begin_call();
        {
            const task_frame frame(this);
            function();
        }
        apply(&scheduler::end_call);
    }

    /// Asio copies a tracked executor several times for each operation. On a worker, a copy that
    /// ends pays for the next one, and the shared count only ever overstates.
    void work_started() noexcept;
    void work_finished() noexcept;
    void flush_work(worker& self) noexcept;

    /// From the catch block of the task or handler that ran in `frame`.
    void note_failure(task_frame& frame) noexcept;

    /// Each counts a refusal by its label, and reports it. The second is for a task that has been
    /// taken out of the queue, and destroys it.
    void note_refusal(error_code reason, const job& refused) noexcept;
    void refuse_queued(const task_type& type, void* storage, errc reason) noexcept;

    /// Leaves `error` for whoever runs a drop-in pool, and holds the pool. Returns false if nobody
    /// does.
    bool pass_to_runner(std::exception_ptr error) noexcept;

    pool_stats stats();
    histogram run_time() const noexcept;
    options settings() const;

    /// Returns whether the caller must `offer_heirs`.
    bool reconfigure(const reconfiguration& change);

    /// Workers have a shard each, as far as they go.
    struct timings
    {
        shared_histogram run_time;
        shared_histogram queue_wait;
    };
    timings& timings_of(const worker& self) noexcept
    {
        return timings_[self.number % timings_.size()];
    }

    const pool_form form;
    const bool has_task_hooks;
    const std::size_t most_spinners;
    const context_key spawn_key = new_context_key();

    label_table labels;
    guest_book guests;
    reactor io;
    scheduler sched;
    worker_threads threads;
    std::shared_ptr<timekeeper> keeper;
    std::optional<watchdog> watch;
    std::optional<regulator> control;
    const std::unique_ptr<manual_state> manual =
        form.is_manual ? std::make_unique<manual_state>() : nullptr;
    std::atomic<std::uint64_t> outside_runs{
        0}; ///< Tasks that callers of the `io_context` have run.

    alignas(2 * cache_line) std::atomic<std::size_t> spinners{0};
    alignas(2 * cache_line) std::atomic<std::size_t> blocked{0}; ///< Workers that wait for a pool.
    std::atomic<int> runners{0}; ///< Threads that would catch what `pass_to_runner` gets.
    std::atomic<int> helper_threads{0};
    std::atomic<std::thread::id> caller{};    ///< The last to run it through an `io_context&`.
    std::atomic<bool> awaits_caller{false};   ///< The workers take over when that thread ends.
    std::atomic<unsigned> generation{0};      ///< Of the process that last released it.
    std::atomic<bool> expects_shutdown{true}; ///< Of the `io_context`'s services.
    key_table keys;
    shelves forks;
    guarded_list<std::exception_ptr> failures;
    guarded_list<task> set_aside; ///< By a drain, for the next `cancel`.
    spin_lock job_context_lock;

    friend void intrusive_ptr_add_ref(core* state) noexcept;
    friend void intrusive_ptr_release(core* state) noexcept;

private:
    void on_pump() override;
    void on_marker(std::uint64_t ticket) override;
    void on_probe() noexcept override;

    /// The calling worker, if Asio has called straight from its loop.
    worker* claim_polling_worker() const noexcept;

    std::atomic<pool*> owner_;
    mutable std::mutex reconfiguring_;
    std::array<timings, 8> timings_;
    alignas(2 * cache_line) std::atomic<std::size_t> references_{0};
};

} // namespace spillway::detail
