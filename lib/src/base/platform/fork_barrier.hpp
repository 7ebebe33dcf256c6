// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/sync.hpp>

#include <pthread.h>

#include <atomic>

namespace spillway::detail::platform {

/// Keeps `fork()` waiting while it lives, for a brief call that takes a lock which is not ours.
/// Any number may live at once, though only one on a thread.
class fork_barrier
{
public:
    fork_barrier() noexcept
    {
        for (++barriers; forks > 0; ++barriers) {
            --barriers;
            await_none(forks);
        }
    }
    fork_barrier(const fork_barrier&) = delete;
    fork_barrier& operator=(const fork_barrier&) = delete;
    ~fork_barrier() { --barriers; }

private:
    static void await_none(const std::atomic<unsigned>& count) noexcept
    {
        for (unsigned round = 0; count > 0;)
            back_off(round++);
    }

    static void before_fork() noexcept
    {
        ++forks;
        await_none(barriers);
    }

    static inline constinit std::atomic<unsigned> barriers{0};
    static inline constinit std::atomic<unsigned> forks{0};
    static inline const int registered =
        pthread_atfork(before_fork, [] { --forks; }, [] { barriers = forks = 0; });
};

} // namespace spillway::detail::platform
