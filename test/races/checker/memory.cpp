// SPDX-License-Identifier: BSL-1.0

#include "memory.hpp"

#include "../races.hpp"
#include "report.hpp"
#include "scheduler.hpp"
#include "strategy.hpp"

#include <cstring>

// Nothing here allocates, or calls a template that instrumented code may also instantiate.

namespace races::memory {
namespace {

using scheduler::current;
using scheduler::most_threads;

struct vector_clock
{
    std::uint32_t of[most_threads];

    void join(const vector_clock& other) noexcept
    {
        for (int i = 0; i < most_threads; ++i)
            of[i] = of[i] > other.of[i] ? of[i] : other.of[i];
    }
};

struct thread_view
{
    vector_clock now;
    vector_clock at_release_fence;
    vector_clock for_acquire_fence;
};

struct stored_value
{
    std::uint64_t value;
    vector_clock released;
    vector_clock first_seen; // by each thread, on its own clock; 0 if it has not

    bool is_known_at(const vector_clock& time) const noexcept
    {
        for (int i = 0; i < most_threads; ++i) {
            if (first_seen.of[i] != 0 && first_seen.of[i] <= time.of[i])
                return true;
        }
        return false;
    }
};

/// The last values of an atomic.
struct history
{
    static constexpr unsigned depth = 4;

    stored_value& before_latest(unsigned age) noexcept { return ring[(stores - age) % depth]; }

    unsigned stores;
    stored_value ring[depth];
};

struct past_access
{
    const void* return_address;
    std::uint32_t time;
    std::uint8_t thread;
    std::uint8_t bytes; // a mask
    bool writes;
    bool is_atomic;
};

/// What is known of eight aligned bytes.
struct cell
{
    static constexpr unsigned most_accesses = 6;

    std::uintptr_t number;
    std::uint32_t run;
    std::uint8_t count;
    bool has_histories;
    const void* freed_by;
    std::uint16_t history_at[8]; // 0 if no atomic starts at that byte
    past_access accesses[most_accesses];
};

thread_view views[most_threads];
vector_clock fence_order;

constexpr std::size_t cell_count = 1 << 16;
cell cells[cell_count];
std::size_t cells_used;
std::uint32_t run_number = 1;

history histories[1 << 13];
std::size_t histories_used;

void* quarantine[1 << 14];
std::size_t quarantined;

bool acquires(std::memory_order order)
{
    return order != std::memory_order_relaxed && order != std::memory_order_release;
}

bool releases(std::memory_order order)
{
    return order >= std::memory_order_release;
}

cell& cell_at(std::uintptr_t address)
{
    // Neighbours stay together, eight at a time.
    const std::uintptr_t number = address / 8;
    for (std::size_t slot = (number / 8 * 0x9e3779b97f4a7c15 >> 40) * 8 + number % 8;; slot += 8) {
        cell& found = cells[slot % cell_count];
        if (found.run != run_number) {
            expect(++cells_used < cell_count / 2, "the scenario uses too much memory");
            std::memset(&found, 0, offsetof(cell, accesses));
            found.number = number;
            found.run = run_number;
        }
        if (found.number == number)
            return found;
    }
}

[[noreturn]] void fail_after(const char* reason, const char* earlier, const void* return_address)
{
    report::note_place(earlier, return_address);
    fail(reason);
}

void record(cell& target, const past_access& made)
{
    if (target.freed_by)
        fail_after("memory is used after it was freed", "freed at", target.freed_by);
    const vector_clock& now = views[current].now;
    unsigned kept = 0;
    for (unsigned i = 0; i < target.count; ++i) {
        const past_access& old = target.accesses[i];
        const bool is_ordered = old.time <= now.of[old.thread];
        if (!is_ordered && (old.bytes & made.bytes) && (old.writes || made.writes) &&
            !(old.is_atomic && made.is_atomic))
            fail_after("a data race", old.writes ? "races with a write" : "races with a read",
                       old.return_address);
        const bool is_superseded = is_ordered && !(old.bytes & ~made.bytes) &&
                                   made.writes >= old.writes && made.is_atomic <= old.is_atomic;
        if (!is_superseded)
            target.accesses[kept++] = old;
    }
    if (kept == cell::most_accesses)
        std::memmove(target.accesses, target.accesses + 1, --kept * sizeof(past_access));
    target.accesses[kept] = made;
    target.count = kept + 1;

    if (target.has_histories && made.writes && !made.is_atomic) { // a new object is being built
        for (unsigned byte = 0; byte < 8; ++byte)
            target.history_at[byte] *= ~made.bytes >> byte & 1;
    }
}

void touch(operand where, bool writes, bool is_atomic)
{
    if (current == scheduler::no_thread ||
        scheduler::thread_locals.contains(const_cast<const void*>(where.address)))
        return;
    auto address = reinterpret_cast<std::uintptr_t>(where.address);
    for (const std::uintptr_t end = address + where.size; address < end;) {
        const std::uintptr_t stop = (address | 7) < end ? (address | 7) + 1 : end;
        record(cell_at(address),
               {where.return_address, views[current].now.of[current],
                static_cast<std::uint8_t>(current),
                static_cast<std::uint8_t>(((1U << (stop - address)) - 1) << address % 8), writes,
                is_atomic});
        address = stop;
    }
}

history& history_of(operand where, bool writes)
{
    touch(where, writes, true);
    const auto address = reinterpret_cast<std::uintptr_t>(where.address);
    cell& holder = cell_at(address);
    std::uint16_t& index = holder.history_at[address % 8];
    // Code that is not instrumented may have changed the value.
    if (index == 0 || histories[index].before_latest(0).value != peek(where)) {
        expect(++histories_used < std::size(histories), "the scenario uses too many atomics");
        index = histories_used;
        holder.has_histories = true;
        histories[index].stores = 0;
        histories[index].ring[0] = {peek(where), {}, {}};
    }
    return histories[index];
}

std::uint64_t observe(stored_value& seen, std::memory_order order)
{
    thread_view& self = views[current];
    if (seen.first_seen.of[current] == 0)
        seen.first_seen.of[current] = self.now.of[current];
    (acquires(order) ? self.now : self.for_acquire_fence).join(seen.released);
    return seen.value;
}

void append(operand where, std::uint64_t value, std::memory_order order, bool continues_sequence)
{
    if (current == scheduler::no_thread)
        return poke(where, value);
    history& past = history_of(where, true);
    thread_view& self = views[current];
    poke(where, value);
    stored_value added{peek(where), releases(order) ? self.now : self.at_release_fence, {}};
    if (continues_sequence)
        added.released.join(past.before_latest(0).released);
    added.first_seen.of[current] = self.now.of[current]++;
    ++past.stores;
    past.before_latest(0) = added;
}

} // namespace

void read(operand where)
{
    touch(where, false, false);
}

void write(operand where)
{
    touch(where, true, false);
}

void deallocate(operand block, bool is_instrumented)
{
    if (is_instrumented)
        write(block);
    const auto start = reinterpret_cast<std::uintptr_t>(block.address);
    for (std::size_t offset = 0; offset < block.size; offset += 8)
        cell_at(start + offset).freed_by = block.return_address;
    expect(quarantined < std::size(quarantine), "the scenario frees too many blocks");
    quarantine[quarantined++] = const_cast<void*>(block.address);
}

std::uint64_t load(operand where, std::memory_order order)
{
    if (current == scheduler::no_thread)
        return peek(where);
    history& past = history_of(where, false);
    unsigned age = 0;
    while (order != std::memory_order_seq_cst && age < past.stores && age + 1 < history::depth &&
           !past.before_latest(age).is_known_at(views[current].now) && choices.reads_stale())
        ++age;
    return observe(past.before_latest(age), order);
}

void store(operand where, std::uint64_t value, std::memory_order order)
{
    append(where, value, order, false);
}

std::uint64_t latest(operand where, std::memory_order order)
{
    if (current == scheduler::no_thread)
        return peek(where);
    return observe(history_of(where, false).before_latest(0), order);
}

void modify(operand where, std::uint64_t value, std::memory_order order)
{
    append(where, value, order, true);
}

void fence(std::memory_order order)
{
    if (current == scheduler::no_thread)
        return;
    thread_view& self = views[current];
    if (acquires(order))
        self.now.join(self.for_acquire_fence);
    if (order == std::memory_order_seq_cst) {
        self.now.join(fence_order);
        fence_order = self.now;
    }
    if (releases(order))
        self.at_release_fence = self.now;
    ++self.now.of[current];
}

void start_thread(int thread)
{
    views[thread] = {};
    if (current != scheduler::no_thread) {
        views[thread].now = views[current].now;
        ++views[current].now.of[current];
    }
    views[thread].now.of[thread] = 1;
}

void join_thread(int thread)
{
    views[current].now.join(views[thread].now);
}

void forget_run()
{
    ++run_number;
    cells_used = histories_used = 0;
    fence_order = {};
    while (quarantined > 0)
        __libc_free(quarantine[--quarantined]);
}

} // namespace races::memory
