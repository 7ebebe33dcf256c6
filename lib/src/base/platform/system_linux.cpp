// SPDX-License-Identifier: BSL-1.0

#include "base/platform/system.hpp"

#ifdef SPILLWAY_USES_LINUX

#include "base/platform/stack_root.hpp"

#include <boost/config.hpp>

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <ctime>
#include <string_view>

namespace spillway::detail::platform {

void wait_on(std::atomic<std::uint32_t>& word, std::uint32_t expected,
             std::chrono::steady_clock::time_point deadline) noexcept
{
    using namespace std::chrono;
    const auto whole = floor<seconds>(deadline.time_since_epoch());
    const timespec limit{whole.count(), nanoseconds(deadline.time_since_epoch() - whole).count()};
    // The BITSET form takes an absolute time on CLOCK_MONOTONIC, which is the steady clock.
    syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected,
            deadline == steady_clock::time_point::max() ? nullptr : &limit, nullptr,
            FUTEX_BITSET_MATCH_ANY);
}

void wake_one(std::atomic<std::uint32_t>* word) noexcept
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}

void wake_all(std::atomic<std::uint32_t>* word) noexcept
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

std::int64_t coarse_time() noexcept
{
    timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_sec * 1'000'000'000LL + time.tv_nsec;
}

// Names may differ anywhere, so this keeps both ends and puts a digest of the whole between them.
static std::string abridged(const std::string& name, std::size_t room)
{
    if (name.size() <= room)
        return name;
    constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuvwxyz";
    const std::size_t hash = std::hash<std::string>()(name);
    const std::string digest{'~', digits[hash % digits.size()],
                             digits[hash / digits.size() % digits.size()], '~'};

    const std::size_t kept = room - std::min(room, digest.size());
    const auto splits_character = [&](std::size_t at) {
        return (name[at] & 0xc0) == 0x80;
    }; // UTF-8
    std::size_t head_end = kept / 2;
    std::size_t tail_start = name.size() - (kept - head_end);
    while (head_end > 0 && splits_character(head_end))
        --head_end;
    while (splits_character(tail_start))
        ++tail_start;
    return name.substr(0, head_end) + digest + name.substr(tail_start);
}

void name_this_thread(const std::string& prefix, const std::string& suffix)
{
    constexpr std::size_t longest_name = 15;
    const std::string name =
        abridged(prefix, longest_name - std::min(longest_name, suffix.size())) + suffix;
    pthread_setname_np(pthread_self(), name.substr(0, longest_name).c_str());
}

// On Linux these belong to the thread, and 0 names the calling one.
scheduling scheduling_of_this_thread() noexcept
{
    sched_param parameters{};
    sched_getparam(0, &parameters);
    return {sched_getscheduler(0), parameters.sched_priority, getpriority(PRIO_PROCESS, 0)};
}

void set_policy_of_this_thread(const scheduling& wanted) noexcept
{
    const sched_param parameters{wanted.priority};
    sched_setscheduler(0, wanted.policy, &parameters);
}

// One `cpu_set_t` is too small for a kernel that has room for over 1,024 CPUs.
using cpu_mask = std::array<cpu_set_t, cpu_limit / CPU_SETSIZE>;

std::vector<unsigned> cpus_of_this_thread()
{
    cpu_mask mask{};
    sched_getaffinity(0, sizeof mask, mask.data());
    const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
    std::vector<unsigned> cpus;
    for (unsigned cpu = 0; cpus.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data()))
            cpus.push_back(cpu);
    }
    return cpus;
}

int set_cpus_of_this_thread(const std::vector<unsigned>& cpus) noexcept
{
    cpu_mask mask{};
    for (const unsigned cpu : cpus)
        CPU_SET_S(cpu, sizeof mask, mask.data());
    return sched_setaffinity(0, sizeof mask, mask.data()) == 0 ? 0 : errno;
}

int set_niceness_of_this_thread(int value) noexcept
{
    return setpriority(PRIO_PROCESS, 0, value) == 0 ? 0 : errno;
}

signal_mask signal_mask_of_this_thread() noexcept
{
    signal_mask mask{};
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    return mask;
}

void set_signal_mask_of_this_thread(const signal_mask& mask) noexcept
{
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

signal_mask outside_signals() noexcept
{
    signal_mask mask{};
    sigfillset(&mask);
    for (const int fault : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP})
        sigdelset(&mask, fault);
    return mask;
}

std::uint64_t preemptions() noexcept
{
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<std::uint64_t>(usage.ru_nivcsw);
}

namespace {

struct thread_stack
{
    BOOST_NOINLINE void find() noexcept
    {
        size = UINTPTR_MAX;
        pthread_attr_t attributes;
        if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
            void* lowest = nullptr;
            pthread_attr_getstack(&attributes, &lowest, &size);
            pthread_attr_destroy(&attributes);
            start = reinterpret_cast<std::uintptr_t>(lowest);
        }
    }

    std::uintptr_t start = 0;
    std::size_t size = 0;
};

BOOST_FORCEINLINE bool own_stack_holds(const void* address) noexcept
{
    thread_local constinit thread_stack own;
    if (own.size == 0) [[unlikely]]
        own.find();
    return reinterpret_cast<std::uintptr_t>(address) - own.start < own.size;
}

} // namespace

bool may_be_on_fiber() noexcept
{
    return !own_stack_holds(__builtin_frame_address(0));
}

bool is_on_thread_stack(const void* address) noexcept
{
    return own_stack_holds(address);
}

std::optional<stack_extent> current_fiber() noexcept
{
    return may_be_on_fiber() ? std::optional(find_stack_root()) : std::nullopt;
}

} // namespace spillway::detail::platform

#endif
