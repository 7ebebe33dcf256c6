// SPDX-License-Identifier: BSL-1.0

#include "caches.hpp"

#include "cores.hpp"
#include "costs.hpp"
#include "heap.hpp"
#include "hot_spots.hpp"
#include "test/races/checker/memory.hpp"
#include "test/races/checker/scheduler.hpp"
#include "test/races/races.hpp"

namespace races::memory {
namespace {

using scheduler::current;
namespace cost = shared_lines::cost;

constexpr std::size_t line_size = 64;

struct line
{
    std::uintptr_t number;
    std::uint64_t holders; // a bit for each core
};
static_assert(scheduler::most_threads <= 64);

constexpr std::size_t line_count = 1 << 20;
line lines[line_count];
std::size_t lines_used;

line& line_at(std::uintptr_t number)
{
    for (std::size_t slot = number * 0x9e3779b97f4a7c15 >> 40;; ++slot) {
        line& found = lines[slot % line_count];
        if (found.number == 0) {
            expect(++lines_used < line_count / 2, "the workload uses too much memory");
            found.number = number;
        }
        if (found.number == number)
            return found;
    }
}

void touch(operand where, bool writes, scheduler::instant time = cost::access)
{
    if (current == scheduler::no_thread)
        return;
    shared_lines::spend(time);
    // What has no caller is the race checker's own bookkeeping.
    if (!where.return_address ||
        scheduler::thread_locals.contains(const_cast<const void*>(where.address)))
        return;
    const std::uint64_t self = std::uint64_t{1} << current;
    const auto start = reinterpret_cast<std::uintptr_t>(where.address);
    for (auto number = start / line_size; number * line_size < start + where.size; ++number) {
        std::uint64_t& holders = line_at(number).holders;
        const bool misses = (holders & ~self) != 0 && (writes || (holders & self) == 0);
        holders = writes ? self : holders | self;
        if (misses)
            shared_lines::spend(cost::miss);
        if (misses && writes && shared_lines::is_counting) {
            ++shared_lines::shared_writes;
            shared_lines::note_hot_spot(where.return_address);
        }
    }
}

// The hooks step before an atomic access, but not before a plain one.
void step_and_touch(operand where, bool writes)
{
    if (current != scheduler::no_thread)
        scheduler::step();
    touch(where, writes);
}

} // namespace

void read(operand where)
{
    step_and_touch(where, false);
}

void write(operand where)
{
    step_and_touch(where, true);
}

void deallocate(operand block, bool)
{
    touch({block.address, sizeof(void*), block.return_address}, true); // the free list's link
    shared_lines::free_block(const_cast<void*>(block.address));
}

std::uint64_t load(operand where, std::memory_order)
{
    touch(where, false);
    return peek(where);
}

void store(operand where, std::uint64_t value, std::memory_order)
{
    touch(where, true);
    poke(where, value);
}

// A compare-exchange takes the line even if it fails.
std::uint64_t latest(operand where, std::memory_order)
{
    touch(where, true);
    return peek(where);
}

void modify(operand where, std::uint64_t value, std::memory_order)
{
    touch(where, true, cost::read_modify_write);
    poke(where, value);
}

void fence(std::memory_order) {}

} // namespace races::memory
