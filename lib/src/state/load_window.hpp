// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/load_sample.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace spillway::detail {

/// Gathers readings into samples, each about as long as a task runs.
class load_window
{
public:
    struct result
    {
        load_sample sample;
        bool is_settled; ///< If not, its tasks may have started under another limit.
    };

    /// For when the limit has changed.
    void restart() noexcept { *this = {}; }

    /// For when the workers are already as busy as the new limit will keep them.
    void skip_settling() noexcept { is_settled_ = true; }

    std::optional<result> add(const load_sample& latest) noexcept
    {
        open_.add(latest);
        if (open_.time < shortest || open_.busy_time <= 0 ||
            open_.ended < std::max(open_.busy(), is_settled_ ? fewest_tasks : 1))
            return std::nullopt;
        return result{std::exchange(open_, {}), std::exchange(is_settled_, true)};
    }

private:
    static constexpr double shortest = 0.025; // seconds: time for a new thread to connect
    static constexpr double fewest_tasks = 4;

    load_sample open_;
    bool is_settled_ = false;
};

} // namespace spillway::detail
