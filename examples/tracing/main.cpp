// SPDX-License-Identifier: BSL-1.0

// One OpenTelemetry trace for each request, across a coroutine and a pool.

#include <spillway/async.hpp>
#include <spillway/opentelemetry.hpp>

#include <boost/asio/detached.hpp>
#include <opentelemetry/exporters/ostream/span_exporter_factory.h>
#include <opentelemetry/sdk/trace/simple_processor_factory.h>
#include <opentelemetry/sdk/trace/tracer_provider_factory.h>

namespace asio = boost::asio;
namespace sdk = opentelemetry::sdk::trace;
using opentelemetry::exporter::trace::OStreamSpanExporterFactory;
using opentelemetry::trace::Tracer;

asio::awaitable<void> load(Tracer& tracer, spillway::pool& db)
{
    const auto query = [&] { tracer.StartSpan("SELECT")->End(); };
    co_await db.async_submit(spillway::label("load"), query, asio::use_awaitable);
    tracer.StartSpan("render")->End();
}

asio::awaitable<void> handle(Tracer& tracer, spillway::pool& db)
{
    const auto span = tracer.StartSpan("GET /orders");
    co_await spillway::with_span(span, load(tracer, db));
    span->End();
}

int main()
{
    spillway::install_opentelemetry();
    const auto provider = sdk::TracerProviderFactory::Create(
        sdk::SimpleSpanProcessorFactory::Create(OStreamSpanExporterFactory::Create()));
    const auto tracer = provider->GetTracer("shop");

    spillway::pool db(spillway::traced(
        {.name = "db", .queue = spillway::bounded(100, spillway::reject)}, tracer));

    asio::io_context io;
    for (int i = 0; i < 3; ++i)
        asio::co_spawn(io, handle(*tracer, db), asio::detached);
    io.run();
}
