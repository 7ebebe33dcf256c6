// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"
#include "state/flow.hpp"

#include <spillway/in_order.hpp>

#include <memory>
#include <mutex>

namespace spillway::detail {

/// The lines of a pool's keys, for as long as a job refers to each. Comparing keys runs the user's
/// code, so this has a lock of its own.
class key_table
{
public:
    /// The table must outlive the result.
    std::shared_ptr<key_line> line_of(const key_ptr& key);

private:
    struct entry : key_line
    {
        entry(key_table& table, key_ptr key) noexcept : table(table), key(std::move(key)) {}
        entry(const entry&) = delete;
        entry& operator=(const entry&) = delete;
        ~entry();

        key_table& table;
        const key_ptr key;
        std::weak_ptr<entry> self;
        tree_hook hook;
    };

    struct by_key
    {
        bool operator()(const entry& a, const entry& b) const { return a.key->precedes(*b.key); }
        bool operator()(const entry& a, const erased_key& b) const { return a.key->precedes(b); }
    };

    std::mutex mutex_;
    intrusive_multiset<entry, &entry::hook, by_key> entries_;
};

} // namespace spillway::detail
