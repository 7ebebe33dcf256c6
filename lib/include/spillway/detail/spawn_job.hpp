// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/async_job.hpp>
#include <spillway/detail/awaitable_traits.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/scoped_binding.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace spillway::detail {

class cancel_channel;
class spawn_turn;

/// A job whose coroutine has been started. If the pool is destroyed under the coroutine, this
/// object's destructor tells the awaiter.
class SPILLWAY_DECL running_job
{
public:
    explicit running_job(job& started) noexcept : job_(&started) {}
    running_job(running_job&&) noexcept = default;
    ~running_job();

    job& get() const noexcept { return *job_; }
    void finish(std::exception_ptr error) noexcept;

private:
    friend coroutine_launcher;

    void end() noexcept;

    job_ptr job_;
    scoped_binding binding_;
    std::shared_ptr<std::atomic<bool>> holds_permit_; // in the context of all that descends from it
    std::shared_ptr<std::atomic<const key_line*>> own_key_;
};

/// Starts a coroutine on its executor, and carries cancellation to it from any thread.
class SPILLWAY_DECL coroutine_launcher
{
public:
    using spawn_function = void (*)(running_job, const boost::asio::any_io_executor&,
                                    boost::asio::cancellation_slot);

    coroutine_launcher(pool& target, boost::asio::any_io_executor strand, bool cancellable);

    /// Null unless there is a strand. Read it before the job is offered, which may end it.
    std::shared_ptr<spawn_turn> turn() const noexcept { return turn_; }

    /// From now on, later spawns on the strand wait for this one.
    static void note_offered(spawn_turn& turn) noexcept;

    /// Before the job is offered. The coroutine will then run on a strand.
    void allow_cancellation();

    void launch(running_job started, spawn_function spawn);
    void cancel(boost::asio::cancellation_type type);

    /// Gives up the turn, and lets go of the executors, which may be tracked.
    void finish() noexcept;

private:
    struct first_step;

    boost::asio::any_io_executor choose_executor(const job& owner, pool& origin) const;

    boost::asio::any_io_executor strand_;
    std::shared_ptr<spawn_turn> turn_;
    std::shared_ptr<cancel_channel> channel_;
};

/// A job that starts a coroutine, and ends when that does.
template <class Coroutine, class Handler>
class spawn_job
    : public async_job<reply::exception_and_value, coroutine_result_t<Coroutine>, Handler>
{
public:
    spawn_job(Coroutine&& coroutine, boost::asio::any_io_executor&& strand, Handler&& handler,
              pool& target, bool is_detached)
        : spawn_job::async_job(job::needs::worker_and_permit, std::move(handler), is_detached),
          coroutine_(std::move(coroutine)),
          launcher_(target, std::move(strand), this->cancellation_slot().is_connected())
    {
    }

    static void start(spawn_job* made, call_site site, const call_options& call)
    {
        const std::shared_ptr<spawn_turn> turn = made->launcher_.turn();
        spawn_job::async_job::start(made, std::move(site), call);
        if (turn)
            coroutine_launcher::note_offered(*turn);
    }

private:
    static void spawn(running_job started, const boost::asio::any_io_executor& executor,
                      boost::asio::cancellation_slot slot)
    {
        auto& self = static_cast<spawn_job&>(started.get());
        auto on_end = [started = std::move(started)](std::exception_ptr error,
                                                     auto... value) mutable {
            if (auto& ended = static_cast<spawn_job&>(started.get());
                !error && ended.claim_delivery())
                ended.value_.emplace(std::move(value)...);
            started.finish(std::move(error));
        };
        boost::asio::co_spawn(executor, std::move(*self.coroutine_),
                              boost::asio::bind_cancellation_slot(slot, std::move(on_end)));
    }

    void invoke(const std::stop_token&) override { launcher_.launch(running_job(*this), spawn); }

    void destroy_function() noexcept override
    {
        coroutine_.reset();
        launcher_.finish();
    }

    void expect_deadline() override { launcher_.allow_cancellation(); }
    void pass_on_cancellation(boost::asio::cancellation_type type) override
    {
        launcher_.cancel(type);
    }

    std::optional<Coroutine> coroutine_;
    coroutine_launcher launcher_;
};

} // namespace spillway::detail
