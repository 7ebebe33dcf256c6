// SPDX-License-Identifier: BSL-1.0

#include "groups/shelf_visit.hpp"

#include "context/request_terms.hpp"
#include "groups/group_runner.hpp"

#include <boost/asio/error.hpp>

namespace spillway::detail {
namespace {

group_task_ptr take_oldest(shelf& from) noexcept
{
    return from.take(shelf::end::oldest, false, [](const group_task&) { return true; });
}

void abort_all(shelf& from, error_code reason) noexcept
{
    do {
        while (group_task_ptr next = take_oldest(from))
            group_runner::abort(std::move(next), reason);
    } while (from.note_refusal());
}

class shelf_visit final : public job
{
public:
    static void queue(core& state, shelf& target, const request_terms& terms)
    {
        static const call_options patient(wait_for_room, expire_after(duration::max()));
        const boost::intrusive_ptr<shelf_visit> self(new shelf_visit(target), false);
        self->prepare(state, patient);
        self->rank = terms.rank;
        self->tenant = terms.tenant;
        offer(self, route::async, patient);
    }

private:
    explicit shelf_visit(shelf& target) noexcept : job(needs::worker, false), shelf_(target)
    {
        is_of_group = is_follow_up = true;
    }

    // Tiny tasks share a visit, but the pool's other work must have its turn.
    void invoke(const std::stop_token&) override
    {
        constexpr duration longest = std::chrono::microseconds(50);
        const time_point end = origin().form.is_manual ? time_point() : now() + longest;
        group_task_ptr next = shelf_.take_for_visit(rank, tenant);
        if (shelf_.note_visit(rank, tenant))
            queue_visit(origin(), shelf_, {.rank = rank, .tenant = tenant});
        while (next) {
            this_thread.display->begin_task(label_of(next->values, next->group->location()));
            this_thread.display->meter().count_ending(group_runner::run(std::move(next), true));
            next = now() < end && !origin().sched.is_paused() ? shelf_.take_for_visit(rank, tenant)
                                                              : nullptr;
        }
    }

    void destroy_function() noexcept override {}

    void deliver(job_ptr) noexcept override
    {
        if (exception_) // from a propagator, before it came to the shelf
            report(exception_);
        if (refusal_ || exception_)
            abort_all(shelf_, refusal_ ? refusal_ : boost::asio::error::operation_aborted);
    }

    shelf& shelf_;
};

} // namespace

void queue_visit(core& state, shelf& target, const request_terms& terms) noexcept
try {
    shelf_visit::queue(state, target, terms);
} catch (const std::bad_alloc&) {
    abort_all(target, boost::asio::error::no_memory);
}

} // namespace spillway::detail
