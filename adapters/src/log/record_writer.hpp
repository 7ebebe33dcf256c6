// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/log.hpp>

#include <boost/log/core/core.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace spillway::detail {

using severity = boost::log::trivial::severity_level;

/// Makes the adapter's records. It goes straight to the core, which it keeps alive, because a
/// logger's severity lives in thread-local storage that is gone when a static pool is destroyed.
class record_writer
{
public:
    explicit record_writer(log_options how) : how_(std::move(how)) {}

    /// `message` must be printable.
    void write(severity level, std::string_view pool_name, std::string_view event,
               const std::string& message, std::uint64_t count = 1) const;

    const log_options& how() const noexcept { return how_; }

private:
    log_options how_;
    boost::log::core_ptr core_ = boost::log::core::get();
    boost::log::attribute_name severity_{"Severity"}, channel_{"Channel"}, pool_{"Pool"},
        event_{"Event"}, count_{"Count"}, message_{"Message"};
};

/// Makes `hook` call `write` first. A sink that throws does not keep the user's own hook from
/// running.
template <class... Args, class Write>
void write_before(std::function<void(Args...)>& hook, Write write)
{
    hook = [write, own = std::move(hook)](Args... args) {
        std::exception_ptr sink_error;
        try {
            write(args...);
        } catch (...) {
            sink_error = std::current_exception();
        }
        if (own)
            own(args...);
        if (sink_error)
            std::rethrow_exception(sink_error);
    };
}

} // namespace spillway::detail
