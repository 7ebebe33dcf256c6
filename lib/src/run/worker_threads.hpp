// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "system/thread_traits.hpp"

#include <spillway/detail/core_ptr.hpp>

#include <boost/thread/thread_only.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace spillway::detail {

struct worker;

/// Starts the threads that the scheduler has reserved, and joins those that have left.
class worker_threads
{
public:
    explicit worker_threads(core& owner);

    void capture_signal_mask() noexcept;

    void start_reserved(std::size_t count) noexcept;

    struct start_result
    {
        bool has_failed = false;
        worker* started = nullptr; ///< It waits for its `wakeup`. Null if the start was handed on.
    };
    start_result start_for_task() noexcept;

    /// On the pool's timekeeper, which has the creator's traits: the starts that were handed on.
    void start_owed() noexcept;

    /// Lends the calling thread until the pool stops.
    void attach();

    /// Each thread that leaves joins the one before, so this waits for all that have.
    void join_departed() noexcept;

    std::uint64_t next_number() noexcept
    {
        return last_number_.fetch_add(1, std::memory_order_relaxed) + 1;
    }

private:
    start_result start(bool is_for_task) noexcept;
    std::unique_ptr<worker> make_worker();
    void run_thread(worker& self, const thread_traits& traits,
                    const thread_traits::inheritance& inherited) noexcept;

    core& owner_;
    std::mutex mutex_; // for the next two
    thread_traits traits_;
    boost::thread departed_;
    std::atomic<std::uint64_t> last_number_{0};
    std::atomic<std::size_t> owed_{0};
};

} // namespace spillway::detail
