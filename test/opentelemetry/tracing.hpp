// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "support/awaiting.hpp"

#include <spillway/opentelemetry.hpp>
#include <spillway/spillway.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <opentelemetry/baggage/baggage_context.h>
#include <opentelemetry/exporters/memory/in_memory_span_exporter_factory.h>
#include <opentelemetry/sdk/trace/simple_processor_factory.h>
#include <opentelemetry/sdk/trace/tracer_provider_factory.h>
#include <opentelemetry/trace/context.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace support {

namespace asio = boost::asio;
namespace otel = opentelemetry;
using otel::context::RuntimeContext;
using otel::trace::Scope;
using span_ptr = otel::nostd::shared_ptr<otel::trace::Span>;

inline asio::awaitable<void> suspend()
{
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
}

inline otel::context::Context with_user(const std::string& name)
{
    auto values = RuntimeContext::GetCurrent();
    return otel::baggage::SetBaggage(values, otel::baggage::Baggage().Set("user", name));
}

inline std::string current_user()
{
    std::string name = "nobody";
    otel::baggage::GetBaggage(RuntimeContext::GetCurrent())->GetValue("user", name);
    return name;
}

/// A tracer whose spans are kept in memory.
class tracing
{
    using span_data = otel::sdk::trace::SpanData;

public:
    tracing()
    {
        namespace sdk = otel::sdk::trace;
        spillway::install_opentelemetry();
        provider_ = sdk::TracerProviderFactory::Create(sdk::SimpleSpanProcessorFactory::Create(
            otel::exporter::memory::InMemorySpanExporterFactory::Create(exported_, 50'000)));
        tracer = provider_->GetTracer("test");
    }

    span_ptr start(const std::string& name) const { return tracer->StartSpan(name); }

    /// Records a span under the active one.
    void mark(const std::string& name) const { start(name)->End(); }

    auto marker(const std::string& name) const
    {
        return [this, name](auto&&...) { mark(name); };
    }

    /// Runs `body` under a new span, which ends when nothing refers to it.
    template <class Body>
    decltype(auto) under(const std::string& name, Body body) const
    {
        return spillway::with_span(start(name), std::move(body));
    }

    /// The spans that have ended, as `root(child child(leaf)) root`, in alphabetical order.
    std::string forest() { return joined(trees()); }

    std::vector<std::string> trees()
    {
        collect();
        return trees_under({});
    }

    const span_data& span_named(const std::string& name)
    {
        collect();
        const auto found = std::ranges::find_if(
            by_parent_, [&](const auto& each) { return each.second->GetName() == name; });
        BOOST_REQUIRE(found != by_parent_.end());
        return *found->second;
    }

    template <class T = std::string>
    T attribute(const std::string& span, const std::string& key)
    {
        return otel::nostd::get<T>(span_named(span).GetAttributes().at(key));
    }

    otel::nostd::shared_ptr<otel::trace::Tracer> tracer;

private:
    static std::string key_of(const otel::trace::SpanId& id)
    {
        return {id.Id().begin(), id.Id().end()};
    }

    static std::string joined(const std::vector<std::string>& parts)
    {
        std::string text;
        for (const std::string& part : parts)
            text += (text.empty() ? "" : " ") + part;
        return text;
    }

    void collect()
    {
        for (auto& span : exported_->GetSpans()) {
            std::string parent = key_of(span->GetParentSpanId());
            by_parent_.emplace(std::move(parent), std::move(span));
        }
    }

    std::vector<std::string> trees_under(const otel::trace::SpanId& parent) const
    {
        std::vector<std::string> found;
        for (auto [each, end] = by_parent_.equal_range(key_of(parent)); each != end; ++each) {
            const std::string children = joined(trees_under(each->second->GetSpanId()));
            found.push_back(std::string(each->second->GetName()) +
                            (children.empty() ? "" : "(" + children + ")"));
        }
        std::ranges::sort(found);
        return found;
    }

    std::shared_ptr<otel::exporter::memory::InMemorySpanData> exported_;
    std::unique_ptr<otel::trace::TracerProvider> provider_;
    std::multimap<std::string, std::unique_ptr<span_data>> by_parent_;
};

} // namespace support
