// SPDX-License-Identifier: BSL-1.0
#pragma once

// What the `async_*` members of `pool` need.

#include <spillway/detail/async_job.hpp>
#include <spillway/detail/drain_call.hpp>
#include <spillway/detail/initiation.hpp>
#include <spillway/detail/spawn_job.hpp>
#include <spillway/detail/token_traits.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/async_result.hpp>

#include <utility>

namespace spillway::detail {

template <reply Reply>
struct initiate_call : initiation
{
    template <class Handler, class Function>
    void operator()(Handler handler, const call_options& call, Function&& function,
                    bool detached) const
    {
        using base = async_job<Reply, task_result_t<Function>, Handler>;
        base::start(new function_job<base, std::decay_t<Function>>(std::forward<Function>(function),
                                                                   std::move(handler), detached),
                    take_site(), call);
    }
};

template <reply Reply, class Function, class Token>
auto async_call(pool& target, const call_options& call, Function&& function, Token&& token,
                std::source_location where)
{
    static_assert(task_function<Function>,
                  "a task takes nothing, or a std::stop_token; for a coroutine, use async_spawn");
    if constexpr (task_function<Function>) // or the message is followed by others
        return detail::initiate_job<Reply, task_result_t<Function>>(
            initiate_call<Reply>{{target, where}}, std::forward<Token>(token), call,
            std::forward<Function>(function));
}

struct initiate_spawn : initiation
{
    template <class Handler, class Coroutine>
    void operator()(Handler handler, const call_options& call, boost::asio::any_io_executor strand,
                    Coroutine coroutine, bool detached) const
    {
        using made = spawn_job<Coroutine, Handler>;
        call_site site = take_site();
        pool& target = *owner_of(site.target);
        site.coroutine_home = strand ? context_of(strand) : &target;
        made::start(
            new made(std::move(coroutine), std::move(strand), std::move(handler), target, detached),
            std::move(site), call);
    }
};

template <class Handler>
class permit_job : public async_job<reply::code_and_permit, void, Handler>
{
public:
    explicit permit_job(Handler&& handler)
        : permit_job::async_job(job::needs::permit, std::move(handler), false)
    {
    }

private:
    // It has no function: it ends as soon as it has the permit.
    void invoke(const std::stop_token&) override {}
    void destroy_function() noexcept override {}
};

struct initiate_acquire : initiation
{
    template <class Handler>
    void operator()(Handler handler) const
    {
        const call_options call(wait_for_room, expire_after(duration::max()));
        permit_job<Handler>::start(new permit_job<Handler>(std::move(handler)), take_site(), call);
    }
};

struct initiate_drain : initiation
{
    template <class Handler>
    void operator()(Handler handler, duration grace) const
    {
        drain_call<Handler>::start(std::move(handler), take_site(), grace);
    }
};

template <class Token>
struct async_calls
{
    template <class Function>
    static auto submit(pool& target, const call_options& call, Function&& function, Token&& token,
                       std::source_location where)
    {
        return detail::async_call<reply::exception_and_value>(
            target, call, std::forward<Function>(function), std::forward<Token>(token), where);
    }

    template <class Function>
    static auto offer(pool& target, const call_options& call, Function&& function, Token&& token,
                      std::source_location where)
    {
        return detail::async_call<reply::exception_and_result>(
            target, call, std::forward<Function>(function), std::forward<Token>(token), where);
    }

    template <class Coroutine>
    static auto spawn(pool& target, const call_options& call, boost::asio::any_io_executor strand,
                      Coroutine body, Token&& token, std::source_location where)
    {
        static_assert(coroutine<Coroutine>,
                      "async_spawn takes an asio::awaitable, or a function that returns one");
        if constexpr (coroutine<Coroutine>) // or the message is followed by others
            return detail::initiate_job<reply::exception_and_value, coroutine_result_t<Coroutine>>(
                initiate_spawn{{target, where}}, std::forward<Token>(token), call,
                std::move(strand), std::move(body));
    }

    static auto acquire_permit(pool& target, Token&& token, std::source_location where)
    {
        initiate_acquire acquire{{target, where}};
        acquire.prepare_for<Token>();
        return boost::asio::async_initiate<Token, void(boost::system::error_code, permit)>(
            std::move(acquire), token);
    }

    static auto drain(pool& target, duration grace, Token&& token)
    {
        return boost::asio::async_initiate<Token, void(drain_report)>(initiate_drain{{target}},
                                                                      token, grace);
    }
};

} // namespace spillway::detail
