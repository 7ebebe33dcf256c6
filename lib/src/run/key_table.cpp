// SPDX-License-Identifier: BSL-1.0

#include "run/key_table.hpp"

namespace spillway::detail {

key_table::entry::~entry()
{
    const std::lock_guard lock(table.mutex_);
    table.entries_.erase(table.entries_.iterator_to(*this));
}

std::shared_ptr<key_line> key_table::line_of(const key_ptr& key)
{
    const std::lock_guard lock(mutex_);
    auto next = entries_.lower_bound(*key, by_key());
    for (; next != entries_.end() && !key->precedes(*next->key); ++next) {
        if (next->key != key && !next->key->equals(*key))
            continue;
        if (auto found = next->self.lock()) // or it has no task, and is on its way out
            return found;
    }
    auto made = std::make_shared<entry>(*this, key);
    made->self = made;
    entries_.insert_before(next, *made);
    return made;
}

} // namespace spillway::detail
