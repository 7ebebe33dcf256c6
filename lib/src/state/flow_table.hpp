// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "state/flow.hpp"

#include <spillway/stats.hpp>

#include <boost/container/static_vector.hpp>

#include <memory>

namespace spillway::detail {

/// A pool's flows: by name, and by how much each has queued. It keeps those that have work, and the
/// last few that had, whose debts and counters would otherwise end between one call and the next.
class flow_table
{
public:
    static constexpr std::size_t most_idle = 64;

    using flow_list = loose_list<flow, &flow::idle_hook>;
    using figure_list =
        boost::container::static_vector<flow_figures,
                                        most_idle + priorities.size() * pool_stats::most_tenants>;

    flow_table() noexcept;
    flow_table(const flow_table&) = delete;
    flow_table& operator=(const flow_table&) = delete;
    ~flow_table();

    flow& anonymous(priority rank) noexcept { return anonymous_[rank]; }

    /// Null if it has none.
    flow* find(priority rank, const tenant_name* name) noexcept;

    /// Null if it needs `add_spare`. A name that it lets go of is left in `displaced`.
    flow* find_or_make(priority rank, const tenant_ptr& name, tenant_ptr& displaced) noexcept;
    void add_spare(std::unique_ptr<flow> spare) noexcept;

    /// After a change of `queued` or `running`.
    void update(flow& changed) noexcept;

    /// Of those that have a name and work; or null.
    flow* most_queued(priority rank) noexcept;

    /// Moves the idle ones that it will not keep to `unused`, which then owns them.
    void trim(flow_list& unused) noexcept;
    bool has_surplus() const noexcept { return idle_count_ > most_idle; }

    /// The idle ones, and those of each priority that have most queued.
    figure_list figures() const noexcept;

private:
    struct by_name
    {
        bool operator()(const tenant_name& a, const tenant_name& b) const noexcept
        {
            return &a != &b && (a.hash != b.hash ? a.hash < b.hash : a.text < b.text);
        }
        bool operator()(const flow& a, const tenant_name& b) const noexcept
        {
            return (*this)(*a.name, b);
        }
        bool operator()(const tenant_name& a, const flow& b) const noexcept
        {
            return (*this)(a, *b.name);
        }
        bool operator()(const flow& a, const flow& b) const noexcept
        {
            return (*this)(*a.name, *b.name);
        }
    };

    struct by_size
    {
        bool operator()(const flow& a, const flow& b) const noexcept { return a.queued > b.queued; }
    };

    flow& take_idlest() noexcept;

    per_priority<flow> anonymous_;
    per_priority<intrusive_multiset<flow, &flow::name_hook, by_name>> named_;
    per_priority<intrusive_multiset<flow, &flow::size_hook, by_size>> active_;
    flow_list idle_; // the latest first; a spare one has no name, and is last
    std::size_t idle_count_ = 0;
};

} // namespace spillway::detail
