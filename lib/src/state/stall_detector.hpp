// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/time.hpp>

#include <algorithm>
#include <cstddef>

namespace spillway::detail {

/// Finds out whether the reactor is being served. A handler that comes through an `io_context&`
/// cannot be seen to start, so a *probe* is posted there: its delay is the event loop's lag, and if
/// it is late, no worker is free.
class stall_detector
{
public:
    enum class advice : unsigned char {
        none,
        send_probe,
        find_worker,
    };

    static constexpr duration late = std::chrono::milliseconds(10);

    /// For how long after I/O the pool counts as active, and after a stall keeps its extra pollers.
    static constexpr duration memory = std::chrono::seconds(1);

    /// One round of the watchdog. `pollers` workers are in the reactor.
    advice review(time_point time, bool has_pending_io, std::size_t pollers) noexcept
    {
        if (!has_pending_io) { // so nothing but a probe is kept waiting
            sent_ = time;
            lag_ = {};
            busy_ = 0;
            has_stalled_ = false;
            return advice::none;
        }
        if (!is_probing_) {
            is_probing_ = true;
            sent_ = time;
            return advice::send_probe;
        }
        if (time - sent_ < late)
            return advice::none;
        has_stalled_ = true;
        note_stuck_handler(time);
        // The poller must outlast the probe, which may be ahead of the I/O that is waiting.
        needed_pollers_ = std::max(needed_pollers_, pollers + 1);
        return advice::find_worker;
    }

    /// Of the workers that are `awake`, so many have `served` a handler since the last round. Those
    /// were busy, and if the probe has waited long then so were the rest.
    void probe_arrived(time_point time, std::size_t served, std::size_t awake) noexcept
    {
        lag_ = time - sent_;
        busy_ = served > 0 && lag_ >= std::chrono::milliseconds(1) ? awake : served;
        is_probing_ = has_stalled_ = false;
    }

    void note_io(time_point time) noexcept { active_until_ = time + memory; }
    void note_stuck_handler(time_point time) noexcept { last_stuck_ = time; }

    /// Gives up the pollers that a stall has added, once none has been stuck for that long.
    void forget_stall(time_point time, duration keep_alive) noexcept
    {
        if (!has_stalled_ && time - last_stuck_ >= std::min(memory, keep_alive) + late)
            needed_pollers_ = 0;
    }

    /// After a time in which the pool did not run.
    void resume(time_point time) noexcept
    {
        sent_ = time;
        has_stalled_ = false;
    }

    bool is_active(time_point time) const noexcept
    {
        return time < active_until_ || needed_pollers_ > 0;
    }
    bool is_probing() const noexcept { return is_probing_; }
    bool has_stalled() const noexcept { return has_stalled_; }
    std::size_t needed_pollers() const noexcept { return needed_pollers_; }
    std::size_t busy_workers() const noexcept { return busy_; }

    duration lag(time_point time) const noexcept
    {
        return is_probing_ ? std::max(lag_, time - sent_) : lag_;
    }

private:
    bool is_probing_ = false;
    bool has_stalled_ = false;
    time_point sent_{};
    duration lag_{};
    std::size_t busy_ = 0;
    std::size_t needed_pollers_ = 0;
    time_point active_until_{};
    time_point last_stuck_{};
};

} // namespace spillway::detail
