// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/error.hpp>
#include <spillway/options.hpp>

#include <cstddef>
#include <exception>
#include <optional>
#include <string>

namespace spillway::detail {

class job;
class task_frame;

/// Holds a pool's options, calls its hooks, and tells its error handler of what nobody else can
/// receive. Its members run the user's code, so no lock may be held.
class reporter
{
public:
    explicit reporter(options settings) noexcept : options_(std::move(settings)) {}

    /// `pool "name"`, for messages.
    std::string describe() const;

    void report(const std::exception_ptr& error) const noexcept;
    void report_in(const context& values, const std::exception_ptr& error) const noexcept;

    /// From the catch block of the task that ran in `frame`.
    void report_task_failure(task_frame& frame) const noexcept;

    void report_refusal(boost::system::error_code reason) const noexcept;
    void report_refusal(boost::system::error_code reason, const context& values) const noexcept;
    void report_refusal(boost::system::error_code reason, const job& refused) const noexcept;

    void report_could_not_refuse(const char* policy_name) const noexcept;
    void report_flooded_while_stopped() const noexcept;
    void report_start_failure(const std::exception_ptr& error) const noexcept;
    void report_abandoned(std::size_t tasks) const noexcept;

    /// Calls `function`, and reports what it throws.
    template <class Function>
    void guard(const Function& function) const noexcept
    {
        try {
            function();
        } catch (...) {
            report(std::current_exception());
        }
    }

    /// Calls `function` in `values`; or, having reported why that cannot be, without them.
    template <class Function>
    void call_in_context(const context& values, const Function& function) const noexcept
    {
        std::optional<context_scope> scope;
        guard([&] { scope.emplace(values); });
        function();
    }

    template <class Hook, class... Args>
    void call_hook(const Hook& hook, Args... args) const noexcept
    {
        if (hook)
            guard([&] { hook(args...); });
    }

protected:
    options options_;

private:
    template <class Describe>
    void report_incident(incident::cause why, Describe message) const noexcept;
};

} // namespace spillway::detail
