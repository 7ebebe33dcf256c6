// SPDX-License-Identifier: BSL-1.0

#include "log.hpp"

#include "request_id.hpp"

#include <spillway/log.hpp>

#include <boost/core/null_deleter.hpp>
#include <boost/log/attributes/value_extraction.hpp>
#include <boost/log/core.hpp>
#include <boost/log/sinks/sync_frontend.hpp>
#include <boost/log/sinks/text_ostream_backend.hpp>

#include <iostream>

namespace example {
namespace {

namespace logging = boost::log;

void format_record(const logging::record_view& record, logging::formatting_ostream& line)
{
    line << record[logging::trivial::severity] << ": ";
    if (const auto id = logging::extract<std::string>("RequestId", record))
        line << '[' << *id << "] ";
    if (const auto label = logging::extract<std::string>("Label", record))
        line << '(' << *label << ") ";
    line << logging::extract<std::string>("Message", record);
}

} // namespace

void start_logging()
{
    using console = logging::sinks::synchronous_sink<logging::sinks::text_ostream_backend>;
    const auto sink = boost::make_shared<console>();
    sink->locked_backend()->add_stream({&std::clog, boost::null_deleter()});
    sink->set_formatter(&format_record);
    sink->set_filter([](const logging::attribute_value_set& values) {
        return values[logging::trivial::severity] >= logging::trivial::info;
    });
    logging::core::get()->add_sink(sink);
    logging::core::get()->add_global_attribute("RequestId", spillway::slot_attribute(request_id));
    logging::core::get()->add_global_attribute("Label", spillway::label_attribute());
}

void log_info(std::string_view message)
{
    BOOST_LOG_TRIVIAL(info) << message;
}

void log_error(std::string_view message)
{
    BOOST_LOG_TRIVIAL(error) << message;
}

void log_exception(const std::exception_ptr& error)
try {
    if (error)
        std::rethrow_exception(error);
} catch (const std::exception& known) {
    log_error(known.what());
}

} // namespace example
