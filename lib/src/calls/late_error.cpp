// SPDX-License-Identifier: BSL-1.0

#include "calls/late_error.hpp"

#include <spillway/detail/text.hpp>
#include <spillway/error.hpp>

#include <boost/asio/error.hpp>
#include <boost/thread/exceptions.hpp>

namespace spillway::detail {

bool is_mere_cancellation(const std::exception_ptr& error) noexcept
try {
    std::rethrow_exception(error);
} catch (const std::nested_exception&) {
    return false;
} catch (const boost::system::system_error& known) {
    return known.code() == errc::deadline_exceeded ||
           known.code() == boost::asio::error::operation_aborted;
} catch (const boost::thread_interrupted&) {
    return true;
} catch (...) {
    return false;
}

std::exception_ptr as_late_error(const std::exception_ptr& error) noexcept
try {
    if (is_mere_cancellation(error))
        return std::make_exception_ptr(refused(errc::deadline_exceeded));
    try {
        std::rethrow_exception(error);
    } catch (const refused& known) {
        if (known.code() == errc::deadline_exceeded) // an inner `with` has been here
            return error;
        std::throw_with_nested(refused(errc::deadline_exceeded, known.what()));
    } catch (...) {
        std::throw_with_nested(refused(errc::deadline_exceeded, message_of(error)));
    }
} catch (...) {
    return std::current_exception();
}

} // namespace spillway::detail
