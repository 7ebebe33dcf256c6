// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/initiation.hpp>
#include <spillway/detail/listener.hpp>

#include <atomic>
#include <exception>
#include <optional>
#include <utility>

namespace spillway::detail {

/// Gives any completion token to an *operation*, which ends by itself and takes no place in a pool.
///
/// | It has | Which |
/// |---|---|
/// | `start(listener&)` | makes sure that the listener will hear, perhaps at once |
/// | `cancel(listener&, cancellation_type)` | may be called from any thread, and must not block |
/// | `take()` | gives the result, if the listener has heard of no error |
template <class Operation, class Handler, class T = decltype(std::declval<Operation&>().take())>
class operation_job final : public async_job<reply::exception_and_value, T, Handler>,
                            private listener
{
public:
    operation_job(Operation&& operation, Handler&& handler, bool is_detached)
        : operation_job::async_job(job::needs::nothing, std::move(handler), is_detached),
          operation_(std::move(operation))
    {
    }

private:
    void begin(core& target, const call_options&) override
    {
        this->start_unqueued(target);
        self_ = this;
        users_.store(2);
        try {
            operation_->start(*this);
        } catch (...) {
            users_.store(0);
            operation_.reset();
            self_ = nullptr;
            throw;
        }
        leave();
    }

    void on_end(std::exception_ptr error) noexcept override
    {
        this->exception_ = std::move(error);
        leave();
    }

    void pass_on_cancellation(boost::asio::cancellation_type type) override
    {
        unsigned seen = users_.load();
        while (seen > 0 && !users_.compare_exchange_weak(seen, seen + 1)) {
        }
        if (seen == 0)
            return;
        operation_->cancel(*this, type);
        leave();
    }

    // The handler may destroy what the operation refers to, so it waits for the last that uses
    // that.
    void leave() noexcept
    {
        if (users_.fetch_sub(1) != 1)
            return;
        try {
            if constexpr (std::is_void_v<T>) {
                if (!this->exception_)
                    operation_->take();
            } else if (!this->exception_) {
                this->value_.emplace(operation_->take());
            }
        } catch (...) {
            this->exception_ = std::current_exception();
        }
        job::finish(std::move(self_));
    }

    void invoke(const std::stop_token&) override {}
    void destroy_function() noexcept override { operation_.reset(); }

    std::optional<Operation> operation_;
    std::atomic<unsigned> users_{0};
    job_ptr self_;
};

struct initiate_operation : initiation
{
    template <class Handler, class Operation>
    void operator()(Handler handler, Operation operation, bool detached) const
    {
        using made = operation_job<Operation, Handler>;
        made::start(new made(std::move(operation), std::move(handler), detached), take_site(), {});
    }
};

/// Completion signature: `void(std::exception_ptr, T)`, or `void(std::exception_ptr)`.
template <class Operation, class Token>
auto async_operation(core& target, Operation operation, Token&& token)
{
    return detail::initiate_job<reply::exception_and_value, decltype(operation.take())>(
        initiate_operation{{target}}, std::forward<Token>(token), std::move(operation));
}

} // namespace spillway::detail
