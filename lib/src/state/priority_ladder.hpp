// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/priority.hpp>

#include <algorithm>
#include <optional>

namespace spillway::detail {

/// Chooses the highest priority that has something ready, but for a small share for each of the
/// others: at most one turn in 17, one worker, and a sixteenth of the time that those above it
/// take.
class priority_ladder
{
public:
    struct choice
    {
        priority rank = priority::normal;
        bool is_out_of_turn = false;
    };

    template <class Predicate>
    std::optional<choice> choose(Predicate is_ready) noexcept
    {
        std::optional<choice> chosen;
        for (auto next = priorities.rbegin(); next != priorities.rend(); ++next) {
            rung& step = rungs_[*next];
            if (!is_ready(*next))
                continue;
            if (!chosen) {
                chosen = {*next, false};
                step.passed_over = 0;
                step.debt = 0;
            } else if (!chosen->is_out_of_turn && step.is_owed_a_turn()) {
                chosen = {*next, true};
                step.passed_over = 0;
                step.is_running = true;
            } else {
                step.passed_over = std::min(step.passed_over + 1, ratio);
            }
        }
        return chosen;
    }

    void note_end(choice ended, double seconds) noexcept
    {
        for (const priority lower : priorities) {
            if (lower < ended.rank)
                rungs_[lower].debt = std::max(rungs_[lower].debt - seconds, 0.0);
        }
        if (ended.is_out_of_turn) {
            rungs_[ended.rank].debt = ratio * seconds;
            rungs_[ended.rank].is_running = false;
        }
    }

private:
    static constexpr unsigned ratio = 16;

    struct rung
    {
        bool is_owed_a_turn() const noexcept
        {
            return passed_over >= ratio && debt <= 0 && !is_running;
        }

        unsigned passed_over = 0;
        double debt = 0; // seconds that higher ones must run before its next turn
        bool is_running = false;
    };

    per_priority<rung> rungs_;
};

} // namespace spillway::detail
