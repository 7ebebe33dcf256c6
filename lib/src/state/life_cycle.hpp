// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <utility>

namespace spillway::detail {

/// A pool's phase. Each event returns whether it changed anything.
///
///     held <-> running -> stopping -> stopped -> held
///
/// Apart from its phase a pool may be closed, as it always is from `stopping` on. One that is
/// open may be paused.
class life_cycle
{
public:
    enum class phase : unsigned char {
        held,
        running,
        stopping, ///< Its workers are leaving.
        stopped,
    };

    /// Who runs the `io_context`. The *caller* is a thread that does so through an `io_context&`.
    enum class runner : unsigned char {
        workers,
        caller, ///< At first, so that a brief `poll()` starts no thread.
        caller_and_workers,
    };

    bool is(phase asked) const noexcept { return phase_ == asked; }
    bool is_running() const noexcept { return is(phase::running); }
    bool has_stopped() const noexcept { return phase_ >= phase::stopping; }
    bool is_paused() const noexcept { return is_paused_; }
    bool starts_tasks() const noexcept { return is_running() && !is_paused_; }
    bool is_closed() const noexcept { return is_closed_; }
    bool is_being_destroyed() const noexcept { return is_being_destroyed_; }
    bool is_run_by(runner asked) const noexcept { return runner_ == asked; }

    /// Whether it stopped because all work was done, so that no worker can be stuck.
    bool ran_out_of_work() const noexcept { return ran_out_of_work_; }

    bool release(runner by) noexcept
    {
        if (!advance(phase::held, phase::running))
            return false;
        runner_ = by;
        return true;
    }

    bool change_runner(runner from, runner to) noexcept
    {
        return runner_ == from && std::exchange(runner_, to) != to;
    }

    bool hold() noexcept
    {
        runner_ = runner::workers;
        return advance(phase::running, phase::held);
    }

    bool pause() noexcept { return may_pause_ && !is_closed_ && !std::exchange(is_paused_, true); }

    bool resume(bool for_good) noexcept
    {
        may_pause_ = may_pause_ && !for_good;
        return std::exchange(is_paused_, false);
    }

    bool close() noexcept
    {
        resume(false);
        return !std::exchange(is_closed_, true);
    }

    bool stop(bool is_out_of_work) noexcept
    {
        if (has_stopped())
            return false;
        *this = {phase::stopping, is_being_destroyed_};
        ran_out_of_work_ = is_out_of_work;
        return true;
    }

    bool terminate() noexcept { return advance(phase::stopping, phase::stopped); }

    bool reopen() noexcept
    {
        if (!is(phase::stopped) || is_being_destroyed_)
            return false;
        *this = {};
        return true;
    }

    void begin_destruction() noexcept { is_being_destroyed_ = true; }

    life_cycle() = default;

private:
    life_cycle(phase closed_in, bool is_being_destroyed) noexcept
        : phase_(closed_in), is_closed_(true), is_being_destroyed_(is_being_destroyed)
    {
    }

    bool advance(phase from, phase to) noexcept
    {
        if (phase_ != from)
            return false;
        phase_ = to;
        return true;
    }

    phase phase_ = phase::held;
    runner runner_ = runner::workers;
    bool may_pause_ = true;
    bool is_paused_ = false;
    bool is_closed_ = false;
    bool is_being_destroyed_ = false;
    bool ran_out_of_work_ = false;
};

} // namespace spillway::detail
