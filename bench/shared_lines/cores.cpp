// SPDX-License-Identifier: BSL-1.0

#include "cores.hpp"

#include "costs.hpp"
#include "test/races/checker/scheduler.hpp"
#include "test/races/races.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <link.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace races::scheduler {
namespace {

using namespace std::chrono_literals;
using boost::context::fiber;
namespace cost = shared_lines::cost;

constexpr instant boot_time = 100s;
constexpr instant longest_run = 60s;

struct core
{
    fiber context;
    fiber loop;
    instant time; // while it waits, its deadline
    const void* key;
    bool is_waiting;
    bool was_woken;
    bool has_ended;
    std::byte locals[1024];
};

core cores[most_threads];
int core_count;
instant next_turn; // the earliest time on any other core

const void* initial_locals;
std::size_t initial_locals_size;

int find_thread_locals(dl_phdr_info* program, std::size_t, void*)
{
    for (int i = 0; i < program->dlpi_phnum; ++i) {
        const auto& header = program->dlpi_phdr[i];
        if (header.p_type != PT_TLS)
            continue;
        thread_locals = {reinterpret_cast<std::uintptr_t>(program->dlpi_tls_data), header.p_memsz};
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        initial_locals = reinterpret_cast<void*>(program->dlpi_addr + header.p_vaddr);
        initial_locals_size = header.p_filesz;
    }
    return 1; // the program comes first
}

void suspend()
{
    core& self = cores[current];
    self.loop = std::move(self.loop).resume();
}

void resume_earliest()
{
    int first = 0;
    next_turn = no_deadline;
    for (int id = 1; id < core_count; ++id) {
        const int later = cores[id].time < cores[first].time ? std::exchange(first, id) : id;
        next_turn = std::min(next_turn, cores[later].time);
    }
    core& next = cores[first];
    expect(next.time < boot_time + longest_run, "the workload has stalled");
    next.is_waiting = false;

    auto* const locals = reinterpret_cast<void*>(thread_locals.start); // NOLINT(*-no-int-to-ptr)
    std::memcpy(locals, next.locals, thread_locals.size);
    current = first;
    next.context = std::move(next.context).resume();
    current = no_thread;
    std::memcpy(next.locals, locals, thread_locals.size);
}

void make_ready(core& sleeper)
{
    sleeper.is_waiting = false;
    sleeper.time = current == no_thread ? boot_time : cores[current].time + cost::waking_up;
    next_turn = std::min(next_turn, sleeper.time);
}

void wake(const void* key, int most)
{
    int woken = 0;
    for (int id = 0; id < core_count && woken < most; ++id) {
        if (core& each = cores[id]; each.is_waiting && each.key == key) {
            each.was_woken = true;
            make_ready(each);
            ++woken;
        }
    }
    if (woken > 0)
        shared_lines::spend(cost::system_call);
}

} // namespace

// The workloads are endless, so this never returns: the tally ends the process.
std::uint64_t run(void (*body)(), std::uint64_t, bool)
{
    dl_iterate_phdr(find_thread_locals, nullptr);
    expect(thread_locals.size <= sizeof(core::locals), "too many thread-local variables");
    start_thread(
        [](void* function) -> void* {
            (*static_cast<void (**)()>(function))();
            return nullptr;
        },
        static_cast<void*>(&body));
    for (;;)
        resume_earliest();
}

int start_thread(void* (*body)(void*), void* argument)
{
    expect(core_count < most_threads, "too many threads were started");
    const int id = core_count++;
    core& added = cores[id];
    std::memcpy(added.locals, initial_locals, initial_locals_size);
    const auto live = [&added, body, argument](fiber&& loop) {
        added.loop = std::move(loop);
        body(argument);
        added.has_ended = true;
        wake_all(&added);
        added.time = no_deadline;
        return std::move(added.loop);
    };
    added.context =
        fiber(std::allocator_arg, boost::context::protected_fixedsize_stack(8 << 20), live);
    make_ready(added);
    return id;
}

void join_thread(int thread)
{
    while (!cores[thread].has_ended)
        wait(&cores[thread]);
}

void name_thread(int, const char*) {}

void step()
{
    if (cores[current].time > std::min(next_turn, boot_time + longest_run))
        suspend();
}

void yield()
{
    shared_lines::spend(cost::system_call);
    step();
}

bool wait(const void* key, instant deadline, bool)
{
    core& self = cores[current];
    self.key = key;
    self.time = std::max(deadline, self.time + cost::system_call);
    self.is_waiting = true;
    self.was_woken = false;
    suspend();
    return self.was_woken;
}

void wake_one(const void* key)
{
    wake(key, 1);
}

void wake_all(const void* key)
{
    wake(key, most_threads);
}

instant read_clock()
{
    if (current == no_thread)
        return boot_time;
    shared_lines::spend(cost::clock_reading);
    return cores[current].time;
}

} // namespace races::scheduler

namespace shared_lines {

void spend(std::chrono::nanoseconds time) noexcept
{
    races::scheduler::cores[races::scheduler::current].time += time;
}

void pause() noexcept
{
    spend(cost::pause);
}

bool is_asleep(int thread) noexcept
{
    return races::scheduler::cores[thread].is_waiting;
}

} // namespace shared_lines
