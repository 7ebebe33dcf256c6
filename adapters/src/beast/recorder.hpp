// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "history_query.hpp"
#include "pool_history.hpp"

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace spillway::detail {

struct history_report
{
    std::string run; ///< Differs after a restart, when ids and counters start again.
    moment now;
    duration stuck_task{};                          ///< The threshold of that alert.
    std::map<std::uint64_t, history_excerpt> pools; ///< By id; those that have been looked at.
};

/// Keeps every pool's history from a thread of its own, as it must go on when nobody is asking and
/// no worker is free.
class recorder
{
public:
    recorder(duration interval, const alert_thresholds& thresholds);
    recorder(const recorder&) = delete;
    recorder& operator=(const recorder&) = delete;
    ~recorder();

    /// The one with a monitor's default options, which lasts while anybody holds it.
    static std::shared_ptr<recorder> shared();

    /// Starts again in the child of a `fork()`, which has no thread. Otherwise does nothing.
    void resume();

    /// Every pool's alerts, and the samples and marks that are `wanted`.
    history_report report(const history_query& wanted);

private:
    class recording;

    duration interval_;
    alert_thresholds thresholds_;
    std::atomic<recording*> current_; // owned, but only in the process that made it
};

} // namespace spillway::detail
