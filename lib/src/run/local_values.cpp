// SPDX-License-Identifier: BSL-1.0

#include "run/local_values.hpp"

#include "base/thread_state.hpp"

#include <algorithm>

namespace spillway::detail {
namespace {

bool is_outer_task(std::uint64_t borrower) noexcept
{
    const task_frame* frame = this_thread.top->outer;
    while (frame && frame->borrower != borrower)
        frame = frame->outer;
    return frame != nullptr;
}

} // namespace

void* local_values::borrow(const std::shared_ptr<const local_factory>& source)
{
    std::uint64_t& borrower = this_thread.top->borrower;
    if (borrower == 0)
        borrower = ++last_borrower_;
    // The outer tasks stand still, so this finds the same value each time that one task asks.
    for (entry& known : entries_) {
        const bool matches =
            !known.source.owner_before(source) && !source.owner_before(known.source);
        if (matches && !is_outer_task(known.borrower)) {
            known.borrower = borrower;
            return known.value.get();
        }
    }
    auto made = (*source)(); // it may add other values
    entries_.push_back({source, std::move(made), borrower});
    return entries_.back().value.get();
}

// Newest first, and one at a time, as a value's destructor may use the others.
template <class Predicate>
void local_values::drop_if(Predicate unwanted) noexcept
{
    for (;;) {
        const auto found = std::find_if(entries_.rbegin(), entries_.rend(), unwanted);
        if (found == entries_.rend())
            return;
        const auto value = std::move(found->value);
        entries_.erase(std::prev(found.base()));
    }
}

void local_values::drop_orphans() noexcept
{
    drop_if([](const entry& known) { return known.source.expired(); });
}

void local_values::clear() noexcept
{
    drop_if([](const entry&) { return true; });
}

} // namespace spillway::detail
