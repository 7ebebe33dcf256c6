// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/growth.hpp"
#include "state/worker_state.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

namespace spillway::detail {

/// A pool's workers, and what each is doing.
///
/// Some of them may have been added *for I/O*. That is a count and not a mark, because Asio chooses
/// who gets which handler: any worker may run tasks, but only so many at once as there are others.
class roster
{
public:
    using member_list = intrusive_list<worker_state, &worker_state::member_hook>;

    /// These count the threads that are being started, but not the workers that are leaving.
    std::size_t workers() const noexcept
    {
        return members_.size() - count(activity::leaving) + reserved_;
    }
    std::size_t own_threads() const noexcept { return workers() - attached_; }
    std::size_t task_workers() const noexcept { return workers() - for_io_; }
    std::size_t task_threads() const noexcept { return own_threads() - for_io_; }
    std::size_t attached() const noexcept { return attached_; }

    /// Also those that are leaving.
    std::size_t present() const noexcept { return members_.size() + reserved_; }

    std::size_t count(activity doing) const noexcept
    {
        return counts_[static_cast<std::size_t>(doing)];
    }

    member_list& members() noexcept { return members_; }
    const member_list& members() const noexcept { return members_; }

    /// Counts a thread ahead of its start. `add` or `cancel_reservation` must follow.
    void reserve(bool for_io) noexcept;
    void cancel_reservation() noexcept;

    /// One that is attached needs no reservation.
    void add(worker_state& added, time_point time) noexcept;
    void move(worker_state& member, activity next) noexcept;
    void remove(worker_state& left) noexcept;

    /// Lets a thread that was added for I/O count for tasks, if there is one.
    bool promote() noexcept;

    /// Whether one more worker may start on tasks, when at most `most` should be.
    bool has_task_slot(std::size_t most) const noexcept
    {
        const std::size_t slots = std::min(task_workers(), most);
        return slots == workers() || count(activity::searching) + count(activity::working) < slots;
    }

    /// The most recently parked, so that the others can reach their keep-alive. It is then polling.
    worker_state* unpark() noexcept;

    /// The pollers that are in a handler. If the reactor has stalled, all are taken to be.
    std::size_t pollers_in_handlers(bool has_stalled) const noexcept;

    void summon(worker_state& member) noexcept;

    /// If more than `most` are on tasks, each must ask again after its own: any may end first.
    void summon_surplus(std::size_t most) noexcept;

    void note_answer(worker_state& member) noexcept;

    /// Whether a poller may be asleep with a summons that it has not seen.
    bool awaits_poller() const noexcept;
    void stop_awaiting() noexcept;

    /// When it may retire if it stays idle; `never` if the pool cannot spare it.
    time_point retirement_time(const worker_state& member, const limits& bounds) const noexcept;

    /// A worker does not time I/O handlers, so they are noticed here.
    static void note_progress(worker_state& member, time_point time) noexcept;

    /// Summons the pollers beyond `wanted`. With `prefers_active`, only those that have just ended
    /// a handler stay, as the others may be stuck.
    void dismiss_pollers(std::size_t wanted, bool prefers_active) noexcept;

    /// The watchdog's look at each worker. Returns whether one is in the same handler as last time.
    bool review(time_point time) noexcept;

    bool is_consistent() const noexcept;

private:
    using activity_list = intrusive_list<worker_state, &worker_state::activity_hook>;

    activity_list* list_of(activity doing) noexcept;

    member_list members_;
    activity_list polling_;
    activity_list parked_;
    std::array<std::size_t, static_cast<std::size_t>(activity::leaving) + 1> counts_{};
    std::size_t reserved_ = 0;
    std::size_t attached_ = 0;
    std::size_t for_io_ = 0;
    std::size_t awaited_ = 0;
};

} // namespace spillway::detail
