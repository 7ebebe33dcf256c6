// SPDX-License-Identifier: BSL-1.0

#include "context_storage.hpp"
#include "thread_trace.hpp"

#include <spillway/detail/refusal_outcome.hpp>
#include <spillway/detail/text.hpp>
#include <spillway/error.hpp>
#include <spillway/label.hpp>
#include <spillway/running_task.hpp>

#include <opentelemetry/trace/context.h>

#include <chrono>
#include <stdexcept>
#include <string>

namespace spillway {
namespace {

namespace trace = opentelemetry::trace;
using detail::span_ptr;
using detail::thread_trace;

const char* name_of(outcome ending) noexcept
{
    switch (ending) {
    case outcome::completed: return "completed";
    case outcome::failed: return "failed";
    case outcome::rejected: return "rejected";
    case outcome::dropped: return "dropped";
    case outcome::expired: return "expired";
    case outcome::cancelled: return "cancelled";
    case outcome::spilled: return "spilled";
    case outcome::abandoned: return "abandoned";
    }
    return "";
}

/// Ends a task's span, even if the user's hook throws.
class span_ending
{
public:
    span_ending(span_ptr span, outcome ending, const std::string& why = {}) : span_(std::move(span))
    {
        if (!span_)
            return;
        span_->SetAttribute("spillway.outcome", name_of(ending));
        if (ending != outcome::completed && ending != outcome::cancelled)
            span_->SetStatus(trace::StatusCode::kError, why.empty() ? name_of(ending) : why);
    }
    span_ending(const span_ending&) = delete;
    span_ending& operator=(const span_ending&) = delete;

    ~span_ending()
    {
        if (span_)
            span_->End();
    }

private:
    span_ptr span_;
};

/// A pool's hooks. Each runs in its task's context, so the thread forgets what it sets.
class task_tracer
{
public:
    task_tracer(const options& settings, opentelemetry::nostd::shared_ptr<trace::Tracer> tracer)
        : tracer_(std::move(tracer)),
          pool_(settings.name),
          before_(settings.before_task),
          after_(settings.after_task),
          on_refusal_(settings.on_refusal)
    {
    }

    // A coroutine's steps are handlers, and their spans would displace the one that it carries.
    void before_task() const
    {
        if (is_in_trace()) {
            if (const auto task = current_task(); task && !task->is_handler) {
                const span_ptr span = activate_span(task->label);
                span->SetAttribute("spillway.queue_wait",
                                   std::chrono::duration<double>(task->queue_wait).count());
                thread_trace::own().task_span = span;
            }
        }
        if (before_)
            before_();
    }

    void after_task(outcome ending) const
    {
        const span_ending span(std::exchange(thread_trace::own().task_span, {}), ending);
        if (after_)
            after_(ending);
    }

    // It may be called in its producer's own context, which must not keep the span.
    void on_refusal(boost::system::error_code reason) const
    {
        const auto call_own = [&] {
            if (on_refusal_)
                on_refusal_(reason);
        };
        if (!is_in_trace())
            return call_own();
        const span_ptr refused = start_span(current_label());
        const outcome ending = detail::outcome_of(static_cast<errc>(reason.value()));
        const span_ending span(refused, ending, reason.message());
        with_span(refused, call_own);
    }

private:
    // Otherwise the task's span would be a root, and join whichever requests the task starts.
    static bool is_in_trace() noexcept
    {
        return trace::GetSpan(thread_trace::own().current().values)->GetContext().IsValid();
    }

    span_ptr start_span(std::string_view label) const
    {
        const std::string text = detail::printable(label); // exporters need valid UTF-8
        return tracer_->StartSpan(text.empty() ? pool_ : text,
                                  {{"spillway.pool", pool_}, {"spillway.label", text}});
    }

    span_ptr activate_span(std::string_view label) const
    {
        span_ptr span = start_span(label);
        thread_trace& thread = thread_trace::own();
        thread.inherited = detail::with_active(thread.current(), span);
        return span;
    }

    opentelemetry::nostd::shared_ptr<trace::Tracer> tracer_;
    std::string pool_;
    std::function<void()> before_;
    std::function<void(outcome)> after_;
    std::function<void(boost::system::error_code)> on_refusal_;
};

} // namespace

options traced(options settings, opentelemetry::nostd::shared_ptr<trace::Tracer> tracer)
{
    detail::require_context_storage();
    if (!tracer)
        throw std::invalid_argument("spillway: traced() needs a tracer");
    const auto hooks = std::make_shared<const task_tracer>(settings, std::move(tracer));
    settings.before_task = std::bind_front(&task_tracer::before_task, hooks);
    settings.after_task = std::bind_front(&task_tracer::after_task, hooks);
    settings.on_refusal = std::bind_front(&task_tracer::on_refusal, hooks);
    return settings;
}

} // namespace spillway
