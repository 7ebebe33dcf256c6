// SPDX-License-Identifier: BSL-1.0

// The keys of a pool's section.

#include "pool_section.hpp"

#include "quoting.hpp"
#include "values.hpp"

#include <spillway/detail/text.hpp>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <array>

namespace spillway::detail {
namespace {

struct pool_key
{
    std::string_view name;
    bool changes_live;
    void (*read)(const std::string& text, pool_plan& plan, const spill_targets& targets);
    std::string (*write)(const pool_plan& plan);
};

template <auto Field>
constexpr pool_key field_key(std::string_view name, bool changes_live = false)
{
    return {name, changes_live,
            [](const std::string& text, pool_plan& plan, const spill_targets&) {
                read_value(text, plan.settings.*Field);
            },
            [](const pool_plan& plan) { return written(plan.settings.*Field); }};
}

queue_options queue_of(std::size_t capacity, std::optional<duration> max_wait, policy when_full)
{
    return capacity == 0
               ? synchronous(std::move(when_full))
               : bounded(max_wait.value_or(duration::max()), std::move(when_full), capacity);
}

bool is_time_with_unit(const std::string& text)
try {
    duration span{};
    read_value(text, span);
    return span > duration::zero();
} catch (const std::invalid_argument&) {
    return false;
}

void read_queue(const std::string& text, pool_plan& plan, const spill_targets&)
{
    const std::string word = lower_case(text);
    if (word == "unbounded")
        return;
    std::size_t capacity = 0;
    if (word != "synchronous") {
        if (word.find_first_of("0123456789") == std::string::npos)
            throw std::invalid_argument("is not a capacity, synchronous or unbounded");
        if (is_time_with_unit(text))
            throw std::invalid_argument("is not a whole number; for a bound in time, use max_wait");
        read_value(text, capacity);
        if (capacity == 0) // other servers take it to mean no limit
            throw std::invalid_argument(
                "is ambiguous; write a capacity above 0, synchronous (with no max_wait) or "
                "unbounded (with no max_wait or when_full)");
    }
    plan.settings.queue = queue_of(capacity, std::nullopt, reject);
}

std::string write_queue(const pool_plan& plan)
{
    const std::optional<std::size_t> capacity = plan.settings.queue.capacity();
    return !capacity ? "unbounded" : *capacity == 0 ? "synchronous" : written(*capacity);
}

void read_max_wait(const std::string& text, pool_plan& plan, const spill_targets&)
{
    duration max_wait{};
    read_value(text, max_wait);
    if (max_wait == duration::zero())
        throw std::invalid_argument(
            "must be positive; for no waiting, remove it and write queue = synchronous");
    if (max_wait == duration::max())
        return;
    const std::size_t capacity = plan.settings.queue.capacity().value_or(0);
    if (capacity == 0)
        throw std::invalid_argument("cannot bound a queue that is " + write_queue(plan) +
                                    "; make queue a capacity, or leave it out");
    plan.settings.queue = queue_of(capacity, max_wait, reject);
}

std::string write_max_wait(const pool_plan& plan)
{
    return written(plan.settings.queue.max_wait().value_or(duration::max()));
}

policy read_policy(const std::string& text, pool_plan& plan, const spill_targets& targets)
{
    const std::size_t gap = std::min(text.find_first_of(" \t"), text.size());
    const std::string name = lower_case(text.substr(0, gap));
    const std::string argument = boost::trim_copy(text.substr(gap), std::locale::classic());
    for (const policy& plain : {caller_runs, wait_for_room, reject, discard, discard_oldest}) {
        if (name == plain.name() && argument.empty())
            return plain;
    }
    if (name == "wait_for_room_up_to") {
        duration limit{};
        read_value(unquoted(argument), limit);
        return wait_for_room_up_to(limit);
    }
    if (name == "spill_to") {
        // The quotes may be part of a pool's name.
        plan.spill_target = targets(argument) ? argument : unquoted(argument);
        pool* const target = targets(plan.spill_target);
        if (!target)
            throw std::invalid_argument("must name a pool that is above this one in the file, "
                                        "and was so at the start");
        return spill_to(target->get_executor());
    }
    throw std::invalid_argument("is not caller_runs, wait_for_room, wait_for_room_up_to TIME, "
                                "spill_to POOL, reject, discard or discard_oldest");
}

void read_when_full(const std::string& text, pool_plan& plan, const spill_targets& targets)
{
    const std::optional<std::size_t> capacity = plan.settings.queue.capacity();
    if (!capacity)
        throw std::invalid_argument("has no effect, as an unbounded queue never fills");
    plan.settings.queue =
        queue_of(*capacity, plan.settings.queue.max_wait(), read_policy(text, plan, targets));
}

std::string write_when_full(const pool_plan& plan)
{
    if (!plan.settings.queue.capacity())
        return "none";
    const policy& when_full = plan.settings.queue.when_full();
    std::string text = when_full.name();
    if (when_full.type() == policy::kind::wait_for_room_up_to)
        text += ' ' + written(when_full.wait_limit());
    if (when_full.type() == policy::kind::spill_to)
        text += ' ' + plan.spill_target;
    return text;
}

// They are read in this order, as `queue`, `max_wait` and `when_full` each build on the last.
constexpr std::array pool_keys{
    field_key<&options::core_threads>("core_threads", true),
    field_key<&options::max_threads>("max_threads", true),
    field_key<&options::reserved_threads>("reserved_threads", true),
    field_key<&options::keep_alive>("keep_alive", true),
    pool_key{"queue", true, read_queue, write_queue},
    pool_key{"max_wait", true, read_max_wait, write_max_wait},
    pool_key{"when_full", true, read_when_full, write_when_full},
    field_key<&options::growth>("growth", true),
    field_key<&options::core_threads_retire>("core_threads_retire"),
    field_key<&options::prestart>("prestart"),
    field_key<&options::max_waiting>("max_waiting", true),
    field_key<&options::permits>("permits", true),
    field_key<&options::max_queue_time>("max_queue_time", true),
    field_key<&options::shutdown_grace>("shutdown_grace"),
    field_key<&options::interrupt_on_cancel>("interrupt_on_cancel"),
    field_key<&options::stack_size>("stack_size"),
    field_key<&options::niceness>("niceness"),
    field_key<&options::cpu_affinity>("cpu_affinity"),
};

void check_keys(const ini_section& section)
{
    for (const ini_entry& entry : section.entries) {
        if (std::ranges::count(pool_keys, entry.key, &pool_key::name) == 0) {
            std::string problem = start_of(entry.key) + " is not a key; the keys are";
            for (const pool_key& known : pool_keys)
                problem.append(" ").append(known.name);
            section.refuse(entry.key, problem);
        }
        if (entry.value.empty())
            section.refuse(entry.key, entry.key + " has no value");
    }
}

// What the keys cannot show one at a time.
void check_queue(const ini_section& section, const queue_options& queue)
{
    const bool has_queue_key = section.find("queue") != nullptr;
    if (!has_queue_key && !queue.max_wait())
        section.refuse({}, "queue is missing; write a capacity, synchronous or unbounded, or give "
                           "max_wait a time");
    if (queue.capacity() && !section.find("when_full"))
        section.refuse(has_queue_key ? "queue" : "max_wait",
                       "when_full is missing, and a queue that can fill needs it");
}

// The core's messages are "spillway: FIELD (VALUE) PROBLEM", and advise in terms of C++.
[[noreturn]] void refuse_as_the_core_did(const ini_section& section, std::string problem)
{
    problem.erase(0, problem.find(' ') + 1);
    boost::replace_all(problem, "use a bounded queue", "make queue a capacity");
    boost::replace_all(problem, "or growth_order::", "or write growth = ");
    boost::replace_all(problem, "growth_order::", "growth = ");
    boost::erase_all(problem, "; for no limit, use duration::max()"); // only after an adjustment
    section.refuse(problem.substr(0, problem.find(' ')), problem);
}

} // namespace

pool_plan plan_pool(const ini_section& section, const spill_targets& targets,
                    const configured_pools::adjustment& adjust)
{
    check_keys(section);
    // With no `queue` key, a bound in time has the core's own limit on the count.
    const queue_options start =
        section.find("queue") ? unbounded() : bounded(duration::max(), reject);
    pool_plan plan{{.name = section.name, .queue = start}, {}};
    for (const pool_key& key : pool_keys) {
        const ini_entry* const entry = section.find(key.name);
        try {
            if (entry)
                key.read(entry->value, plan, targets);
        } catch (const std::invalid_argument& error) {
            if (std::string_view(error.what()).starts_with("spillway: "))
                refuse_as_the_core_did(section, error.what());
            section.refuse(key.name,
                           entry->key + " (" + start_of(entry->value) + ") " + error.what());
        }
    }
    check_queue(section, plan.settings.queue);

    if (adjust)
        plan.settings = adjust(std::move(plan.settings));
    if (plan.settings.growth == growth_order::adaptive && !plan.settings.max_threads)
        section.refuse("growth", "growth (adaptive) has no room to grow; set max_threads");
    try {
        // With the counts filled in, as `reconfigure` would keep one that the file no longer gives.
        plan.settings = validate(plan.settings);
    } catch (const std::invalid_argument& error) {
        refuse_as_the_core_did(section, error.what());
    }

    return plan;
}

std::vector<std::string> live_changes(const ini_section& section, const pool_plan& running,
                                      const pool_plan& wanted)
{
    std::vector<std::string> changes;
    for (const pool_key& key : pool_keys) {
        const std::string before = key.write(running);
        const std::string after = key.write(wanted);
        if (before == after)
            continue;
        std::string change(key.name);
        change.append(" from ").append(before).append(" to ").append(after);
        if (!key.changes_live)
            section.refuse(key.name, "changing " + change + " needs a restart");
        changes.push_back(visible(pool_label(section.name) + ": " + change));
    }
    return changes;
}

} // namespace spillway::detail
