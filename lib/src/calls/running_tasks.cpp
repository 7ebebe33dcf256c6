// SPDX-License-Identifier: BSL-1.0

#include "calls/running_tasks.hpp"

#include "context/request_terms.hpp"
#include "run/core.hpp"

#include <algorithm>
#include <span>

namespace spillway::detail {

namespace {

/// What can be copied under a lock.
struct sighting
{
    time_point since;
    bool on_caller;
    task_display::view seen; // without its values
    label_ptr label = {};
    tenant_ptr tenant = {};
    context values = {};
};

class survey
{
public:
    survey(core& state, bool keeps_contexts) : state_(state), keeps_contexts_(keeps_contexts)
    {
        // Nothing is allocated under a lock, so a look that finds too many is taken again.
        do {
            found_.clear();
            found_.reserve(std::exchange(running_, 0) * 2);
            look();
        } while (running_ > found_.size());
        std::ranges::sort(found_, {}, &sighting::since);
    }

    std::span<sighting> found() noexcept { return found_; }

    task_summary summary_of(const sighting& task) const
    {
        return {.label = label_text({task.label.get(), task.seen.where}),
                .tenant = task.tenant ? task.tenant->text : std::string(),
                .age = std::max(time_, task.since) - task.since,
                .thread = task.seen.thread,
                .thread_number = task.seen.thread_number,
                .on_caller = task.on_caller};
    }

private:
    void look()
    {
        time_ = state_.now();
        state_.sched.for_each_worker([this](const worker_state& member) {
            const time_point since = member.running_since();
            if (since != never || member.is_in_io_handler())
                add(static_cast<const worker&>(member).display, std::min(since, time_), false);
        });
        state_.guests.for_each([this](const guest_book::guest& each) {
            add(each.display(), each.since(), each.is_on_caller());
        });
    }

    void add(const task_display& display, time_point since, bool on_caller)
    {
        if (++running_ > found_.capacity())
            return;
        display.inspect([&](const task_display::view& seen) {
            sighting& task = found_.emplace_back(sighting{since, on_caller, seen});
            if (const context* const values = std::exchange(task.seen.values, nullptr))
                copy_from(*values, task);
        });
    }

    void copy_from(const context& values, sighting& task) const noexcept
    {
        if (values.empty())
            return;
        const request_terms& terms = terms_in(values);
        task.label = terms.label;
        task.tenant = terms.tenant;
        if (keeps_contexts_)
            task.values = values;

        // The later steps of a spawned coroutine are handlers, which have no place of their own.
        if (task.seen.where.line() == 0)
            task.seen.where = label_in(values).where;
    }

    core& state_;
    const bool keeps_contexts_;
    std::vector<sighting> found_;
    std::size_t running_ = state_.sched.hint().workers.load(std::memory_order_relaxed);
    time_point time_{};
};

} // namespace

std::vector<running_task> running_tasks(core& state)
{
    survey all(state, true);
    std::vector<running_task> tasks;
    tasks.reserve(all.found().size());
    for (sighting& each : all.found())
        tasks.push_back({all.summary_of(each), std::move(each.values)});
    return tasks;
}

std::vector<task_summary> oldest_tasks(core& state, std::size_t most)
{
    survey all(state, false);
    std::vector<task_summary> tasks;
    for (const sighting& each : all.found().first(std::min(most, all.found().size())))
        tasks.push_back(all.summary_of(each));
    return tasks;
}

} // namespace spillway::detail
