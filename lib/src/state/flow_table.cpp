// SPDX-License-Identifier: BSL-1.0

#include "state/flow_table.hpp"

#include <utility>

namespace spillway::detail {

flow_table::flow_table() noexcept
{
    for (const priority rank : priorities)
        anonymous_[rank].rank = rank;
}

flow_table::~flow_table()
{
    for (const priority rank : priorities) {
        named_[rank].clear();
        active_[rank].clear_and_dispose(std::default_delete<flow>());
    }
    idle_.clear_and_dispose(std::default_delete<flow>());
}

flow* flow_table::find(priority rank, const tenant_name* name) noexcept
{
    if (!name)
        return &anonymous_[rank];
    const auto found = named_[rank].find(*name, by_name());
    return found == named_[rank].end() ? nullptr : &*found;
}

flow* flow_table::find_or_make(priority rank, const tenant_ptr& name,
                               tenant_ptr& displaced) noexcept
{
    flow* found = find(rank, name.get());
    if (!found) {
        if (idle_.empty() || (idle_.back().name && idle_count_ < most_idle))
            return nullptr;
        found = &take_idlest();
        displaced = std::move(found->name);
        static_cast<flow_figures&>(*found) = {.name = name};
        found->rank = rank;
        found->used = found->estimate = 0;
        named_[rank].insert(*found);
        ++idle_count_;
    } else if (!found->idle_hook.is_linked()) {
        found->weight = name ? name->weight : 1;
        return found;
    }
    found->weight = name->weight;
    found->idle_hook.unlink();
    idle_.push_front(*found);
    return found;
}

void flow_table::add_spare(std::unique_ptr<flow> spare) noexcept
{
    idle_.push_back(*spare.release());
    ++idle_count_;
}

void flow_table::update(flow& changed) noexcept
{
    if (!changed.name)
        return;
    auto& active = active_[changed.rank];
    const bool has_work = changed.queued + changed.running > 0;
    if (has_work && changed.size_hook.is_linked()) {
        reposition(active, changed);
    } else if (has_work) {
        changed.idle_hook.unlink();
        --idle_count_;
        active.insert(changed);
    } else if (changed.size_hook.is_linked()) {
        active.erase(active.iterator_to(changed));
        idle_.push_front(changed);
        ++idle_count_;
    }
}

flow* flow_table::most_queued(priority rank) noexcept
{
    return active_[rank].empty() ? nullptr : &*active_[rank].begin();
}

flow& flow_table::take_idlest() noexcept
{
    flow& idlest = idle_.back();
    idle_.pop_back();
    --idle_count_;
    if (idlest.name)
        named_[idlest.rank].erase(named_[idlest.rank].iterator_to(idlest));
    return idlest;
}

void flow_table::trim(flow_list& unused) noexcept
{
    while (has_surplus())
        unused.push_back(take_idlest());
}

flow_table::figure_list flow_table::figures() const noexcept
{
    figure_list found;
    for (const auto& active : active_.values) {
        std::size_t left = pool_stats::most_tenants;
        for (auto next = active.begin(); next != active.end() && left-- > 0; ++next)
            found.push_back(*next);
    }
    for (auto next = idle_.begin();
         next != idle_.end() && next->name && found.size() < found.capacity(); ++next)
        found.push_back(*next);
    return found;
}

} // namespace spillway::detail
