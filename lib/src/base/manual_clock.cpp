// SPDX-License-Identifier: BSL-1.0

#include "base/manual_clock.hpp"

#include "base/process_wide.hpp"
#include "base/spin_lock.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace spillway::detail {

namespace {

constinit std::atomic<time_point> manual_time{manual_epoch};
constinit std::atomic<std::size_t> driver_count{0};

struct driver_list
{
    spin_lock lock;
    loose_list<manual_driver, &manual_driver::hook> drivers;
};

std::uint64_t serial_of_this_thread() noexcept
{
    static constinit std::atomic<std::uint64_t> last{0};
    thread_local const std::uint64_t own = last.fetch_add(1, std::memory_order_relaxed);
    return own;
}

} // namespace

time_point manual_now() noexcept
{
    return manual_time.load(std::memory_order_acquire);
}

void move_manual_clock(time_point time) noexcept
{
    manual_time.store(std::max(manual_now(), time), std::memory_order_release);
}

manual_driver::manual_driver() noexcept : thread(serial_of_this_thread())
{
    auto& all = process_wide<driver_list>();
    const std::lock_guard lock(all.lock);
    all.drivers.push_front(*this);
    driver_count.fetch_add(1, std::memory_order_relaxed);
}

manual_driver::~manual_driver()
{
    const std::lock_guard lock(process_wide<driver_list>().lock);
    hook.unlink();
    driver_count.fetch_sub(1, std::memory_order_relaxed);
}

pool_clock pool_clock::of_this_thread() noexcept
{
    if (driver_count.load(std::memory_order_relaxed) == 0) [[likely]]
        return pool_clock(false);
    auto& all = process_wide<driver_list>();
    const std::lock_guard lock(all.lock);
    return pool_clock(std::ranges::any_of(all.drivers, [](const manual_driver& each) {
        return each.thread == serial_of_this_thread();
    }));
}

} // namespace spillway::detail
