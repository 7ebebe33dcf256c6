// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What the standard library does not offer. Each has a Linux form and a portable one.

#if defined(__linux__) && !defined(SPILLWAY_PORTABLE)
#define SPILLWAY_USES_LINUX
#endif

namespace spillway::detail::platform {

/// Sleeps while `word` is `expected`, until `deadline`. It may return early for no reason.
void wait_on(std::atomic<std::uint32_t>& word, std::uint32_t expected,
             std::chrono::steady_clock::time_point deadline) noexcept;

/// These use only the address, so the word may already have been destroyed.
void wake_one(std::atomic<std::uint32_t>* word) noexcept;
void wake_all(std::atomic<std::uint32_t>* word) noexcept;

std::int64_t coarse_time() noexcept;

/// Names the calling thread `prefix` + `suffix`, shortening the prefix where names are limited.
void name_this_thread(const std::string& prefix, const std::string& suffix);

/// How the system schedules a thread. A new thread inherits it from the one that starts it.
struct scheduling
{
    int policy = 0;
    int priority = 0;
    int niceness = 0;
};

scheduling scheduling_of_this_thread() noexcept;
void set_policy_of_this_thread(const scheduling& wanted) noexcept;

/// The numbers of the CPUs that it may run on; none where that is unknown.
std::vector<unsigned> cpus_of_this_thread();

/// These two return 0, or the `errno`.
int set_niceness_of_this_thread(int value) noexcept;
int set_cpus_of_this_thread(const std::vector<unsigned>& cpus) noexcept;

/// Above the number of any CPU.
inline constexpr unsigned cpu_limit = 8192;

#ifdef SPILLWAY_USES_LINUX
using signal_mask = sigset_t;
#else
struct signal_mask
{
};
#endif

signal_mask signal_mask_of_this_thread() noexcept;
void set_signal_mask_of_this_thread(const signal_mask& mask) noexcept;

/// Every signal but those that report a thread's own fault.
signal_mask outside_signals() noexcept;

/// How often a thread of this process has had to give up its processor; 0 where that is unknown.
std::uint64_t preemptions() noexcept;

/// What unwinding shows of a stack. Nothing records where a fiber's stack is, but its outermost
/// frame is the same from anywhere on it.
struct stack_extent
{
    std::uintptr_t root = 0;       // the outermost frame
    std::uintptr_t entry_code = 0; // what that frame runs
    std::uintptr_t lowest = 0;     // an address on it, below the caller's frame
};

/// False only on the thread's own stack. It takes nanoseconds.
bool may_be_on_fiber() noexcept;

/// Whether `address` is on the calling thread's own stack.
bool is_on_thread_stack(const void* address) noexcept;

/// The caller's stack, unless that is the thread's own. It takes microseconds.
std::optional<stack_extent> current_fiber() noexcept;

} // namespace spillway::detail::platform
