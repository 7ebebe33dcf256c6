// SPDX-License-Identifier: BSL-1.0

#include "calls/late_error.hpp"

#include <spillway/detail/text.hpp>
#include <spillway/error.hpp>

#include <boost/asio/error.hpp>
#include <boost/thread/exceptions.hpp>

namespace spillway::detail {

std::exception_ptr as_exception(boost::system::error_code reason, const reporter& pool) noexcept
try {
    if (reason.category() == refusal_category())
        return std::make_exception_ptr(refused(reason, pool.describe()));
    return std::make_exception_ptr(boost::system::system_error(reason, pool.describe()));
} catch (...) {
    return std::current_exception();
}

bool has_code(const std::exception_ptr& error, boost::system::error_code code) noexcept
try {
    std::rethrow_exception(error);
} catch (const boost::system::system_error& known) {
    return known.code() == code;
} catch (...) {
    return false;
}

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
    if (has_code(error, errc::deadline_exceeded)) // an inner `with` has been here
        return error;
    try {
        std::rethrow_exception(error);
    } catch (...) {
        std::throw_with_nested(refused(errc::deadline_exceeded, message_of(error)));
    }
} catch (...) {
    return std::current_exception();
}

} // namespace spillway::detail
