// SPDX-License-Identifier: BSL-1.0

#include <spillway/bound_executor.hpp>
#include <spillway/detail/completion.hpp>
#include <spillway/pool.hpp>
#include <spillway/strand.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

namespace spillway::detail {
namespace {

/// The executor inside `erased` if it is one of `Executors`, and otherwise an empty one.
template <class... Executors>
boost::asio::any_io_executor recover(const boost::asio::any_completion_executor& erased)
{
    boost::asio::any_io_executor found;
    const auto try_type = [&]<class Executor>(std::type_identity<Executor>) {
        if (erased.target_type() == typeid(Executor))
            found = *erased.target<Executor>();
    };
    (try_type(std::type_identity<Executors>()), ...);
    return found;
}

} // namespace

completer<boost::asio::any_completion_executor>
make_erased_completer(const boost::asio::any_completion_executor& erased, handover how)
{
    namespace asio = boost::asio;
    using asio::any_io_executor, asio::strand, asio::execution::outstanding_work;
    using of_io = asio::io_context::executor_type;
    using of_pool = pool::executor_type;
    using of_threads = asio::thread_pool::executor_type;

    // Tracking is part of the type of Asio's executors.
    any_io_executor known =
        recover<of_io, of_pool, of_threads, any_io_executor, strand<of_io>, strand<of_pool>,
                strand<of_threads>, strand<any_io_executor>, spillway::strand,
                bound_executor<of_pool>, bound_executor<spillway::strand>,
                bound_executor<any_io_executor>>(asio::prefer(erased, outstanding_work.untracked));
    if (!known)
        return {asio::prefer(erased, outstanding_work.tracked), nullptr, false};
    if (how == handover::post)
        known = asio::require(known, asio::execution::blocking.never);
    return {asio::prefer(known, outstanding_work.tracked), context_of(known), true};
}

} // namespace spillway::detail
