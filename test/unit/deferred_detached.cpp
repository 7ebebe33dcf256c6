// SPDX-License-Identifier: BSL-1.0
// A `deferred` call sees only its handler, and not the token that it was launched with.

#include "support/pools.hpp"

#include <spillway/async.hpp>

#include <boost/asio/append.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/consign.hpp>
#include <boost/asio/deferred.hpp>

BOOST_AUTO_TEST_SUITE(deferred_detached)

namespace asio = boost::asio;

template <class Token>
std::size_t reports_with(Token token)
{
    support::error_log errors;
    spillway::pool cpu({.queue = spillway::unbounded(), .on_error = errors.handler()});
    cpu.async_submit([] { throw std::runtime_error("broken"); }, asio::deferred)(std::move(token));
    cpu.join();
    return errors.count("broken");
}

template <class Handler>
struct handling_wrapper
{
    void operator()(const std::exception_ptr&) { handler_(); }

    Handler handler_;
};

BOOST_AUTO_TEST_CASE(the_exception_is_reported_once_if_nobody_can_get_it)
{
    BOOST_TEST(reports_with(asio::consign(asio::detached, std::make_shared<int>())) == 1U);
    BOOST_TEST(reports_with(asio::consign(asio::append(asio::detached, 1), 2, 3)) == 1U);
    const asio::cancellation_slot slot;
    BOOST_TEST(reports_with(asio::consign(asio::bind_cancellation_slot(slot, asio::detached), 1)) ==
               1U);
    BOOST_TEST(reports_with(asio::bind_cancellation_slot(slot, asio::consign(asio::detached, 1))) ==
               1U);
}

BOOST_AUTO_TEST_CASE(it_is_not_reported_if_a_handler_gets_it)
{
    using detached_handler = asio::async_result<asio::detached_t, void()>::completion_handler_type;
    BOOST_TEST(reports_with(asio::consign([](const std::exception_ptr&) {}, 1)) == 0U);
    BOOST_TEST(reports_with(handling_wrapper<detached_handler>{asio::detached}) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
