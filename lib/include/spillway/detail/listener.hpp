// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/intrusive/list.hpp>

#include <exception>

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

inline void tell_all(listener_list& listeners, const std::exception_ptr& error) noexcept
{
    listeners.clear_and_dispose([&](listener* each) { each->on_end(error); });
}

} // namespace spillway::detail
