// SPDX-License-Identifier: BSL-1.0

#include "calls/late_error.hpp"

#include <spillway/detail/text.hpp>
#include <spillway/error.hpp>

#include <boost/asio/error.hpp>

namespace spillway::detail {

std::exception_ptr as_late_error(const std::exception_ptr& error) noexcept
try {
    try {
        std::rethrow_exception(error);
    } catch (const boost::system::system_error& known) {
        if (known.code() == errc::deadline_exceeded)
            return error;
        if (known.code() == boost::asio::error::operation_aborted)
            return std::make_exception_ptr(refused(errc::deadline_exceeded));
        std::throw_with_nested(refused(errc::deadline_exceeded, message_of(error)));
    } catch (...) {
        std::throw_with_nested(refused(errc::deadline_exceeded, message_of(error)));
    }
} catch (...) {
    return std::current_exception();
}

} // namespace spillway::detail
