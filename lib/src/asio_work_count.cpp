// SPDX-License-Identifier: BSL-1.0

#include "asio_work_count.hpp"

#include <boost/asio/io_context.hpp>

#include <type_traits>

namespace spillway::detail {

const void* find_work_count(boost::asio::io_context& io);
long read_work_count(const void* scheduler) noexcept;

template <class Scheduler, auto Count>
struct work_count_access
{
    friend const void* find_work_count(boost::asio::io_context& io)
    {
        return &boost::asio::use_service<Scheduler>(io);
    }

    friend long read_work_count(const void* scheduler) noexcept
    {
        return static_cast<const Scheduler*>(scheduler)->*Count;
    }
};

// An explicit instantiation may name private members. If Asio renames one, this fails to compile.
template struct work_count_access<
    std::remove_reference_t<decltype(boost::asio::io_context::impl_)>,
    &std::remove_reference_t<decltype(boost::asio::io_context::impl_)>::outstanding_work_>;

asio_work_count::asio_work_count(boost::asio::io_context& io) : scheduler_(find_work_count(io)) {}

long asio_work_count::read() const noexcept
{
    return read_work_count(scheduler_);
}

} // namespace spillway::detail
