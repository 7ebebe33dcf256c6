// SPDX-License-Identifier: BSL-1.0

// The monitor's lines and alerts, and the report of a stop.

#include "record_writer.hpp"

#include <spillway/detail/text.hpp>

namespace spillway {

using detail::severity;

namespace {

severity severity_of(const alert& change) noexcept
{
    if (!change.raised)
        return severity::info;
    const bool needs_a_person =
        change.kind == alert_kind::stuck_task || change.kind == alert_kind::starved;
    return needs_a_person ? severity::error : severity::warning;
}

} // namespace

monitor_options logged(monitor_options settings, const log_options& how)
{
    const detail::record_writer writer(how);
    detail::write_before(settings.on_status,
                         [writer](const std::string& pool_name, const std::string& line) {
                             writer.write(severity::info, pool_name, "status", line);
                         });
    detail::write_before(settings.on_alert, [writer](const alert& change) {
        writer.write(severity_of(change), change.pool, name_of(change.kind), change.message);
    });
    return settings;
}

void log_report(const stop_report& report, const log_options& how)
{
    const detail::record_writer writer(how);
    if (report.error)
        writer.write(severity::error, "", "stop_failed",
                     "while stopping: " + detail::printable(detail::message_of(report.error)));
    for (const stopped_pool& one : report.pools) {
        const bool finished = one.drain.finished;
        writer.write(finished ? severity::info : severity::warning, one.name,
                     finished ? "drained" : "not_drained", one.summary());
    }
}

} // namespace spillway
