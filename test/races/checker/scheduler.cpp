// SPDX-License-Identifier: BSL-1.0

#include "scheduler.hpp"

#include "../races.hpp"
#include "memory.hpp"
#include "report.hpp"
#include "strategy.hpp"

#include <boost/context/fiber.hpp>

#include <cxxabi.h>
#include <link.h>

#include <cstdio>
#include <cstring>
#include <string_view>
#include <utility>

namespace races::scheduler {
namespace {

using namespace std::chrono_literals;
using boost::context::fiber;

constexpr instant longest_nap = 1ms;
constexpr std::uint64_t most_steps = 300'000;
constexpr std::uint64_t longest_turn = 2'000; // so that a loop that never yields starves nobody

/// What the C++ runtime keeps for each thread, by the Itanium ABI.
struct exception_state
{
    void* caught;
    unsigned uncaught;
};

struct thread
{
    fiber context;
    fiber loop;
    const void* key;
    instant deadline;
    bool is_napping;
    bool was_woken;
    bool has_ended;
    char name[16];
    exception_state exceptions;
    std::byte locals[1024];
    alignas(64) std::byte stack[256 << 10];
};

struct own_stack
{
    boost::context::stack_context allocate() const noexcept
    {
        boost::context::stack_context stack;
        stack.size = sizeof owner->stack;
        stack.sp = std::end(owner->stack);
        return stack;
    }
    void deallocate(boost::context::stack_context&) const noexcept {}

    thread* owner;
};

thread threads[most_threads];
int thread_count;
thread_set runnable, waiting;
instant clock_time;
std::uint64_t run_seed, steps;
int time_passers;
bool is_tracing, has_failed;
const char standstill = 0;

const void* initial_locals;
std::size_t initial_locals_size;

void find_thread_locals()
{
    dl_iterate_phdr(
        [](dl_phdr_info* program, std::size_t, void*) {
            for (int i = 0; i < program->dlpi_phnum; ++i) {
                const auto& header = program->dlpi_phdr[i];
                if (header.p_type != PT_TLS)
                    continue;
                thread_locals = {reinterpret_cast<std::uintptr_t>(program->dlpi_tls_data),
                                 header.p_memsz};
                // NOLINTNEXTLINE(performance-no-int-to-ptr)
                initial_locals = reinterpret_cast<void*>(program->dlpi_addr + header.p_vaddr);
                initial_locals_size = header.p_filesz;
            }
            return 1; // the program comes first
        },
        nullptr);
    expect(thread_locals.size <= sizeof(thread::locals), "too many thread-local variables");
}

template <class Predicate>
thread_set waiters(Predicate wanted)
{
    thread_set found = 0;
    for (int id = 0; id < thread_count; ++id) {
        if ((waiting >> id & 1) && wanted(threads[id]))
            found |= 1U << id;
    }
    return found;
}

void end_waits(thread_set ended, bool were_woken)
{
    if (ended != 0 && !were_woken)
        choices.note_time_out();
    waiting &= ~ended;
    runnable |= ended;
    for (; ended != 0; ended &= ended - 1)
        threads[std::countr_zero(ended)].was_woken = were_woken;
}

bool has_deadline(const thread& waiter)
{
    return waiter.deadline != no_deadline;
}

bool may_time_out(const thread& waiter)
{
    return has_deadline(waiter) && (waiter.is_napping || time_passers > 0);
}

void advance_clock(instant to, bool (*may_fire)(const thread&))
{
    clock_time = std::max(clock_time, to);
    end_waits(waiters([&](const thread& waiter) {
                  return waiter.deadline <= clock_time && may_fire(waiter);
              }),
              false);
}

void end_standstill()
{
    advance_clock(clock_time, has_deadline); // what is overdue needs no more time to pass
    if (runnable != 0)
        return;
    instant next = no_deadline;
    for (thread_set due = waiters(may_time_out); due != 0; due &= due - 1)
        next = std::min(next, threads[std::countr_zero(due)].deadline);
    if (next != no_deadline) // timers are late, so that those that are close fire together
        advance_clock(next + instant(choices.below(2) * choices.below(500'000)), may_time_out);
    else
        wake_all(&standstill);
    expect(runnable != 0, "every thread waits: a lost wake-up, or a deadlock");
}

void note_position(const char* state)
{
    char text[80];
    std::snprintf(text, sizeof text, "[%lld us] thread %d %s %s",
                  static_cast<long long>(clock_time / 1us), current, threads[current].name, state);
    report::note_stack(text);
}

void suspend(const char* state)
{
    thread& self = threads[current];
    if (is_tracing)
        note_position(state);
    self.loop = std::move(self.loop).resume();
    if (has_failed) {
        note_position(waiting >> current & 1 ? "waits" : "is ready");
        self.loop = std::move(self.loop).resume();
    }
}

void resume(int id)
{
    thread& next = threads[id];
    auto* const locals = reinterpret_cast<void*>(thread_locals.start); // NOLINT(*-no-int-to-ptr)
    auto& exceptions = *reinterpret_cast<exception_state*>(abi::__cxa_get_globals());
    std::memcpy(locals, next.locals, thread_locals.size);
    std::swap(exceptions, next.exceptions);
    current = id;
    next.context = std::move(next.context).resume();
    current = no_thread;
    std::swap(exceptions, next.exceptions);
    std::memcpy(next.locals, locals, thread_locals.size);
}

} // namespace

std::uint64_t run(void (*body)(), std::uint64_t seed, bool traces_switches)
{
    if (!initial_locals)
        find_thread_locals();
    choices = strategy(seed);
    run_seed = seed;
    is_tracing = traces_switches;
    steps = thread_count = 0;
    clock_time = 100s + instant(choices.below(100'000'000));

    start_thread(
        [](void* function) -> void* {
            (*static_cast<void (**)()>(function))();
            return nullptr;
        },
        static_cast<void*>(&body));
    while ((runnable | waiting) != 0) {
        if (runnable == 0)
            end_standstill();
        resume(choices.highest_of(runnable));
    }
    memory::forget_run();
    return steps;
}

int start_thread(void* (*body)(void*), void* argument)
{
    expect(thread_count < most_threads, "too many threads were started");
    const int id = thread_count++;
    thread& added = threads[id];
    added.has_ended = false;
    added.name[0] = '\0';
    std::memset(added.locals, 0, sizeof added.locals);
    std::memcpy(added.locals, initial_locals, initial_locals_size);
    memory::start_thread(id);
    const auto live = [&added, body, argument](fiber&& loop) {
        added.loop = std::move(loop);
        if (!has_failed)
            body(argument);
        added.has_ended = true;
        wake_all(&added);
        runnable &= ~(1U << current);
        return std::move(added.loop);
    };
    added.context = fiber(std::allocator_arg, own_stack{&added}, live);
    runnable |= 1U << id;
    return id;
}

void join_thread(int thread)
{
    while (!threads[thread].has_ended)
        wait(&threads[thread]);
    memory::join_thread(thread);
}

void name_thread(int thread, const char* name)
{
    std::snprintf(threads[thread].name, sizeof threads[thread].name, "%s", name);
}

void step()
{
    expect(++steps < most_steps, "it never ends: a livelock, or a wait that no time-out ends");
    if (choices.fires_time_out()) {
        // As if every thread that can run were held up until then.
        if (const thread_set timed = waiters(has_deadline))
            advance_clock(threads[choices.any_of(timed)].deadline, has_deadline);
    }
    if (steps % longest_turn == 0)
        choices.drop(current);
    choices.maybe_drop(current);
    if (choices.highest_of(runnable) != current)
        suspend("is preempted");
}

void yield()
{
    advance_clock(clock_time + 10us, may_time_out);
    choices.yield(current);
    step();
}

bool wait(const void* key, instant deadline, bool on_condition)
{
    thread& self = threads[current];
    const bool awaits_alarm = on_condition && std::string_view(self.name).starts_with("spillway.");
    self.key = key;
    self.deadline = deadline;
    self.is_napping = !awaits_alarm && deadline <= clock_time + longest_nap;
    runnable &= ~(1U << current);
    waiting |= 1U << current;
    suspend("waits");
    return self.was_woken;
}

void wake_one(const void* key)
{
    if (const thread_set found = waiters([key](const thread& waiter) { return waiter.key == key; }))
        end_waits(1U << choices.any_of(found), true);
}

void wake_all(const void* key)
{
    end_waits(waiters([key](const thread& waiter) { return waiter.key == key; }), true);
}

instant read_clock()
{
    advance_clock(clock_time + choices.tick(), may_time_out);
    return clock_time;
}

} // namespace races::scheduler

namespace races {

void fail(const char* reason)
{
    using namespace scheduler;
    const int failed = current;
    if (!std::exchange(has_failed, true) && report::is_detailed) {
        if (failed != no_thread)
            note_position("fails");
        for (int id = 0; id < thread_count; ++id) {
            if (id != failed && !threads[id].has_ended)
                resume(id);
        }
    }
    report::finish(reason, run_seed);
}

unsigned pick(unsigned count)
{
    return choices.below(count);
}

bool is_asleep(int handle)
{
    return (scheduler::waiting >> (handle - scheduler::first_handle) & 1) != 0;
}

void await_standstill()
{
    scheduler::wait(&scheduler::standstill);
}

time_passes::time_passes() noexcept
{
    ++scheduler::time_passers;
}

time_passes::~time_passes()
{
    --scheduler::time_passers;
}

} // namespace races
