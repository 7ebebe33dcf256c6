// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

// Runs a scenario's threads as fibers, one at a time, on a clock of its own.

#ifndef RACES_MOST_THREADS // bench/shared_lines has a scheduler of its own, with room for more
#define RACES_MOST_THREADS 24
#endif

namespace races::scheduler {

/// A time on that clock.
using instant = std::chrono::nanoseconds;
inline constexpr instant no_deadline = instant::max();

/// In one run, counting those that have ended.
inline constexpr int most_threads = RACES_MOST_THREADS;

inline constexpr int no_thread = -1;

/// A thread's `pthread_t` is this much more. 0 would mean none, and `no_thread` needs one too.
inline constexpr int first_handle = 2;

/// The running thread, or `no_thread` in the checker's own code.
inline int current = no_thread;

/// Each thread has its own thread-local variables, but they take turns at the same addresses.
struct address_range
{
    std::uintptr_t start = 0;
    std::size_t size = 0;

    bool contains(const void* address) const noexcept
    {
        return reinterpret_cast<std::uintptr_t>(address) - start < size;
    }
};
inline address_range thread_locals;

/// Runs `body`, and the threads that it starts, to their end. Returns the number of steps.
std::uint64_t run(void (*body)(), std::uint64_t seed, bool traces_switches);

int start_thread(void* (*body)(void*), void* argument);
void join_thread(int thread);
void name_thread(int thread, const char* name);

/// A point at which another thread may run, or a time-out may fire.
void step();

/// A step at which another thread is likely to run.
void yield();

/// Waits until `key` is woken, and returns true; or until the deadline. A sleep has no key.
bool wait(const void* key, instant deadline = no_deadline, bool on_condition = false);
void wake_one(const void* key);
void wake_all(const void* key);

/// Each reading moves the clock on a little.
instant read_clock();

} // namespace races::scheduler
