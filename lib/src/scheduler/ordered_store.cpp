// SPDX-License-Identifier: BSL-1.0

#include "scheduler/ordered_store.hpp"

#include <algorithm>
#include <new>

namespace spillway::detail {

static_assert(task_alignment <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);

void ordered_task::deleter::operator()(ordered_task* task) const noexcept
{
    task->~ordered_task();
    ::operator delete(task);
}

ordered_task_ptr ordered_task::make(const task_type& type)
{
    const std::size_t size =
        std::max(sizeof(ordered_task) + record::size_for(type, true), usual_size);
    ordered_task_ptr made(::new (::operator new(size)) ordered_task);
    made->has_usual_size = size == usual_size;
    return made;
}

ordered_store::~ordered_store()
{
    for (ordered_task_list* const list : {&stale_, &fresh_, &handlers_, &spare_})
        list->clear_and_dispose(ordered_task::deleter());
}

ordered_task& ordered_store::add(ordered_task_ptr offered, const task_type& type,
                                 wait_sample sample) noexcept
{
    ordered_task* added = offered.release();
    if (!added) {
        added = &spare_.front();
        spare_.pop_front();
        --spare_count_;
    }
    (::new (static_cast<void*>(added + 1)) record{.is_ordered = true})->prepare(type, sample);
    (type.kind == task_kind::handler ? handlers_ : fresh_).push_back(*added);
    return *added;
}

bool ordered_store::keep_as_spare(ordered_task& done) noexcept
{
    constexpr std::size_t most_spare = 1024;
    if (!done.has_usual_size || spare_count_ == most_spare)
        return false;
    spare_.push_front(done);
    ++spare_count_;
    return true;
}

ordered_task* ordered_store::oldest_own() noexcept
{
    ordered_task_list& oldest = stale_.empty() ? fresh_ : stale_;
    return oldest.empty() ? nullptr : &oldest.front();
}

ordered_task* ordered_store::next_stale(time_point time) noexcept
{
    if (fresh_.empty())
        return nullptr;
    ordered_task& oldest = fresh_.front();
    if (oldest.header().weight != 0 && oldest.header().queued_at() >= time)
        return nullptr;
    fresh_.pop_front();
    stale_.push_back(oldest);
    return &oldest;
}

} // namespace spillway::detail
