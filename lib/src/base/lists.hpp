// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/intrusive/list.hpp>

namespace spillway::detail {

using list_hook = boost::intrusive::list_member_hook<>;

template <class T, list_hook T::* Hook>
using intrusive_list = boost::intrusive::list<T, boost::intrusive::member_hook<T, list_hook, Hook>>;

} // namespace spillway::detail
