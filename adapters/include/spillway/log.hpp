// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context_slot.hpp>
#include <spillway/detail/config.hpp>
#include <spillway/graceful_stop.hpp>
#include <spillway/monitor.hpp>
#include <spillway/options.hpp>
#include <spillway/propagator.hpp>

#include <boost/log/attributes/attribute.hpp>
#include <boost/log/attributes/attribute_value.hpp>
#include <boost/log/attributes/attribute_value_impl.hpp>
#include <boost/log/trivial.hpp>

#include <cstddef>
#include <functional>
#include <string>

namespace spillway {

/// How events become Boost.Log records. Each record has the attributes `Severity`, `Channel`,
/// `Pool` and `Event` (strings, but for the first), and `Count`, a `std::uint64_t`.
struct log_options
{
    std::string channel = "spillway";

    /// The longest that events are counted before their count is written.
    saturating_duration interval = std::chrono::seconds(5);

    /// How many failures, thread starts, thread stops and moves of the thread limit each get a
    /// record of their own in one interval. The rest are counted, as refusals always are.
    std::size_t burst = 5;

    /// For a program that has its own severity type. By default, the trivial level itself.
    std::function<boost::log::attribute(boost::log::trivial::severity_level)> severity = {};
};

/// Returns `settings` with hooks that log the pool's events and then call the hooks it had. Set
/// the name first. The hooks share one sleeping thread, which writes the counts.
/// @throws std::invalid_argument if `how.interval` is not positive.
SPILLWAY_DECL options logged(options settings, const log_options& how = {});

/// Returns `settings` with handlers that log status lines and alerts and then call those it had.
SPILLWAY_DECL monitor_options logged(monitor_options settings, const log_options& how = {});

/// Writes a record for each pool of `report`, and one for its error.
SPILLWAY_DECL void log_report(const stop_report& report, const log_options& how = {});

/// An attribute whose value is a copy of the slot's, taken where the record is made, so it is safe
/// with asynchronous sinks. It has no value while the slot has none. `slot` must outlive it.
template <class T>
boost::log::attribute slot_attribute(const context_slot<T>& slot)
{
    struct reader : boost::log::attribute::impl
    {
        explicit reader(const context_slot<T>& read) : source(read) {}

        boost::log::attribute_value get_value() override
        {
            const T* const value = source.get();
            return value ? boost::log::attributes::make_attribute_value(*value)
                         : boost::log::attribute_value();
        }

        const context_slot<T>& source;
    };
    return boost::log::attribute(new reader(slot));
}

/// An attribute whose value is `current_label()` where the record is made, as a `std::string` with
/// control characters escaped. It has no value while there is no label.
SPILLWAY_DECL boost::log::attribute label_attribute();

/// While the result lives, Boost.Log's thread attributes, such as those of
/// `BOOST_LOG_SCOPED_THREAD_TAG`, travel with the context and never reach the next task. Keep only
/// one. A scoped attribute must not live across a `co_await` or a yield; use a slot there.
/// The attributes that a worker has of its own are emptied after its first task.
[[nodiscard]] SPILLWAY_DECL propagator propagate_log_attributes();

} // namespace spillway
