// SPDX-License-Identifier: BSL-1.0

// Request ids in spdlog lines, from an ordinary logger and an asynchronous one.

#include <spillway/context_slot.hpp>
#include <spillway/future.hpp>
#include <spillway/pool.hpp>

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <memory>
#include <string>
#include <utility>

namespace {

spillway::context_slot<std::string> request_id;

// A pattern's custom flag would not do: an asynchronous logger formats on its own thread, which has
// no request. So this puts the id into the message on the thread that logs, and passes that on.
class tagging_sink : public spdlog::sinks::sink
{
public:
    explicit tagging_sink(std::shared_ptr<spdlog::logger> next) : next_(std::move(next))
    {
        next_->set_level(spdlog::level::trace);
    }

    void log(const spdlog::details::log_msg& message) override
    {
        const std::string* const id = request_id.get();
        // An id may come from a client, so `{:?}` quotes it and escapes its line breaks.
        const std::string text = fmt::format("{:?} {}", id ? *id : "", message.payload);
        next_->log(message.time, message.source, message.level, text);
    }

    void flush() override { next_->flush(); }
    void set_pattern(const std::string& pattern) override { next_->set_pattern(pattern); }
    void set_formatter(std::unique_ptr<spdlog::formatter> formatter) override
    {
        next_->set_formatter(std::move(formatter));
    }

private:
    std::shared_ptr<spdlog::logger> next_;
};

spdlog::logger with_request_ids(const std::shared_ptr<spdlog::logger>& next)
{
    return {next->name(), std::make_shared<tagging_sink>(next)};
}

} // namespace

int main()
{
    spdlog::set_pattern("%n %v");
    spdlog::logger direct = with_request_ids(spdlog::stdout_logger_mt("direct"));
    spdlog::logger queued =
        with_request_ids(spdlog::stdout_logger_mt<spdlog::async_factory>("queued"));

    spillway::pool cpu({.core_threads = 2, .queue = spillway::bounded(100, spillway::caller_runs)});
    for (int page = 1; page <= 100; ++page) {
        request_id.with("r-" + std::to_string(page), [&] {
            cpu.submit([&, page] {
                direct.info("rendering page {}", page);
                queued.info("rendering page {}", page);
            });
        });
    }
    cpu.join();
    queued.info("done");
    spdlog::shutdown();
}
