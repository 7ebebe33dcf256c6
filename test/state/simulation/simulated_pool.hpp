// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "scenario.hpp"

#include "state/run_forecast.hpp"
#include "state/service_pace.hpp"
#include "state/thread_controller.hpp"

#include <array>
#include <vector>

namespace simulation {

/// What happened after the first three seconds.
struct outcome
{
    double offered = 0;
    double refused = 0;
    double answered = 0;   ///< Within the client's patience.
    double possible = 0;   ///< The answers that the arrivals and the dependency allowed.
    double mean_limit = 0; ///< Over time.
    double moves = 0;

    double goodput() const { return answered / possible; }
};

/// An event simulation of an adaptive pool, which drives the real state machines.
class simulated_pool
{
public:
    static constexpr std::size_t max_threads = 200;

    simulated_pool(const scenario& plan, std::uint64_t seed)
        : plan_(plan), dice_(seed), dependency_(plan.limits)
    {
        next_arrival_ = plan.rate > 0 ? 0 : forever;
        for (std::size_t i = 0; i < plan.clients + plan.batch; ++i)
            offer();
    }

    /// Lets a run of hours take few events.
    void set_reading_interval(double interval) { interval_ = interval; }

    outcome run() { return run_until(plan_.length); }

    outcome run_until(double end)
    {
        while (time_ < end)
            take_next_event();
        outcome result = seen_;
        result.mean_limit /= time_ - warm_up;
        return result;
    }

    std::size_t limit() const { return controller_.chosen(); }
    std::size_t allowed() const { return controller_.allowed(); }
    std::uint64_t ended() const { return now_.ended; }

private:
    using seconds = std::chrono::duration<double>;

    static constexpr double warm_up = 3;
    static constexpr double bound = 0.05;

    struct task
    {
        double offered;
        double started = 0;
        bool has_ended = false;
    };

    static spillway::duration span(double time)
    {
        return std::chrono::duration_cast<spillway::duration>(seconds(time));
    }

    spillway::detail::time_point instant() const
    {
        return spillway::detail::time_point(span(1000 + time_));
    }

    disturbance conditions() const
    {
        const bool applies = time_ >= plan_.change.from && time_ < plan_.change.until;
        return applies ? plan_.change : disturbance();
    }

    double capacity() const
    {
        const double threads = std::min<double>(plan_.limits.knee(), max_threads);
        return threads * current_.speed / (plan_.work * current_.work);
    }

    bool is_overloaded() const
    {
        return plan_.rate == 0 || plan_.rate * current_.rate > capacity();
    }

    void take_next_event()
    {
        while (!running_.empty() && tasks_[running_.front()].has_ended)
            running_.pop_front();
        const double answer = time_ + dependency_.time_to_next_answer();
        const double stop =
            running_.empty() ? forever : tasks_[running_.front()].offered + plan_.patience;
        const double connection = connecting_.empty() ? forever : connecting_.begin()->first;
        const double next = std::min({answer, stop, connection, next_arrival_, next_reading_});
        advance(std::max(next - time_, 0.0));

        if (next == answer) {
            end(dependency_.take_answer());
        } else if (next == stop) {
            const std::size_t id = running_.front();
            std::erase_if(connecting_, [id](const auto& each) { return each.second == id; });
            dependency_.cancel(id);
            end(id);
        } else if (next == connection) {
            call(connecting_.extract(connecting_.begin()).value().second);
        } else if (next == next_arrival_) {
            next_arrival_ = time_ + dice_.exponential() / (plan_.rate * current_.rate);
            offer();
        } else {
            review();
        }
        start_queued();
    }

    void advance(double step)
    {
        dependency_.advance(step);
        time_ += step;
        if (time_ < warm_up)
            return;
        seen_.possible += is_overloaded() ? step * capacity() : 0;
        seen_.mean_limit += step * static_cast<double>(limit());
    }

    void review()
    {
        current_ = conditions();
        if (current_.pauses_process) {
            dependency_.advance(plan_.change.until - time_);
            time_ = plan_.change.until;
            current_ = {};
        }
        if (plan_.jitter > 0 && dice_.chance(0.1))
            straying_ = dice_.between(-plan_.jitter, plan_.jitter);
        dependency_.set_speed(current_.speed * (1 + straying_));
        while (plan_.places < 0 && !queue_.empty() &&
               time_ - tasks_[queue_.front()].offered > 2 * bound) {
            queue_.pop_front();
            turn_away();
        }

        now_.time = instant();
        now_.workers = std::min(threads_, allowed());
        now_.backlog = queue_.size();
        if (before_.time != spillway::detail::time_point()) {
            pace_.review(before_, now_);
            forecast_.review();
            if (controller_.review(before_, now_) && time_ >= warm_up)
                ++seen_.moves;
        }
        before_ = now_;
        next_reading_ = time_ + interval_ + (dice_.chance(0.1) ? dice_.between(0, 0.008) : 0);
    }

    bool is_hopeless(double time_left)
    {
        return plan_.has_deadlines &&
               (time_left <= 0 ||
                (span(time_left) < forecast_.time_needed() && !forecast_.takes_trial(instant())));
    }

    bool has_room()
    {
        const auto ahead = static_cast<double>(queue_.size());
        const std::size_t workers = std::min(threads_, allowed());
        const auto in_bound = static_cast<double>(pace_.tasks_in(span(bound), workers));
        return ahead < (plan_.places < 0 ? in_bound : plan_.places) &&
               !is_hopeless(plan_.patience - bound * (ahead + 1) / std::max(in_bound, 1.0));
    }

    void offer()
    {
        ++now_.offered;
        seen_.offered += time_ >= warm_up ? 1 : 0;
        seen_.possible += time_ >= warm_up && !is_overloaded() ? 1 : 0;
        if (now_.busy >= allowed() && !has_room())
            return turn_away();
        tasks_.push_back({time_});
        if (now_.busy < allowed() && queue_.empty())
            start(tasks_.size() - 1);
        else
            queue_.push_back(tasks_.size() - 1);
    }

    void turn_away()
    {
        ++now_.turned_away;
        seen_.refused += time_ >= warm_up ? 1 : 0;
    }

    void start_queued()
    {
        while (!queue_.empty() && now_.busy < allowed()) {
            const std::size_t id = queue_.front();
            queue_.pop_front();
            const double left = tasks_[id].offered + plan_.patience - time_;
            if ((left <= 0 || !queue_.empty()) && is_hopeless(left))
                turn_away();
            else
                start(id);
        }
    }

    void start(std::size_t id)
    {
        tasks_[id].started = time_;
        const bool needs_thread = ++now_.busy > threads_;
        threads_ = std::max(threads_, now_.busy);
        if (id == 0 && plan_.first_task_hangs)
            return;
        if (plan_.has_deadlines && plan_.honours_stop)
            running_.push_back(id);
        if (needs_thread)
            connecting_.emplace(time_ + plan_.thread_cost, id);
        else
            call(id);
    }

    void call(std::size_t id)
    {
        const double size =
            plan_.variation == 1 ? dice_.exponential() : dice_.lognormal(plan_.variation);
        dependency_.enter({id, size * plan_.work * current_.work});
    }

    void end(std::size_t id)
    {
        tasks_[id].has_ended = true;
        const bool is_late = time_ >= tasks_[id].offered + plan_.patience - 1e-9;
        const seconds took(time_ - tasks_[id].started);
        --now_.busy;
        ++now_.ended;
        now_.failed += dice_.chance(plan_.failing) ? 1 : 0;
        now_.run_time.sum += took;
        const auto& bounds = spillway::histogram::bounds;
        const auto bucket = std::lower_bound(bounds.begin(), bounds.end(), span(took.count()));
        ++now_.run_time.buckets[static_cast<std::size_t>(bucket - bounds.begin())];
        if (plan_.has_deadlines) {
            now_.overran += is_late ? 1 : 0;
            forecast_.note_run(instant(), span(took.count()), is_late && plan_.honours_stop);
        }
        seen_.answered += time_ >= warm_up && !is_late ? 1 : 0;
        if (plan_.clients > 0)
            offer();
    }

    scenario plan_;
    dice dice_;
    dependency dependency_;
    disturbance current_;
    double interval_ = seconds(spillway::detail::load_reading::interval).count();
    double straying_ = 0;
    double time_ = 0;
    double next_arrival_ = 0;
    double next_reading_ = 0;

    std::vector<task> tasks_;
    std::deque<std::size_t> queue_;
    std::deque<std::size_t> running_; // that a deadline would stop, earliest first
    std::set<std::pair<double, std::size_t>> connecting_;
    std::size_t threads_ = 0;

    spillway::detail::thread_controller controller_{1, max_threads, 1};
    spillway::detail::service_pace pace_;
    spillway::detail::run_forecast forecast_;
    spillway::detail::load_reading before_;
    spillway::detail::load_reading now_;
    outcome seen_;
};

} // namespace simulation
