// SPDX-License-Identifier: BSL-1.0

#include "base/platform/system.hpp"

#ifndef SPILLWAY_USES_LINUX

#include "base/platform/stack_root.hpp"
#include "base/process_wide.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <future>
#include <mutex>

namespace spillway::detail::platform {
namespace {

struct wait_bucket
{
    std::mutex mutex;
    std::condition_variable changed;
};

wait_bucket& bucket_for(const void* address)
{
    auto& buckets = process_wide<std::array<wait_bucket, 61>>();
    return buckets[reinterpret_cast<std::uintptr_t>(address) % buckets.size()];
}

// Programs are initialised on the main thread, at about the root that `main` will have.
const std::uintptr_t main_stack = find_stack_root().root;
constexpr std::uintptr_t smallest_stack = 4096;

// Every other thread starts in the same code. If none can be started, all pass for fibers.
std::uintptr_t find_thread_entry() noexcept
{
    try {
        return std::async(std::launch::async, find_stack_root).get().entry_code;
    } catch (const std::exception&) {
        return 0;
    }
}

} // namespace

void wait_on(std::atomic<std::uint32_t>& word, std::uint32_t expected,
             std::chrono::steady_clock::time_point deadline) noexcept
{
    wait_bucket& bucket = bucket_for(&word);
    std::unique_lock lock(bucket.mutex);
    if (word.load() == expected)
        bucket.changed.wait_until(lock, deadline);
}

void wake_one(std::atomic<std::uint32_t>* word) noexcept
{
    wake_all(word); // other words share the bucket
}

void wake_all(std::atomic<std::uint32_t>* word) noexcept
{
    wait_bucket& bucket = bucket_for(word);
    const std::lock_guard lock(bucket.mutex);
    bucket.changed.notify_all();
}

std::int64_t coarse_time() noexcept
{
    using namespace std::chrono;
    return nanoseconds(floor<milliseconds>(steady_clock::now().time_since_epoch())).count();
}

void name_this_thread(const std::string&, const std::string&) {}

scheduling scheduling_of_this_thread() noexcept
{
    return {};
}

void set_policy_of_this_thread(const scheduling&) noexcept {}

std::vector<unsigned> cpus_of_this_thread()
{
    return {};
}

int set_cpus_of_this_thread(const std::vector<unsigned>&) noexcept
{
    return ENOTSUP;
}

int set_niceness_of_this_thread(int) noexcept
{
    return ENOTSUP;
}

signal_mask signal_mask_of_this_thread() noexcept
{
    return {};
}

void set_signal_mask_of_this_thread(const signal_mask&) noexcept {}

signal_mask outside_signals() noexcept
{
    return {};
}

std::uint64_t preemptions() noexcept
{
    return 0;
}

bool may_be_on_fiber() noexcept
{
    return true;
}

bool is_on_thread_stack(const void* address) noexcept
{
    const stack_extent stack = find_stack_root();
    const auto place = reinterpret_cast<std::uintptr_t>(address);
    return place >= stack.lowest && place <= stack.root && !current_fiber();
}

std::optional<stack_extent> current_fiber() noexcept
{
    static const std::uintptr_t thread_entry = find_thread_entry();
    const stack_extent stack = find_stack_root();
    const bool is_main =
        std::max(stack.root, main_stack) - std::min(stack.root, main_stack) < smallest_stack;
    return is_main || stack.entry_code == thread_entry ? std::nullopt : std::optional(stack);
}

} // namespace spillway::detail::platform

#endif
