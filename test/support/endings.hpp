// SPDX-License-Identifier: BSL-1.0
#pragma once

// One word for how a task ended, so that tests can compare and print it.

#include "support/pools.hpp"

#include <spillway/error.hpp>

#include <boost/asio/error.hpp>
#include <boost/thread/exceptions.hpp>

#include <array>
#include <future>
#include <mutex>
#include <string>
#include <vector>

namespace support {

/// "ok", the name of a refusal, "aborted", or the code's message.
inline std::string name_of(boost::system::error_code code)
{
    constexpr std::array refusals{"full", "closed", "expired", "dropped", "late"};
    if (!code)
        return "ok";
    if (code.category() == spillway::refusal_category())
        return refusals.at(static_cast<std::size_t>(code.value() - 1));
    return code == boost::asio::error::operation_aborted ? "aborted" : code.message();
}

template <class Call>
void call_and_keep_exception(Call& call)
{
    try {
        call();
    } catch (...) {
        keep(std::current_exception());
        throw;
    }
}

/// "ok" if `call` returns; otherwise the name of the code that it throws, or the exception's text.
template <class Call>
std::string result_of(Call call)
{
    try {
        call_and_keep_exception(call);
        return "ok";
    } catch (const spillway::refused& refusal) {
        return name_of(refusal.code());
    } catch (const boost::system::system_error& error) {
        const bool is_refusal = error.code().category() == spillway::refusal_category();
        return is_refusal ? "a refusal that is not a spillway::refused" : name_of(error.code());
    } catch (const std::exception& error) {
        return error.what();
    } catch (const boost::thread_interrupted&) {
        return "interrupted";
    }
}

inline std::string name_of(const std::exception_ptr& error)
{
    if (!error)
        return "ok";
    return result_of([&] { std::rethrow_exception(error); });
}

template <class Future>
std::string ending_of(Future&& result)
{
    if (result.wait_for(patience) != std::future_status::ready)
        return "never ends";
    return result_of([&] { result.get(); });
}

} // namespace support
