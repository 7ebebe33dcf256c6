// SPDX-License-Identifier: BSL-1.0

#include "base/access.hpp"
#include "base/settings.hpp"
#include "calls/cancel_channel.hpp"
#include "calls/late_error.hpp"
#include "context/request_terms.hpp"

#include <spillway/bind_context.hpp>
#include <spillway/detail/scoped_binding.hpp>
#include <spillway/with.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>

namespace spillway::detail {

namespace {

using boost::asio::any_io_executor;
using boost::asio::awaitable;

awaitable<void> cancel_at(time_point limit, std::shared_ptr<cancel_channel> channel,
                          any_io_executor strand, awaitable<void> body)
{
    channel->open(boost::asio::prefer(strand, boost::asio::execution::outstanding_work.tracked),
                  limit);
    co_await std::move(body);
}

} // namespace

/// An operation that spawns the body. Unlike `use_awaitable`, awaiting it makes no coroutine frame.
struct scoped_spawn
{
    template <boost::asio::completion_token_for<void(std::exception_ptr)> Token>
    auto operator()(Token&& token)
    {
        return boost::asio::async_initiate<Token, void(std::exception_ptr)>(
            [this](auto awaiter) { this->start(std::move(awaiter)); }, token);
    }

    // The body's end resumes its awaiter inline, which would see the body's context unless another
    // is set. A scoped binding sets one, and alone knows whether the outer context has ended since.
    template <class Handler>
    void start(Handler awaiter)
    {
        namespace asio = boost::asio;
        auto handler = asio::bind_cancellation_slot(slot, std::move(awaiter));
        if (scoped_binding::made(awaiters))
            asio::co_spawn(executor, std::move(body), std::move(handler));
        else
            asio::co_spawn(executor, std::move(body),
                           spillway::bind_context(std::move(outer), std::move(handler)));
    }

    const any_io_executor& executor;
    awaitable<void>& body;
    const any_io_executor& awaiters;
    context& outer;
    boost::asio::cancellation_slot slot;
};

awaitable<void> await_changed(slot_setting change, awaitable<void> body)
{
    context outer = context::current();
    const any_io_executor own = co_await boost::asio::this_coro::executor;
    const auto cancellation = co_await boost::asio::this_coro::cancellation_state;
    scoped_binding binding;
    const auto executor = binding.bind(with_value(outer, change.key, std::move(change.value)), own);
    co_await scoped_spawn{executor, body, own, outer, cancellation.slot()};
}

awaitable<void> await_changed(request_options change, awaitable<void> body)
{
    namespace asio = boost::asio;
    context outer = context::current();
    context inner = for_body(change, outer);
    const time_point limit = change.deadline ? terms_in(inner).deadline : never;
    const time_point dropped = change.drops_deadline ? terms_in(outer).deadline : never;
    if (has_passed(limit))
        throw refused(errc::deadline_exceeded);

    const any_io_executor own = co_await asio::this_coro::executor;
    const auto cancellation = co_await asio::this_coro::cancellation_state;
    asio::cancellation_slot slot = cancellation.slot();
    any_io_executor home = own;
    std::shared_ptr<cancel_channel> closer;
    if (limit != never || dropped != never) {
        // Asio's cancellation is not thread-safe, so the timer and the body share a strand.
        home = serialised(own);
        const auto channel = std::make_shared<cancel_channel>();
        if (slot.is_connected()) {
            slot.assign([channel, dropped](asio::cancellation_type type) {
                if (!has_passed(dropped))
                    channel->send(type);
            });
        }
        closer.reset(channel.get(), [channel](cancel_channel* open) { open->close(); });
        slot = channel->slot();
        body = cancel_at(limit, channel, home, std::move(body));
    }

    scoped_binding binding;
    const auto executor = binding.bind(std::move(inner), home, scoped_binding::admission_of(own));
    try {
        co_await scoped_spawn{executor, body, own, outer, slot};
    } catch (...) {
        if (!has_passed(limit))
            throw;
        std::rethrow_exception(as_late_error(std::current_exception()));
    }
}

request_options options_for_request(const call_options& given)
{
    const auto reject_option = [](const char* name) {
        throw_invalid("with", name, "belongs to one call, and not to a request");
    };
    if (given.when_full())
        reject_option(given.when_full()->name());
    if (given.max_queue_time())
        reject_option("expire_after");
    if (given.leaves_running())
        reject_option("leave_running");
    if (access::key(given))
        reject_option("in_order");
    request_options fixed = access::request(given);
    if (fixed.deadline)
        access::fix(*fixed.deadline, pool_clock::of_this_thread());
    return fixed;
}

} // namespace spillway::detail
