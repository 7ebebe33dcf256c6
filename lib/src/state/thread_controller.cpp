// SPDX-License-Identifier: BSL-1.0

#include "state/thread_controller.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <utility>

namespace spillway::detail {

thread_controller::thread_controller(std::size_t least, std::size_t most,
                                     std::size_t start) noexcept
    : least_(least), most_(most), chosen_(start), search_(least, most)
{
}

std::optional<limit_change> thread_controller::review(const load_reading& before,
                                                      const load_reading& now) noexcept
{
    const std::size_t from = chosen_;
    const load_sample latest = load_sample::between(before, now);
    search_.note_time(latest.time);

    // After such a gap the pool was idle or the process paused, and neither tests the limit.
    constexpr duration longest_gap = std::chrono::milliseconds(250);
    if (now.time - before.time > longest_gap) {
        end_trial();
    } else {
        if (const auto closed = window_.add(latest))
            review_sample(closed->sample, closed->is_settled);
        review_stall(before, now);
    }

    if (const std::size_t left = decay_.review(before, now, chosen_);
        std::max(left, least_) < chosen_) {
        move(left, cause::unused);
        search_.start_over();
    }
    return chosen_ != from ? std::optional(limit_change{from, chosen_, why_}) : std::nullopt;
}

std::size_t thread_controller::chosen() const noexcept
{
    return chosen_;
}

std::size_t thread_controller::allowed() const noexcept
{
    return trial_ ? trial_->limit() : chosen_;
}

time_point thread_controller::next_idle_review() const noexcept
{
    return chosen_ > least_ ? decay_.next_review() : never;
}

void thread_controller::review_stall(const load_reading& before, const load_reading& now) noexcept
{
    if (const auto former = relief_.take_back(before, now))
        set_limit(*former, cause::unused);
    if (!relief_.review(before, now, allowed()))
        return;
    if (trial_ && !trial_->is_upward()) {
        search_.expect_growth();
        end_trial();
    } else {
        set_limit(allowed() + relief_.lend(chosen_), cause::stall);
    }
}

void thread_controller::review_sample(const load_sample& sample, bool is_settled) noexcept
{
    if (is_settled && relief_.note_working())
        recent_.clear();
    if (trial_)
        review_trial(sample, is_settled);
    else if (is_settled && !review_overruns(sample))
        review_chosen(sample);
}

void thread_controller::review_trial(const load_sample& sample, bool is_settled) noexcept
{
    switch (trial_->add(sample, is_settled)) {
    case limit_trial::verdict::open: break;
    case limit_trial::verdict::keeps_up: move(trial_->limit(), cause::bursts); break;
    case limit_trial::verdict::no_better:
        search_.note_failure(*trial_);
        end_trial();
        break;
    case limit_trial::verdict::better: {
        const limit_trial won = *trial_;
        search_.note_success(won);
        move(won.useful_limit(), won.is_upward() ? cause::more_throughput : cause::no_gain);
        if (chosen_ == won.limit()) {
            window_.skip_settling();
            review_chosen(won.seen()); // it is the base of the next, which can start at once
        }
        break;
    }
    }
}

// When nearly every task is late, no limit nearby does better, so trials would show nothing.
bool thread_controller::review_overruns(const load_sample& sample) noexcept
{
    constexpr double most_late = 0.7;
    if (sample.late_share() > most_late) {
        retreat_ = {retreat_ ? retreat_->limit : chosen_, sample.run_time()};
        const double in_use = std::min(sample.busy(), static_cast<double>(chosen_));
        move(static_cast<std::size_t>(std::lround(in_use / 2)), cause::overruns);
        return true;
    }
    const auto over = std::exchange(retreat_, std::nullopt);
    if (!over)
        return false;
    search_.follow_cut();

    // Half the threads explain half the run time. A greater fall is the end of an outage.
    constexpr double unexplained = 0.35;
    if (sample.run_time() > unexplained * over->run_time)
        return false;
    move(over->limit, cause::more_throughput);
    return true;
}

void thread_controller::review_chosen(const load_sample& sample) noexcept
{
    headroom_.add(sample);
    const recent_load::fit fit = recent_.add(sample, chosen_);
    if (fit == recent_load::fit::doubtful)
        return;
    if (fit == recent_load::fit::changed)
        search_.start_over();

    const load_sample& base = recent_.total();
    if (base.is_bound_by(chosen_)) {
        if (base.are_many_late())
            search_.expect_cut();
        trial_ = search_.next_trial(chosen_, base);
        if (trial_)
            window_.restart();
    } else if (search_.is_wary()) {
        return; // only a trial may add threads
    } else if (base.are_many_late()) {
        // The limit is made to bind, so that trials can judge it.
        move(static_cast<std::size_t>(sample.busy()), cause::overruns);
        search_.note_harm();
        search_.start_over();
    } else {
        search_.expect_growth();
        if (headroom_.is_lacking(sample, chosen_)) {
            move(headroom::widened(sample, chosen_), cause::bursts);
            window_.skip_settling();
        }
    }
}

void thread_controller::set_limit(std::size_t limit, cause why) noexcept
{
    chosen_ = std::clamp(limit, least_, most_);
    why_ = why;
    end_trial();
}

void thread_controller::move(std::size_t limit, cause why) noexcept
{
    set_limit(limit, why);
    recent_.clear();
}

void thread_controller::end_trial() noexcept
{
    trial_.reset();
    window_.restart();
}

} // namespace spillway::detail
