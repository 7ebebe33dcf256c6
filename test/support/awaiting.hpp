// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "support/endings.hpp"
#include "support/pools.hpp"

#include <spillway/async.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <functional>
#include <string>

namespace support {

/// Words that any thread may add to, in order.
class transcript
{
public:
    /// A completion handler, with no executor, that adds the name of the operation's ending.
    struct listener
    {
        void operator()(const std::exception_ptr& error) const { to->add(name_of(error)); }
        void operator()(const std::exception_ptr& error, boost::system::result<void> result) const
        {
            to->add(error ? name_of(error) : name_of(result.error()));
        }

        transcript* to;
    };

    listener handler() { return {this}; }

    auto handler(boost::asio::cancellation_signal& signal)
    {
        return boost::asio::bind_cancellation_slot(signal.slot(), handler());
    }

    /// A task that adds `word`.
    std::function<void()> task(const std::string& word)
    {
        return [this, word] { add(word); };
    }

    void add(const std::string& word)
    {
        const std::lock_guard lock(mutex_);
        text_ += (words_++ > 0 ? " " : "") + word;
        changed_.notify_all();
    }

    /// The text, once it has that many words.
    std::string await(std::size_t words = 0)
    {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, patience, [&] { return words_ >= words; });
        return text_;
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t words_ = 0;
    std::string text_;
};

/// Runs a coroutine on this thread, where it may use Boost.Test.
inline void run_here(const std::function<boost::asio::awaitable<void>()>& coroutine)
{
    boost::asio::io_context io;
    std::string ending = "unfinished";
    boost::asio::co_spawn(io, coroutine(),
                          [&](const std::exception_ptr& error) { ending = name_of(error); });
    io.run();
    BOOST_TEST(ending == "ok");
}

inline boost::asio::awaitable<void> sleep_for(spillway::duration time)
{
    boost::asio::steady_timer timer(co_await boost::asio::this_coro::executor, time);
    co_await timer.async_wait(boost::asio::use_awaitable);
}

/// Blocks until `stop` is signalled.
inline void wait_for_stop(const std::stop_token& stop)
{
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, stop, [] { return false; });
}

/// Blocks the worker of a pool of one thread at `held`.
inline void occupy(spillway::pool& target, const gate& held)
{
    BOOST_REQUIRE(target.try_post(held.task()));
    BOOST_REQUIRE(held.await(1));
}

} // namespace support
