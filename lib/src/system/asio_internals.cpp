// SPDX-License-Identifier: BSL-1.0

#include "system/asio_internals.hpp"

#include <type_traits>

namespace spillway::detail {

void* find_asio_scheduler(boost::asio::io_context& io);
long read_shared_work(const void* scheduler) noexcept;
const long& find_deferred_work(void* scheduler) noexcept;

template <class Scheduler, auto Count, class CallStack, class ThreadInfo>
struct work_count_access
{
    friend void* find_asio_scheduler(boost::asio::io_context& io)
    {
        return &boost::asio::use_service<Scheduler>(io);
    }

    friend long read_shared_work(const void* scheduler) noexcept
    {
        return static_cast<const Scheduler*>(scheduler)->*Count;
    }

    friend const long& find_deferred_work(void* scheduler) noexcept
    {
        return static_cast<ThreadInfo*>(CallStack::contains(static_cast<Scheduler*>(scheduler)))
            ->private_outstanding_work;
    }
};

// An explicit instantiation may name private members. If Asio renames one, this fails to compile.
#define SPILLWAY_ASIO_SCHEDULER std::remove_reference_t<decltype(boost::asio::io_context::impl_)>
template struct work_count_access<
    SPILLWAY_ASIO_SCHEDULER, &SPILLWAY_ASIO_SCHEDULER::outstanding_work_,
    SPILLWAY_ASIO_SCHEDULER::thread_call_stack, SPILLWAY_ASIO_SCHEDULER::thread_info>;
#undef SPILLWAY_ASIO_SCHEDULER

asio_work_counts::asio_work_counts(boost::asio::io_context& io)
    : scheduler_(find_asio_scheduler(io))
{
}

long asio_work_counts::shared() const noexcept
{
    return read_shared_work(scheduler_);
}

const long& asio_work_counts::deferred_here() const noexcept
{
    return find_deferred_work(scheduler_);
}

} // namespace spillway::detail
