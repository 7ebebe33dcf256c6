// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/load_sample.hpp"

#include <cstddef>

namespace spillway::detail {

/// A sequential test of another limit against the chosen one. A wide step is judged from a few
/// tasks, and a narrow one from many.
class limit_trial
{
public:
    enum class verdict {
        open,
        better,
        keeps_up, ///< It is higher, and no longer binds.
        no_better,
    };

    /// `base` is what the pool does under the limit `from`.
    limit_trial(std::size_t from, std::size_t to, const load_sample& base) noexcept;

    /// Whether `base` is exact enough to judge the step by.
    bool is_ready() const noexcept;

    verdict add(const load_sample& sample, bool is_settled) noexcept;

    std::size_t limit() const noexcept { return to_; }
    bool is_upward() const noexcept { return to_ > from_; }
    bool is_by_one() const noexcept { return to_ == from_ + 1 || from_ == to_ + 1; }
    const load_sample& seen() const noexcept { return seen_; }

    /// The logarithm of the higher limit over the lower.
    double width() const noexcept;

    /// By how many standard errors it has beaten the chosen limit, with threads charged for.
    double score() const noexcept;

    /// Whether the higher limit clearly got less done.
    bool shows_harm() const noexcept;

    /// The limit to choose if it is `better`: where only some of the added threads paid, fewer.
    std::size_t useful_limit() const noexcept;

private:
    static constexpr double clearly = 2;             // standard errors
    static constexpr double least_elasticity = 0.15; // 1% more threads must get 0.15% more done

    verdict judge_slack() const noexcept;
    bool is_spent() const noexcept;
    double step() const noexcept;
    double gain() const noexcept;
    double error() const noexcept { return seen_.error_against(base_); }

    std::size_t from_;
    std::size_t to_;
    load_sample base_;
    load_sample seen_;
};

} // namespace spillway::detail
