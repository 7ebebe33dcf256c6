// SPDX-License-Identifier: BSL-1.0

// Asio tells nobody when a coroutine suspends, nor which one it resumes, so a `Scope` cannot follow
// its coroutine. What can be known is where the `Scope` lies, and so whether it could be suspended.

#include "context_storage.hpp"

#include "thread_trace.hpp"

#include <spillway/detail/call_stack.hpp>

#include <opentelemetry/context/runtime_context.h>

#include <atomic>
#include <cstdio>
#include <stdexcept>

namespace spillway {
namespace detail {
namespace {

namespace otel = opentelemetry;

constinit std::atomic<bool> is_storage_installed{false};

/// Owns an attachment, which threads only observe.
class attachment_token final : public otel::context::Token
{
public:
    attachment_token(const otel::context::Context& values, thread_trace& thread)
        : Token(values),
          outer_(thread.current()),
          attached_(std::make_shared<trace_state>(trace_state{values, values, outer_.section}))
    {
        thread.attach(attached_);
    }

    ~attachment_token() override { detach(); }

    bool detach() noexcept
    {
        const auto ended = std::exchange(attached_, nullptr);
        if (!ended)
            return false;
        // Its owner may have gone on in a handler that inherited it, and has now left its scope.
        thread_trace& thread = thread_trace::own();
        if (thread.inherited.values == ended->values &&
            thread.inherited.section == ended->section && !thread.has_attached(ended))
            thread.inherited = outer_;
        return true;
    }

private:
    trace_state outer_;
    std::shared_ptr<const trace_state> attached_;
};

void report_ignored_scope() noexcept
{
    static constinit std::atomic_flag has_reported;
    if (!has_reported.test_and_set()) {
        std::fputs("spillway: an OpenTelemetry Scope in a coroutine or in the heap was ignored, "
                   "since other requests could see it; use spillway::with_span\n",
                   stderr);
    }
}

class context_storage final : public otel::context::RuntimeContextStorage
{
public:
    otel::context::Context GetCurrent() noexcept override
    {
        return thread_trace::own().current().values;
    }

    otel::nostd::unique_ptr<otel::context::Token>
    Attach(const otel::context::Context& values) noexcept override
    {
        // Keep to one `return` of this variable: it is then built in place, inside the `Scope`.
        otel::nostd::unique_ptr<otel::context::Token> token;
        thread_trace& thread = thread_trace::own();
        if (is_local_to_thread(&token) || thread.confines_attachments()) {
            // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): as OpenTelemetry's own does
            token.reset(new attachment_token(values, thread));
        } else {
            report_ignored_scope();
            token = CreateToken(values);
        }
        return token;
    }

    // `~Token` calls this too, when the derived part has gone.
    bool Detach(otel::context::Token& token) noexcept override
    {
        auto* const own = dynamic_cast<attachment_token*>(&token);
        return own && own->detach();
    }
};

} // namespace

void require_context_storage()
{
    if (!is_storage_installed.load(std::memory_order_relaxed))
        throw std::logic_error("spillway: call install_opentelemetry() first");
}

trace_state begin_section(const span_ptr& span)
{
    return with_active(begin_section(thread_trace::own().current().base), span);
}

trace_state begin_section(const otel::context::Context& values)
{
    require_context_storage();
    return {values, values, new_context_key()};
}

} // namespace detail

void install_opentelemetry()
{
    // Never destroyed, as tasks may outlive main.
    [[maybe_unused]] static const propagator* const carrier = [] {
        opentelemetry::context::RuntimeContext::SetRuntimeContextStorage(
            std::shared_ptr<opentelemetry::context::RuntimeContextStorage>(
                std::make_shared<detail::context_storage>()));
        return new propagator(detail::trace_propagation());
    }();
    detail::is_storage_installed.store(true, std::memory_order_relaxed);
}

} // namespace spillway
