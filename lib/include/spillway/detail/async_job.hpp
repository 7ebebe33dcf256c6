// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/completion.hpp>
#include <spillway/detail/job.hpp>
#include <spillway/pool.hpp>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/system/result.hpp>

#include <memory>
#include <optional>
#include <utility>

namespace spillway::detail {

/// Which arguments a handler gets.
enum class reply {
    exception_and_value,
    exception_and_result,
    code_and_permit,
};

template <reply Reply, class T>
struct signature_of
{
    using type = void(std::exception_ptr, T);
};
template <>
struct signature_of<reply::exception_and_value, void>
{
    using type = void(std::exception_ptr);
};
template <class T>
struct signature_of<reply::exception_and_result, T>
{
    using type = void(std::exception_ptr, boost::system::result<T>);
};
template <>
struct signature_of<reply::code_and_permit, void>
{
    using type = void(boost::system::error_code, permit);
};

/// A job that ends by calling a completion handler.
template <reply Reply, class T, class Handler>
class async_job : public job
{
public:
    using handler_allocator = boost::asio::associated_allocator_t<Handler>;

    /// `is_detached` says that the handler ignores exceptions.
    async_job(needs what, Handler&& handler, pool& target, bool is_detached)
        : job(what),
          executor_(completion_executor(handler, target.get_executor())),
          handler_(std::move(handler)),
          is_detached_(is_detached)
    {
    }

    auto cancellation_slot() const noexcept
    {
        return boost::asio::get_associated_cancellation_slot(*handler_);
    }

protected:
    void deliver(job_ptr self) noexcept override
    {
        if (is_detached_ && exception_)
            report(exception_);
        context_ = {};
        // The handler leaves the job now: it may own the cancellation signal that refers to it.
        auto executor = std::move(*executor_);
        executor_.reset();
        const core_ptr reporter(&origin());
        try {
            executor.execute(completion{take_handler(), std::move(self)});
        } catch (...) {
            report_to(*reporter, std::current_exception());
        }
    }

    std::optional<value_or_none<T>> value_;

private:
    struct completion
    {
        Handler handler;
        job_ptr owner;

        void operator()()
        {
            auto& self = static_cast<async_job&>(*owner);
            if constexpr (Reply == reply::code_and_permit) {
                call(self.refusal_, std::move(self.permit_));
            } else if constexpr (Reply == reply::exception_and_result) {
                call(std::move(self.exception_), self.take_result());
            } else if constexpr (std::is_void_v<T>) {
                call(self.take_failure());
            } else {
                call(self.take_failure(), self.take_value());
            }
        }

        template <class... Args>
        void call(Args... args)
        {
            // A handler's own allocator must have its memory back before the call. Otherwise the
            // slot is left alone, because `a || b` may be emitting on another thread.
            if constexpr (!std::is_same_v<handler_allocator, std::allocator<void>>)
                boost::asio::get_associated_cancellation_slot(handler).clear();
            owner.reset();
            std::move(handler)(std::move(args)...);
        }
    };

    Handler take_handler()
    {
        Handler handler = std::move(*handler_);
        handler_.reset();
        return handler;
    }

    value_or_none<T> take_value()
    {
        value_or_none<T> value = value_ ? std::move(*value_) : value_or_none<T>();
        value_.reset();
        return value;
    }

    boost::system::result<T> take_result()
    {
        using boost::system::in_place_error, boost::system::in_place_value;
        if (!value_) {
            return {in_place_error,
                    refusal_ ? refusal_
                             : make_error_code(boost::system::errc::state_not_recoverable)};
        }
        if constexpr (std::is_void_v<T>)
            return {};
        else
            return {in_place_value, std::move(*value_)};
    }

    std::optional<completion_executor_t<Handler, pool::executor_type>> executor_;
    std::optional<Handler> handler_;
    bool is_detached_;
};

/// Gives `Job` its memory from the handler's allocator.
template <class Job>
class allocated final : public Job
{
    using traits = typename std::allocator_traits<
        typename Job::handler_allocator>::template rebind_traits<allocated>;

public:
    /// Makes the job, connects it to the handler's cancellation slot, and offers it to `target`.
    template <class Handler, class... Args>
    static void start(pool& target, const call_options& call, const Handler& handler,
                      Args&&... args)
    {
        typename traits::allocator_type allocator(boost::asio::get_associated_allocator(handler));
        allocated* memory = traits::allocate(allocator, 1);
        try {
            ::new (static_cast<void*>(memory)) allocated(allocator, std::forward<Args>(args)...);
        } catch (...) {
            traits::deallocate(allocator, memory, 1);
            throw;
        }
        job_ptr self(memory, false);
        if (auto slot = memory->cancellation_slot(); slot.is_connected())
            slot.assign(
                [self](boost::asio::cancellation_type type) { job_ptr(self)->cancel(type); });
        job::start(std::move(self), target, route::async, call);
    }

private:
    template <class... Args>
    explicit allocated(const typename traits::allocator_type& allocator, Args&&... args)
        : Job(std::forward<Args>(args)...), allocator_(allocator)
    {
    }

    void destroy() noexcept override
    {
        auto allocator = allocator_;
        this->~allocated();
        traits::deallocate(allocator, this, 1);
    }

    [[no_unique_address]] typename traits::allocator_type allocator_;
};

} // namespace spillway::detail
