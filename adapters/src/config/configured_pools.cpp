// SPDX-License-Identifier: BSL-1.0

#include "ini_file.hpp"
#include "pool_section.hpp"

#include <spillway/config.hpp>
#include <spillway/detail/text.hpp>

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>

namespace spillway {

struct configured_pools::state
{
    struct member
    {
        member(std::string section_name, detail::pool_plan plan)
            : section(std::move(section_name)),
              spill_target(std::move(plan.spill_target)),
              workers(std::move(plan.settings))
        {
        }

        const std::string section;
        std::string spill_target; // guarded by `reloading`
        pool workers;
    };
    using position = std::list<member>::iterator;

    state(std::filesystem::path path, std::optional<pool_sections> sections, adjustment function)
        : file(std::move(path)), which(std::move(sections)), adjust(std::move(function))
    {
    }

    ~state()
    {
        while (!members.empty())
            members.pop_back();
    }

    void make_pools()
    {
        for (const detail::ini_section& section : detail::read_ini_file(file, which))
            members.emplace_back(section.name, plan(section, members.end()));
    }

    position find(std::string_view name, position end)
    {
        return std::ranges::find(members.begin(), end, name, &member::section);
    }

    // A pool may spill only to one that outlives it.
    detail::pool_plan plan(const detail::ini_section& section, position own)
    {
        const auto older_pool = [&](const std::string& name) {
            const auto found = find(name, own);
            return found == own ? nullptr : &found->workers;
        };
        return detail::plan_pool(section, older_pool, adjust);
    }

    const std::filesystem::path file;
    const std::optional<pool_sections> which;
    const adjustment adjust;
    std::list<member> members;
    std::mutex reloading;
};

configured_pools::configured_pools(std::filesystem::path file, adjustment adjust)
    : state_(std::make_unique<state>(std::move(file), std::nullopt, std::move(adjust)))
{
    state_->make_pools();
}

configured_pools::configured_pools(std::filesystem::path file, pool_sections which,
                                   adjustment adjust)
    : state_(std::make_unique<state>(std::move(file), std::move(which), std::move(adjust)))
{
    state_->make_pools();
}

configured_pools::~configured_pools() = default;

pool& configured_pools::at(std::string_view name) const
{
    const auto found = state_->find(name, state_->members.end());
    if (found != state_->members.end())
        return found->workers;
    // Adding the section would not help, and it may well be there.
    if (state_->which && !state_->which->contains(name))
        detail::refuse_file(state_->file, 0,
                            detail::pool_label(name) + " is not among the program's pool_sections");
    detail::refuse_file(state_->file, 0, "has no section for " + detail::pool_label(name));
}

std::vector<std::reference_wrapper<pool>> configured_pools::all() const
{
    std::vector<std::reference_wrapper<pool>> pools;
    for (state::member& member : state_->members)
        pools.emplace_back(member.workers);
    return pools;
}

std::vector<std::string> configured_pools::reload()
{
    const std::lock_guard one_at_a_time(state_->reloading);
    const std::vector<detail::ini_section> sections =
        detail::read_ini_file(state_->file, state_->which);

    std::vector<std::pair<state::position, detail::pool_plan>> plans;
    std::vector<std::string> changes;
    for (const detail::ini_section& section : sections) {
        const auto member = state_->find(section.name, state_->members.end());
        if (member == state_->members.end())
            section.refuse({}, "adding a pool needs a restart");
        detail::pool_plan wanted = state_->plan(section, member);
        const std::vector<std::string> own = detail::live_changes(
            section, {member->workers.settings(), member->spill_target}, wanted);
        changes.insert(changes.end(), own.begin(), own.end());
        if (!own.empty())
            plans.emplace_back(member, std::move(wanted));
    }
    for (const state::member& member : state_->members) {
        if (std::ranges::count(sections, member.section, &detail::ini_section::name) == 0)
            detail::refuse_file(state_->file, 0,
                                detail::pool_label(member.section) +
                                    ": its section is missing; removing a pool needs a restart");
    }

    // Every plan is valid, and gives every live setting, so no pool can refuse its own.
    for (auto& [member, plan] : plans) {
        const options& wanted = plan.settings;
        member->workers.reconfigure({wanted.core_threads, wanted.max_threads, wanted.keep_alive,
                                     wanted.queue, wanted.growth, wanted.reserved_threads,
                                     wanted.max_queue_time, wanted.permits, wanted.max_waiting});
        member->spill_target = std::move(plan.spill_target);
    }
    return changes;
}

} // namespace spillway
