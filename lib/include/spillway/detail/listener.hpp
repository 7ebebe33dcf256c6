// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/intrusive/list.hpp>

#include <exception>
#include <utility>

namespace spillway::detail {

/// Hears once that something has ended, on the thread that ends it. It may be destroyed from then
/// on.
class listener : public boost::intrusive::list_base_hook<boost::intrusive::tag<listener>>
{
public:
    virtual void on_end(std::exception_ptr error) noexcept = 0;

protected:
    ~listener() = default;
};

using listener_list = boost::intrusive::list<
    listener,
    boost::intrusive::base_hook<boost::intrusive::list_base_hook<boost::intrusive::tag<listener>>>>;

/// The last gets this thread's reference, so that the error is freed by one that has read it.
inline void tell_all(listener_list& listeners, std::exception_ptr error) noexcept
{
    while (!listeners.empty()) {
        listener& next = listeners.front();
        listeners.pop_front();
        next.on_end(listeners.empty() ? std::exchange(error, nullptr) : error);
    }
}

} // namespace spillway::detail
