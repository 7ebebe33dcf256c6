// SPDX-License-Identifier: BSL-1.0

#include "state/roster.hpp"

#include <algorithm>
#include <utility>

namespace spillway::detail {

roster::activity_list* roster::list_of(activity doing) noexcept
{
    if (doing == activity::polling)
        return &polling_;
    return doing == activity::parked ? &parked_ : nullptr;
}

void roster::reserve(bool for_io) noexcept
{
    ++reserved_;
    for_io_ += for_io ? 1 : 0;
}

void roster::cancel_reservation() noexcept
{
    --reserved_;
    promote();
}

void roster::add(worker_state& added, time_point time) noexcept
{
    if (added.is_attached)
        ++attached_;
    else
        --reserved_;
    added.idle_since = time;
    members_.push_back(added);
    ++counts_[static_cast<std::size_t>(added.doing)];
}

void roster::move(worker_state& member, activity next) noexcept
{
    if (activity_list* const from = list_of(member.doing))
        from->erase(from->iterator_to(member));
    --counts_[static_cast<std::size_t>(std::exchange(member.doing, next))];
    ++counts_[static_cast<std::size_t>(next)];
    if (activity_list* const to = list_of(next))
        to->push_front(member);
    if (next != activity::leaving)
        return;
    if (member.is_attached)
        --attached_;
    else
        promote(); // the threads for I/O are the first to go
}

void roster::remove(worker_state& left) noexcept
{
    --counts_[static_cast<std::size_t>(activity::leaving)];
    members_.erase(members_.iterator_to(left));
}

bool roster::promote() noexcept
{
    if (for_io_ == 0)
        return false;
    --for_io_;
    return true;
}

worker_state* roster::unpark() noexcept
{
    if (parked_.empty())
        return nullptr;
    worker_state& chosen = parked_.front();
    move(chosen, activity::polling);
    return &chosen;
}

std::size_t roster::pollers_in_handlers(bool has_stalled) const noexcept
{
    return static_cast<std::size_t>(
        std::ranges::count_if(polling_, [=](const worker_state& poller) {
            return poller.is_in_io_handler() ||
                   (has_stalled && poller.shown.in_reactor.load(std::memory_order_relaxed));
        }));
}

void roster::summon(worker_state& member) noexcept
{
    member.summoned.store(true, std::memory_order_relaxed);
    if (member.doing == activity::polling && !std::exchange(member.is_awaited, true))
        ++awaited_;
}

void roster::summon_surplus(std::size_t most) noexcept
{
    if (count(activity::searching) + count(activity::working) <= most)
        return;
    for (worker_state& member : members_) {
        if (member.doing == activity::searching || member.doing == activity::working)
            summon(member);
    }
}

void roster::note_answer(worker_state& member) noexcept
{
    awaited_ -= std::exchange(member.is_awaited, false) ? 1 : 0;
}

bool roster::awaits_poller() const noexcept
{
    return awaited_ > 0 && std::ranges::any_of(polling_, [](const worker_state& poller) {
               return poller.is_awaited && !poller.is_in_io_handler();
           });
}

void roster::stop_awaiting() noexcept
{
    for (worker_state& poller : polling_)
        note_answer(poller);
}

time_point roster::retirement_time(const worker_state& member, const limits& bounds) const noexcept
{
    const bool is_spare = bounds.core_threads_retire || own_threads() > bounds.core_threads;
    return is_spare && !member.is_attached ? later(member.idle_since, bounds.keep_alive) : never;
}

void roster::note_progress(worker_state& member, time_point time) noexcept
{
    const std::uint64_t ended = member.io_ended();
    if (std::exchange(member.io_ended_when_idle, ended) != ended)
        member.idle_since = time;
}

void roster::dismiss_pollers(std::size_t wanted, bool prefers_active) noexcept
{
    for (worker_state& poller : polling_) {
        if (wanted > 0 && (!prefers_active || poller.has_served_since_review()))
            --wanted;
        else
            poller.summoned.store(true, std::memory_order_relaxed);
    }
}

bool roster::review(time_point time) noexcept
{
    bool is_one_stuck = false;
    for (worker_state& member : members_) {
        note_progress(member, time);
        const std::uint64_t ended = member.io_ended();
        const bool is_same = std::exchange(member.io_ended_at_review, ended) == ended;
        if (!member.is_in_io_handler())
            member.in_io_handler_since = never;
        else if (!is_same || member.in_io_handler_since == never)
            member.in_io_handler_since = time;
        else
            is_one_stuck = true;
    }
    return is_one_stuck;
}

bool roster::is_consistent() const noexcept
{
    std::size_t counted = 0;
    for (const std::size_t each : counts_)
        counted += each;
    return counted == members_.size() && polling_.size() == count(activity::polling) &&
           parked_.size() == count(activity::parked) && for_io_ + attached_ <= workers() &&
           awaited_ <= polling_.size();
}

} // namespace spillway::detail
