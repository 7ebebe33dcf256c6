// SPDX-License-Identifier: BSL-1.0

#include "side_thread.hpp"

#include "platform/system.hpp"

#include <spillway/bound_executor.hpp>
#include <spillway/detail/completion.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

namespace spillway::detail {
namespace {

class side_thread : public boost::asio::execution_context::service
{
public:
    static inline boost::asio::execution_context::id id;

    explicit side_thread(boost::asio::execution_context& owner) : service(owner) {}
    ~side_thread() override { finish(); }

    /// The executor's context is only there to keep the loop alive.
    boost::asio::any_io_executor executor() const
    {
        return bound_executor(ownership_, loop_->get_executor());
    }

private:
    struct event_loop : boost::asio::io_context
    {
        void run_until_stopped()
        {
            platform::name_this_thread("spillway.side", "");
            const auto work = make_work_guard(*this);
            run();
            shutdown(); // a timer that fired later might find its awaiter's context gone
        }
    };

    void shutdown() override { finish(); }

    void finish()
    {
        if (!thread_.joinable())
            return;
        post(*loop_, [loop = loop_.get()] { loop->stop(); }); // after what is already queued
        join_unless_self(thread_);
    }

    std::shared_ptr<event_loop> loop_ = std::make_shared<event_loop>();
    spillway::context ownership_ = spillway::context().with(new_context_key(), loop_);
    std::thread thread_{[loop = loop_] { loop->run_until_stopped(); }};
};

} // namespace

boost::asio::any_io_executor side_executor(pool& target)
{
    boost::asio::execution_context& services = target;
    return boost::asio::use_service<side_thread>(services).executor();
}

} // namespace spillway::detail
