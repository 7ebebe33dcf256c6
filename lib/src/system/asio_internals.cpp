// SPDX-License-Identifier: BSL-1.0

#include "system/asio_internals.hpp"

#include <boost/asio/detail/scheduler_thread_info.hpp>

namespace spillway::detail {

long read_shared_work(const asio_scheduler& scheduler) noexcept;
const long& find_deferred_work(asio_scheduler& scheduler) noexcept;

template <auto Count, class CallStack, class ThreadInfo>
struct work_count_access
{
    friend long read_shared_work(const asio_scheduler& scheduler) noexcept
    {
        return scheduler.*Count;
    }

    friend const long& find_deferred_work(asio_scheduler& scheduler) noexcept
    {
        return static_cast<ThreadInfo*>(CallStack::contains(&scheduler))->private_outstanding_work;
    }
};

// An explicit instantiation may name private members. If Asio renames one, this fails to compile.
template struct work_count_access<&asio_scheduler::outstanding_work_,
                                  asio_scheduler::thread_call_stack, asio_scheduler::thread_info>;

asio_work_counts::asio_work_counts(boost::asio::io_context& io)
    : scheduler_(&boost::asio::use_service<asio_scheduler>(io))
{
}

long asio_work_counts::shared() const noexcept
{
    return read_shared_work(*scheduler_);
}

const long& asio_work_counts::deferred_here() const noexcept
{
    return find_deferred_work(*scheduler_);
}

} // namespace spillway::detail
