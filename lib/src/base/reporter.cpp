// SPDX-License-Identifier: BSL-1.0

#include "base/reporter.hpp"

#include "base/thread_state.hpp"

#include <spillway/detail/job.hpp>
#include <spillway/detail/text.hpp>

#include <cstdio>

namespace spillway::detail {
namespace {

// Names and messages are the user's text, and must not forge a line or steer a terminal.
void write_error_line(const std::string& text)
{
    std::fputs(("spillway: " + printable(text) + '\n').c_str(), stderr);
}

// What a hook does about a task that was late, such as logging through a pool, must not be refused
// for that task's deadline, and so call the hook again.
template <class Hook, class Argument>
void call_without_deadline(const Hook& hook, const Argument& argument)
{
    std::optional<slot_scope> scope;
    if (time_left())
        scope.emplace(request_terms::key, current_terms_under({.drops_deadline = true}));
    hook(argument);
}

} // namespace

std::string reporter::describe() const
{
    return pool_label(options_.name);
}

void reporter::report(const std::exception_ptr& error) const noexcept
{
    try {
        std::string aside;
        try {
            if (options_.on_error) {
                call_without_deadline(options_.on_error, error);
                return;
            }
        } catch (...) {
            if (std::current_exception() != error)
                aside =
                    " (and the error handler threw: " + message_of(std::current_exception()) + ')';
        }
        const std::string prefix = describe() + ": ", message = message_of(error);
        write_error_line((message.starts_with(prefix) ? message : prefix + message) + aside);
    } catch (...) {
        std::fputs("spillway: out of memory while reporting an error\n", stderr);
    }
}

void reporter::report_in(const context& values, const std::exception_ptr& error) const noexcept
{
    call_in_context(values, [&] { report(error); });
}

void reporter::report_task_failure(task_frame& frame) const noexcept
{
    frame.ending = outcome::failed;
    const std::exception_ptr error = std::current_exception();
    const bool has_context = frame.escaped == error;
    const context values = std::move(frame.escaped_from);
    frame.forget_escape();
    if (has_context)
        report_in(values, error);
    else
        report(error);
}

void reporter::report_refusal(boost::system::error_code reason) const noexcept
{
    if (options_.on_refusal)
        guard([&] { call_without_deadline(options_.on_refusal, reason); });
}

void reporter::report_refusal(boost::system::error_code reason,
                              const context& values) const noexcept
{
    if (options_.on_refusal)
        call_in_context(values, [&] { report_refusal(reason); });
}

void reporter::report_refusal(boost::system::error_code reason, const job& refused) const noexcept
{
    if (options_.on_refusal)
        report_refusal(reason, refused.context_before_run());
}

template <class Describe>
void reporter::report_incident(incident::cause why, Describe message) const noexcept
{
    guard([&] { throw incident(why, message()); });
}

void reporter::report_could_not_refuse(const char* policy_name) const noexcept
{
    report_incident(incident::cause::could_not_refuse, [&] {
        return std::string("the pool is full, but its policy, ") + policy_name +
               ", cannot refuse a handler from post, dispatch or co_spawn, which is queued "
               "over the bound, or waits; for a refusal, use try_post, submit, async_submit, "
               "async_offer or async_spawn";
    });
}

void reporter::report_flooded_while_stopped() const noexcept
{
    report_incident(incident::cause::flooded_while_stopped, [] {
        return "the pool is stopped, but is being flooded with handlers, which it must keep "
               "until restart() or its destruction; stop their producers first";
    });
}

void reporter::report_start_failure(const std::exception_ptr& error) const noexcept
{
    report_incident(incident::cause::thread_not_started,
                    [&] { return "a thread could not be started: " + message_of(error); });
}

void reporter::report_abandoned(std::size_t tasks) const noexcept
{
    report_incident(incident::cause::tasks_abandoned, [&] {
        return std::to_string(tasks) + (tasks == 1 ? " queued task was" : " queued tasks were") +
               " abandoned at shutdown";
    });
}

} // namespace spillway::detail
