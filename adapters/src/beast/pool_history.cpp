// SPDX-License-Identifier: BSL-1.0

#include "pool_history.hpp"

#include "setting_changes.hpp"

#include <algorithm>
#include <utility>

namespace spillway::detail {
namespace {

const char* state_name(const pool_stats& stats) noexcept
{
    return stats.stopped ? "stopped" : stats.closed ? "closed" : "reopened";
}

template <class Item>
void append_after(std::vector<Item>& to, const std::deque<Item>& from, moment Item::* time,
                  moment since)
{
    to.insert(to.end(), std::ranges::upper_bound(from, since, {}, time), from.end());
}

} // namespace

pool_history::pool_history(const pool_snapshot& first, moment time, bool is_new,
                           const alert_thresholds& thresholds)
    : tracker_("", thresholds), last_(first)
{
    if (is_new)
        judge({}, time);
    judge(first.stats, time);
    add_sample(sample_between(first.stats, time, first.stats, time));
}

void pool_history::record(const pool_snapshot& now, moment time)
{
    if (std::string changes = setting_changes(last_, now); !changes.empty())
        add_mark(time, "settings", std::move(changes));
    if (now.stats.paused != last_.stats.paused)
        add_mark(time, "state", now.stats.paused ? "paused" : "resumed");
    if (now.stats.closed != last_.stats.closed || now.stats.stopped != last_.stats.stopped)
        add_mark(time, "state", state_name(now.stats));
    judge(now.stats, time);
    add_sample(sample_between(last_.stats, fine_.back().end, now.stats, time));
    last_ = now;
}

history_excerpt pool_history::after(moment since) const
{
    history_excerpt part{.alerts = alerts_};
    append_after(part.samples, coarse_, &sample::end, since);
    append_after(part.samples, fine_, &sample::end, since);
    append_after(part.marks, marks_, &mark::at, since);
    return part;
}

void pool_history::judge(const pool_stats& stats, moment time)
{
    for (const alert& change : tracker_.observe(stats, alert_tracker::time_point(time))) {
        if (change.raised)
            alerts_.push_back({change.kind, time});
        else
            std::erase_if(alerts_,
                          [&](const raised_alert& one) { return one.kind == change.kind; });
        // The message starts with the pool, which the page has already named.
        add_mark(time, change.raised ? "raised" : "cleared",
                 change.message.substr(change.message.find(name_of(change.kind))));
    }
}

void pool_history::add_mark(moment time, const char* type, std::string text)
{
    marks_.push_back({time, type, std::move(text)});
    if (marks_.size() > most_marks)
        marks_.pop_front();
}

void pool_history::add_sample(sample latest)
{
    latest.figures[sample::alerts] = static_cast<float>(alerts_.size());
    fine_.push_back(latest);
    if (fine_.size() <= most_fine)
        return;
    if (!coarse_.empty() && coarse_.back().length < coarse_length)
        extend(coarse_.back(), fine_.front());
    else
        coarse_.push_back(fine_.front());
    fine_.pop_front();
    if (coarse_.size() > most_coarse)
        coarse_.pop_front();
}

} // namespace spillway::detail
