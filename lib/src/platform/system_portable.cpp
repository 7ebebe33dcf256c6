// SPDX-License-Identifier: BSL-1.0

#ifndef __linux__

#include "system.hpp"

#include <array>
#include <cerrno>
#include <condition_variable>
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
    static auto& buckets = *new std::array<wait_bucket, 61>; // threads may outlive main
    return buckets[reinterpret_cast<std::uintptr_t>(address) % buckets.size()];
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

void wake_all(std::atomic<std::uint32_t>* word) noexcept
{
    wait_bucket& bucket = bucket_for(word);
    const std::lock_guard lock(bucket.mutex);
    bucket.changed.notify_all();
}

std::int64_t coarse_time() noexcept
{
    using namespace std::chrono;
    return floor<milliseconds>(steady_clock::now().time_since_epoch()).count();
}

void name_this_thread(const std::string&, const std::string&) {}

int niceness_of_this_thread() noexcept
{
    return 0;
}

int set_niceness_of_this_thread(int) noexcept
{
    return ENOTSUP;
}

std::uint64_t preemptions() noexcept
{
    return 0;
}

const void* current_fiber() noexcept
{
    return nullptr;
}

} // namespace spillway::detail::platform

#endif
