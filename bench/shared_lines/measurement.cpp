// SPDX-License-Identifier: BSL-1.0

#include "measurement.hpp"

#include "base/platform/thread_activity.hpp"
#include "caches.hpp"
#include "cores.hpp"
#include "hot_spots.hpp"
#include "tally.hpp"
#include "test/races/checker/scheduler.hpp"
#include "test/races/races.hpp"

#include <spillway/cpu_count.hpp>

#include <pthread.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace shared_lines {
namespace {

namespace scheduler = races::scheduler;

measurement chosen;
std::uint64_t tasks_done;
std::uint64_t counted_on[scheduler::most_threads];

double per_task(std::uint64_t count)
{
    return static_cast<double>(count) / static_cast<double>(chosen.tasks);
}

[[noreturn]] void report_and_exit()
{
    scheduler::current = scheduler::no_thread;
    // A worker that ran under a tenth of an even share has hardly taken part.
    const std::size_t busy_workers = std::ranges::count_if(counted_on, [](std::uint64_t tasks) {
        return tasks * 10 * chosen.workers >= chosen.tasks;
    });
    const double writes = per_task(shared_writes);
    std::printf("%.3f (%zu)", writes, busy_workers);
    if (const auto known = chosen.subject->known_answer)
        races::expect(std::abs(writes - *known) <= *known / 20 && busy_workers == chosen.workers,
                      "the calibration is wrong");
    if (chosen.lists_hot_spots) {
        std::puts(" shared writes a task (busy workers), most of them at:");
        print_hot_spots(chosen.tasks);
    }
    std::fflush(stdout);
    _exit(0);
}

} // namespace

bool measure(const measurement& wanted)
{
    std::fflush(stdout);
    if (const pid_t child = fork(); child != 0) {
        int status = 0;
        return waitpid(child, &status, 0) == child && status == 0;
    }
    chosen = wanted;
    __libc_single_threaded = 0; // or the standard library would skip its atomics
    scheduler::run(chosen.subject->run_for_ever, 0, false);
    _exit(1);
}

std::size_t worker_count() noexcept
{
    return chosen.workers;
}

void do_task() noexcept
{
    spend(chosen.task_time);
    scheduler::step();
    if (is_counting)
        ++counted_on[scheduler::current];
    const std::uint64_t warm_up = chosen.tasks / 2;
    is_counting = ++tasks_done >= warm_up;
    if (tasks_done == warm_up + chosen.tasks)
        report_and_exit();
}

// Without it, posts would outnumber the tasks that they are divided by.
void limit_backlog(std::uint64_t posted) noexcept
{
    constexpr std::uint64_t longest_backlog = 1'000;
    while (posted > tasks_done + longest_backlog) {
        spend(std::chrono::nanoseconds(100));
        scheduler::step();
    }
}

} // namespace shared_lines

void races::fail(const char* reason)
{
    std::printf(" FAILED: %s", reason);
    std::fflush(stdout);
    _exit(1);
}

// The system knows nothing of the model's cores and threads.
std::size_t spillway::available_cpus()
{
    return shared_lines::worker_count();
}

int spillway::detail::platform::id_of_this_thread() noexcept
{
    return static_cast<int>(pthread_self());
}

spillway::detail::platform::thread_activity
spillway::detail::platform::activity_of(int thread) noexcept
{
    using enum thread_activity::state;
    const int core = thread - races::scheduler::first_handle;
    return {core >= 0 && shared_lines::is_asleep(core) ? asleep : runnable};
}
