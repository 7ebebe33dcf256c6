// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>

#include <iterator>

namespace spillway::detail {

using list_hook = boost::intrusive::list_member_hook<>;

template <class T, list_hook T::* Hook>
using intrusive_list = boost::intrusive::list<T, boost::intrusive::member_hook<T, list_hook, Hook>>;

/// For an element that can leave its list without knowing which that is. The list has no size.
using loose_hook =
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, loose_hook T::* Hook>
using loose_list = boost::intrusive::list<T, boost::intrusive::member_hook<T, loose_hook, Hook>,
                                          boost::intrusive::constant_time_size<false>>;

using tree_hook = boost::intrusive::set_member_hook<>;

template <class T, tree_hook T::* Hook, class Less>
using intrusive_multiset =
    boost::intrusive::multiset<T, boost::intrusive::member_hook<T, tree_hook, Hook>,
                               boost::intrusive::compare<Less>>;

/// Puts `changed` where its key now belongs, behind any that are equal.
template <class Set>
void reposition(Set& set, typename Set::value_type& changed) noexcept
{
    if (set.size() == 1)
        return;
    const auto at = set.iterator_to(changed);
    const auto less = set.value_comp();
    if ((at == set.begin() || !less(changed, *std::prev(at))) &&
        (std::next(at) == set.end() || less(changed, *std::next(at))))
        return;
    set.erase(at);
    set.insert(changed);
}

} // namespace spillway::detail
