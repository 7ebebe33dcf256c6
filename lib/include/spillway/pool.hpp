// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/call_options.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/detail/core_ptr.hpp>
#include <spillway/detail/link_check.hpp>
#include <spillway/detail/posted.hpp>
#include <spillway/drain_report.hpp>
#include <spillway/error.hpp>
#include <spillway/executor.hpp>
#include <spillway/options.hpp>
#include <spillway/permit.hpp>
#include <spillway/running_task.hpp>
#include <spillway/stats.hpp>
#include <spillway/task.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/version.hpp>

#include <concepts>
#include <cstddef>
#include <string>
#include <vector>

namespace spillway {

namespace detail {

/// Which constructor made a pool.
struct pool_form
{
    bool is_held = false;
    bool is_drop_in = false;
    bool is_manual = false;
};

/// Defined in `future.hpp` and in `async.hpp`, which take longer to compile. The parameter only
/// puts off their use.
template <class>
struct submission;
template <class>
struct async_calls;

template <class T>
concept is_defined = requires { sizeof(T); };

template <class Dependent>
constexpr bool has_async_calls() noexcept
{
    static_assert(is_defined<async_calls<Dependent>>,
                  "for a pool's async_ calls, include <spillway/async.hpp>");
    return is_defined<async_calls<Dependent>>;
}

template <class T>
concept not_a_task =
    !std::convertible_to<T, call_options> && !task_function<T> && !coroutine_as_task<T>;
} // namespace detail

/// A bounded, elastic thread pool that is also an `io_context`, which its workers run.
///
/// Thread safety: every member but the destructor may be called from any thread at any time.
/// The calls that wait for the pool throw `std::logic_error` from one of its own tasks.
/// `submit` needs `<spillway/future.hpp>`, and the `async_*` calls `<spillway/async.hpp>`.
class SPILLWAY_DECL pool : public boost::asio::io_context
{
public:
    template <class Allocator>
    using basic_executor_type = basic_executor<Allocator>;
    using executor_type = basic_executor<>;
    using default_token = boost::asio::default_completion_token_t<executor_type>;

    /// @throws std::invalid_argument naming the field and the value, for options that make no
    /// sense.
    explicit pool(options settings);

    /// Runs nothing until `run()`.
    pool(options settings, held_t);

    /// For tests: it has no threads, and its time moves only by `advance`.
    pool(options settings, manual_t);

    /// In place of `asio::thread_pool`: fixed in size and unbounded. As there, the default size is
    /// twice the number of CPUs, and a pool of no threads is for `attach()`.
    /// @throws What starting a thread throws.
    pool();
    template <std::integral Count>
    explicit pool(Count threads)
        : pool(drop_in(static_cast<std::size_t>(threads)), detail::pool_form{.is_drop_in = true})
    {
        require_threads();
    }

    /// In place of an `io_context` and that many threads: runs nothing until `run()`.
    template <std::integral Count>
    pool(Count threads, held_t)
        : pool(drop_in(static_cast<std::size_t>(threads)),
               detail::pool_form{.is_held = true, .is_drop_in = true})
    {
    }

#if BOOST_VERSION >= 108700
    /// @name With Asio's configuration
    /// As the constructors above. `config` is a source such as `asio::config_from_env`, and need
    /// not outlive the call.
    /// @throws std::invalid_argument naming the key, if it switches off one of Asio's locks or
    /// gives a concurrency hint of 1. Even a pool of one worker has other threads that use Asio.
    ///@{
    pool(options settings, const service_maker& config);
    pool(options settings, held_t, const service_maker& config);
    explicit pool(const service_maker& config);

    template <std::integral Count>
    pool(Count threads, const service_maker& config)
        : pool(drop_in(static_cast<std::size_t>(threads)), detail::pool_form{.is_drop_in = true},
               config)
    {
        require_threads();
    }

    template <std::integral Count>
    pool(Count threads, held_t, const service_maker& config)
        : pool(drop_in(static_cast<std::size_t>(threads)),
               detail::pool_form{.is_held = true, .is_drop_in = true}, config)
    {
    }
    ///@}
#endif

    /// Lets queued tasks run for up to `options::shutdown_grace`, but does not wait for sockets or
    /// timers. Then as `cancel()`; joins the workers, and reports the tasks that it destroys.
    /// Terminates the program if called from one of the pool's own tasks.
    ~pool();

    executor_type get_executor() noexcept { return {*this, 0, {}}; }
    executor_type executor() noexcept { return get_executor(); }

    /// `asio::post` and `asio::dispatch`. They hide `io_context`'s members, which would skip the
    /// bound.
    template <class Token>
    auto post(Token&& token)
    {
        return boost::asio::post(get_executor(), std::forward<Token>(token));
    }
    template <class Token>
    auto dispatch(Token&& token)
    {
        return boost::asio::dispatch(get_executor(), std::forward<Token>(token));
    }

    /// @name Giving it work
    /// These calls capture the context, and are new work from whichever thread they come. Those
    /// that somebody waits for inherit its deadline: all but `try_post` and a `detached` call.
    /// `where` names a task that has no `label`.
    ///@{

    /// Never waits and never runs the task here. Returns false, with `function` untouched, if the
    /// pool is closed, or is full and its policy finds the task no other place.
    template <task_function Function>
    [[nodiscard]] bool try_post(Function&& function,
                                std::source_location where = std::source_location::current())
    {
        return post_in(detail::background_context(), nullptr, std::forward<Function>(function),
                       where);
    }

    /// As above. The task has a deadline only if `call` brings one, and is refused if that has
    /// passed.
    template <task_function Function>
    [[nodiscard]] bool try_post(const call_options& call, Function&& function,
                                std::source_location where = std::source_location::current())
    {
        return post_in(detail::background_context(call, *this), &call,
                       std::forward<Function>(function), where);
    }

    /// Offers a task that was handed back. It keeps its context and does not meet the policy.
    [[nodiscard]] bool try_post(task&& handed_back);

    /// Returns a `future` for the function's result.
    /// @throws refused with `errc::full` or `errc::closed`.
    template <task_function Function>
    auto submit(const call_options& call, Function&& function,
                std::source_location where = std::source_location::current())
    {
        static_assert(detail::is_defined<detail::submission<Function>>,
                      "for submit, include <spillway/future.hpp>");
        if constexpr (detail::is_defined<detail::submission<Function>>)
            return detail::submission<Function>::start(*this, call,
                                                       std::forward<Function>(function), where);
    }

    template <task_function Function>
    auto submit(Function&& function, std::source_location where = std::source_location::current())
    {
        return submit({}, std::forward<Function>(function), where);
    }

    /// Runs `function` on the pool. Never waits for room, and never runs it inside this call.
    ///
    /// Completion signature: `void(std::exception_ptr, T)`, or `void(std::exception_ptr)`. A
    /// refusal is a `refused` exception. The handler runs on its own executor. One that has none
    /// runs on a worker, but hears of a refusal or a shutdown on another thread, without delay.
    ///
    /// Cancellation: any type removes a queued task, which completes with `operation_aborted`.
    /// `terminal` signals a running task's `std::stop_token` on another thread, as a deadline does;
    /// completion waits for it to return, unless the call has `leave_running`.
    template <class Function, class Token = default_token>
    auto async_submit(const call_options& call, Function&& function, Token&& token = {},
                      std::source_location where = std::source_location::current())
    {
        if constexpr (detail::has_async_calls<Token>())
            return detail::async_calls<Token>::submit(*this, call, std::forward<Function>(function),
                                                      std::forward<Token>(token), where);
    }

    template <task_function Function, class Token = default_token>
    auto async_submit(Function&& function, Token&& token = {},
                      std::source_location where = std::source_location::current())
    {
        return async_submit({}, std::forward<Function>(function), std::forward<Token>(token),
                            where);
    }

    /// As `async_submit`, but a refusal or a cancellation is a value, and costs no throw.
    ///
    /// Completion signature: `void(std::exception_ptr, boost::system::result<T>)`. The exception
    /// is always the task's own.
    template <class Function, class Token = default_token>
    auto async_offer(const call_options& call, Function&& function, Token&& token = {},
                     std::source_location where = std::source_location::current())
    {
        if constexpr (detail::has_async_calls<Token>())
            return detail::async_calls<Token>::offer(*this, call, std::forward<Function>(function),
                                                     std::forward<Token>(token), where);
    }

    template <task_function Function, class Token = default_token>
    auto async_offer(Function&& function, Token&& token = {},
                     std::source_location where = std::source_location::current())
    {
        return async_offer({}, std::forward<Function>(function), std::forward<Token>(token), where);
    }

    /// These say briefly what is wrong with something that is not a task.
    template <detail::not_a_task Function>
    void try_post(Function&&) = delete; // a task takes nothing, or a std::stop_token
    template <detail::not_a_task Function>
    void submit(Function&&) = delete; // a task takes nothing, or a std::stop_token
    template <detail::not_a_task Function, class Token>
    void async_submit(Function&&, Token&&) = delete; // a task takes nothing, or a std::stop_token
    template <detail::not_a_task Function, class Token>
    void async_offer(Function&&,
                     Token&&) = delete; // a task takes nothing, or a std::stop_token

    /// As a task, a coroutine would be made and never run.
    template <detail::coroutine_as_task Function>
    void try_post(Function&&) = delete; // for a coroutine, use async_spawn
    template <detail::coroutine_as_task Function>
    void try_post(const call_options&, Function&&) = delete; // for a coroutine, use async_spawn
    template <detail::coroutine_as_task Function>
    void submit(Function&&) = delete; // for a coroutine, use async_spawn
    template <detail::coroutine_as_task Function>
    void submit(const call_options&, Function&&) = delete; // for a coroutine, use async_spawn
    template <detail::coroutine_as_task Function, class... Token>
    void async_submit(Function&&, Token&&...) = delete; // for a coroutine, use async_spawn
    template <detail::coroutine_as_task Function, class... Token>
    void async_offer(Function&&, Token&&...) = delete; // for a coroutine, use async_spawn

    /// Runs an `asio::awaitable<T>`, or a function that returns one, on the pool or on `strand`.
    /// It is admitted once, and holds a permit until it ends. With no permit free, the policies
    /// that wait suspend the caller, unless it descends from a coroutine spawned here; the other
    /// policies refuse with `errc::full`.
    ///
    /// Completion signature: as for `async_submit`. Cancellation: as for `asio::co_spawn`.
    template <class Coroutine, class Token = default_token>
    auto async_spawn(const call_options& call, boost::asio::any_io_executor strand,
                     Coroutine coroutine, Token&& token = {},
                     std::source_location where = std::source_location::current())
    {
        if constexpr (detail::has_async_calls<Token>())
            return detail::async_calls<Token>::spawn(*this, call, std::move(strand),
                                                     std::move(coroutine),
                                                     std::forward<Token>(token), where);
    }

    template <class Coroutine, class Token = default_token>
    auto async_spawn(boost::asio::any_io_executor strand, Coroutine coroutine, Token&& token = {},
                     std::source_location where = std::source_location::current())
    {
        return async_spawn({}, std::move(strand), std::move(coroutine), std::forward<Token>(token),
                           where);
    }

    template <class Coroutine, class Token = default_token>
        requires(!std::convertible_to<Coroutine, boost::asio::any_io_executor>)
    auto async_spawn(const call_options& call, Coroutine coroutine, Token&& token = {},
                     std::source_location where = std::source_location::current())
    {
        return async_spawn(call, {}, std::move(coroutine), std::forward<Token>(token), where);
    }

    template <class Coroutine, class Token = default_token>
        requires(!std::convertible_to<Coroutine, boost::asio::any_io_executor> &&
                 !std::convertible_to<Coroutine, call_options>)
    auto async_spawn(Coroutine coroutine, Token&& token = {},
                     std::source_location where = std::source_location::current())
    {
        return async_spawn(call_options(), std::move(coroutine), std::forward<Token>(token), where);
    }

    /// Returns a permit, or an empty one if none is free or the pool is closed.
    [[nodiscard]] permit try_acquire_permit();

    /// Waits for a permit, in order and whatever the policy.
    ///
    /// Completion signature: `void(boost::system::error_code, permit)`, with `errc::closed`,
    /// `errc::full` past `options::max_waiting`, `errc::deadline_exceeded`, or `operation_aborted`.
    /// Cancellation: any type.
    template <class Token = default_token>
    auto async_acquire_permit(Token&& token = {},
                              std::source_location where = std::source_location::current())
    {
        if constexpr (detail::has_async_calls<Token>())
            return detail::async_calls<Token>::acquire_permit(*this, std::forward<Token>(token),
                                                              where);
    }

    ///@}
    /// @name Running and stopping
    ///@{

    /// Starts the core threads that are missing.
    void prestart();

    /// Releases a held pool and waits as `join` does; it lends no thread. Returns the number of
    /// tasks and handlers that ran meanwhile.
    /// @throws On `pool(threads, held)`, what a handler or the start of a thread throws. The pool
    /// is then held again with nothing running, and the next call throws any further exception.
    count_type run();

    /// Makes the calling thread a worker until the pool stops. `join` does so too, on a pool that
    /// can have no thread.
    /// @throws std::logic_error if it is called from a task of any pool.
    void attach();

    /// From now on the pool's own calls refuse with `errc::closed`, and so do those that wait for
    /// room. Admitted work, and what comes through the executor, still runs.
    void close();

    /// Waits until queued and tracked work and all I/O are done, or the pool is stopped, and the
    /// workers have left. The pool is then stopped.
    void join();
    void wait() { join(); }

    /// `join` with a limit. Returns false, and leaves the pool as it is, if the limit passes.
    bool join_for(saturating_duration limit) { return join_until(detail::deadline_after(limit)); }

    /// Waits until no task is queued or running, or the pool is stopped. The pool stays open.
    void wait_idle();

    /// Closes the pool; workers leave after their current task. Queued futures and awaiters get
    /// `operation_aborted`, and other tasks stay queued for `restart()` or `cancel()`.
    void stop();

    /// `stop()`, and asks running tasks to stop. Returns the `try_post` tasks that did not run,
    /// in the order of their admission and without their keys.
    std::vector<task> cancel();

    /// `close()`, `join_for(grace)`, and then `cancel()`.
    drain_report drain(saturating_duration grace)
    {
        return drain_until(detail::deadline_after(grace));
    }

    /// `drain` for code that must not block, such as a signal's handler on one of the workers.
    ///
    /// Completion signature: `void(drain_report)`. A handler that has no executor runs on a thread
    /// started for the drain. One with an executor of this pool is itself tracked work, so the
    /// drain waits only for tasks and permits, and the pool stops when that handler gets its turn.
    /// Cancellation: none.
    template <class Token = default_token>
    auto async_drain(saturating_duration grace, Token&& token = {})
    {
        if constexpr (detail::has_async_calls<Token>())
            return detail::async_calls<Token>::drain(*this, grace, std::forward<Token>(token));
    }

    /// Whether the pool has been stopped, or has run out of work while joined.
    bool stopped() const noexcept;

    /// Reopens a stopped pool, after its workers have left. A held pool is held again.
    /// @throws std::logic_error if its coroutines were unwound with their awaiter's context.
    void restart();

    /// The workers run the `io_context`. Through an `io_context&`, these run handlers on their
    /// caller.
    void run_one() = delete;
    void run_for() = delete;
    void run_until() = delete;
    void run_one_for() = delete;
    void run_one_until() = delete;
    void poll() = delete;
    void poll_one() = delete;

    ///@}
    /// @name Driving a manual pool
    /// Its queue holds as many tasks as its capacity, or `max_threads` if it is synchronous. The
    /// calls that wait for the whole pool, such as `join` and the destructor, run its tasks too.
    /// On the thread that made or runs it, any other wait with a limit times out at once, and one
    /// that could never end throws `std::logic_error`. So do these three on any other pool.
    ///@{

    /// Runs the I/O handlers that are ready, until one task has run. Returns whether one has.
    bool step();

    /// Steps until nothing is ready. Returns the number of tasks that ran.
    std::size_t run_until_idle();

    /// Moves the clock that all manual pools share. It drives expiry, deadlines, `time_left`,
    /// schedules and retries, but not Asio's timers. It runs no task, and a task may call it.
    /// @throws std::invalid_argument if `span` is negative, or takes the clock past 100 years.
    void advance(saturating_duration span);
    ///@}

    /// @name Seeing and changing it
    ///@{

    const std::string& name() const noexcept;

    pool_stats stats() const;

    /// Every task and I/O handler that is running now, oldest first. None is stopped for it.
    std::vector<running_task> running() const;

    /// Holds the queue: no task starts on any thread, while those that run, and I/O, go on. Calls
    /// are admitted up to the bound; past it, a caller that would run its task waits. A bound in
    /// time and adaptive growth stand still, but deadlines and limits on time in the queue apply.
    /// A coroutine that runs on this pool is resumed only by I/O, and a task that waits for
    /// another keeps its worker.
    ///
    /// It does nothing to a closed pool, and to close, join, run, drain or destroy one resumes it.
    void pause();
    void resume();

    /// The options in force, with the thread counts filled in.
    options settings() const;

    /// Changes the limits all at once. Growth applies to the backlog now; shrinking interrupts
    /// nothing and drops nothing. A new `max_queue_time` is for the calls that come after it.
    /// @throws std::invalid_argument as the constructor does, and then nothing changes.
    void reconfigure(const reconfiguration& change);

    ///@}

private:
    friend detail::core;

    pool(options settings, detail::pool_form form);
#if BOOST_VERSION >= 108700
    pool(options settings, detail::pool_form form, const service_maker& config);
#endif

    void set_up(options settings, detail::pool_form form);
    static options drop_in(std::size_t threads);
    void require_threads();

    template <class Function>
    bool post_in(context&& values, const call_options* call, Function&& function,
                 std::source_location where)
    {
        return detail::with_source<detail::posted<std::decay_t<Function>>,
                                   detail::task_kind::posted>(
            std::allocator<void>(),
            [&](const detail::task_source& source) {
                return try_post_source(source, values, call, where);
            },
            std::move(values), where, std::forward<Function>(function));
    }

    /// `values` lasts until `source` is built.
    bool try_post_source(const detail::task_source& source, const context& values,
                         const call_options* call, std::source_location where);
    bool join_until(detail::time_point deadline);
    drain_report drain_until(detail::time_point deadline);

    alignas(detail::all_executor_flags + 1) detail::core_ptr core_;
};

} // namespace spillway
