// SPDX-License-Identifier: BSL-1.0

// Only unwinding tells which stack the caller is on, and that is slow. But a stack is one block
// that overlaps no other, so each answer holds for a range of addresses, as long as a scope lives.

#include "context/fiber_scopes.hpp"

#include "base/platform/system.hpp"

#include <boost/config.hpp>

#include <pthread.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>

namespace spillway::detail {
namespace {

struct fiber_table
{
    std::mutex mutex;
    std::map<std::uintptr_t, scoped_fiber> by_root;
};

fiber_table& scoped_fibers()
{
    static auto& table = *new fiber_table; // threads may outlive main
    return table;
}

// Held across a fork, as the child's thread may be on a fiber, and needs the map whole.
[[maybe_unused]] const int fiber_table_survives_fork =
    pthread_atfork([] { scoped_fibers().mutex.lock(); }, [] { scoped_fibers().mutex.unlock(); },
                   [] { scoped_fibers().mutex.unlock(); });

// Whatever gives a stack to this thread orders that stack's own changes before this thread's reads.
constinit std::atomic<std::uint64_t> fiber_table_version{1};

/// Addresses that are all on one scoped fiber, or all on none.
struct stack_range
{
    std::uintptr_t lowest = 0;
    std::uintptr_t highest = 0;
    scoped_fiber* fiber = nullptr;
    std::uint64_t version = 0;
};

thread_local constinit stack_range last_stack_range;

void note_table_change(const fiber_table& table) noexcept
{
    fibers_in_scopes.store(table.by_root.size(), std::memory_order_relaxed);
    fiber_table_version.store(fiber_table_version.load(std::memory_order_relaxed) + 1,
                              std::memory_order_relaxed);
}

// Stacks grow downwards, so `address` can belong only to the fiber with the next root above it.
std::optional<stack_range> known_range_around(std::uintptr_t address) noexcept
{
    auto& [mutex, by_root] = scoped_fibers();
    const std::lock_guard lock(mutex);
    const std::uint64_t version = fiber_table_version.load(std::memory_order_relaxed);
    const auto above = by_root.lower_bound(address);
    if (above == by_root.end())
        return stack_range{address, UINTPTR_MAX, nullptr, version};
    scoped_fiber& fiber = above->second;
    if (address >= fiber.lowest_own)
        return stack_range{fiber.lowest_own, fiber.root, &fiber, version};
    if (address <= fiber.highest_foreign)
        return stack_range{address, fiber.highest_foreign, nullptr, version};
    return std::nullopt;
}

// Call with the table locked.
scoped_fiber* learn_from(const platform::stack_extent& own, fiber_table& table) noexcept
{
    const auto above = table.by_root.lower_bound(own.root);
    if (above == table.by_root.end())
        return nullptr;
    scoped_fiber& fiber = above->second;
    if (fiber.root == own.root) {
        fiber.lowest_own = std::min(fiber.lowest_own, own.lowest);
        return &fiber;
    }
    if (own.entry_code == fiber.entry_code) // or else the unwinder may have given up midway
        fiber.highest_foreign = std::max(fiber.highest_foreign, own.root);
    return nullptr;
}

scoped_fiber* find_by_unwinding() noexcept
{
    const std::optional<platform::stack_extent> own = platform::current_fiber();
    if (!own)
        return nullptr;
    fiber_table& table = scoped_fibers();
    const std::lock_guard lock(table.mutex);
    return learn_from(*own, table);
}

// Not inlined, so that the thread's address is not remembered across a fiber's move.
BOOST_NOINLINE std::optional<scoped_fiber*> find_without_unwinding() noexcept
{
    // Not a variable's address, which a sanitizer may have moved off the stack.
    const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    stack_range& last = last_stack_range;
    if (last.version != fiber_table_version.load(std::memory_order_relaxed) || here < last.lowest ||
        here > last.highest) {
        const std::optional<stack_range> found = known_range_around(here);
        if (!found)
            return std::nullopt;
        last = *found;
    }
    return last.fiber;
}

} // namespace

scoped_fiber* find_scoped_fiber() noexcept
{
    if (!platform::may_be_on_fiber())
        return nullptr;
    const std::optional<scoped_fiber*> known = find_without_unwinding();
    return known ? *known : find_by_unwinding();
}

scoped_fiber* find_or_add_scoped_fiber()
{
    if (scoped_fiber* const known = find_without_unwinding().value_or(nullptr))
        return known;
    const std::optional<platform::stack_extent> own = platform::current_fiber();
    if (!own)
        return nullptr;
    fiber_table& table = scoped_fibers();
    const std::lock_guard lock(table.mutex);
    if (scoped_fiber* const found = learn_from(*own, table))
        return found;
    scoped_fiber& added = table.by_root[own->root];
    added = {.root = own->root, .entry_code = own->entry_code, .lowest_own = own->lowest};
    note_table_change(table);
    return &added;
}

void remove_scoped_fiber(const scoped_fiber& fiber) noexcept
{
    fiber_table& table = scoped_fibers();
    const std::lock_guard lock(table.mutex);
    table.by_root.erase(table.by_root.find(fiber.root));
    note_table_change(table);
}

} // namespace spillway::detail
