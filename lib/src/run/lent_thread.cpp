// SPDX-License-Identifier: BSL-1.0

#include "run/lent_thread.hpp"

#include "run/core.hpp"
#include "run/worker_loop.hpp"

#include <algorithm>
#include <list>

namespace spillway::detail {
namespace {

struct loan
{
    explicit loan(core& borrower) : borrower(&borrower), self(borrower, 0) {}
    loan(const loan&) = delete;
    loan& operator=(const loan&) = delete;

    // Once the pool has gone, so may have what its hook refers to.
    ~loan()
    {
        if (!borrower->sched.begin_call_unless_destroyed())
            return;
        worker* const outer = std::exchange(this_thread.self, &self);
        {
            const task_frame frame(borrower.get());
            end_thread_state(self);
        }
        this_thread.self = outer;
        std::thread::id own = std::this_thread::get_id();
        if (borrower->caller.compare_exchange_strong(own, {}) && borrower->awaits_caller.load())
            borrower->apply(&scheduler::take_over);
        borrower->apply(&scheduler::end_call);
    }

    core_ptr borrower;
    worker self;
};

// A pointer, as a static pool is destroyed after its thread's objects.
thread_local constinit std::list<loan>* loans = nullptr;

std::list<loan>& loans_of_this_thread()
{
    thread_local const struct loan_ender
    {
        ~loan_ender()
        {
            if (!this_thread.top) // or else a task has called `exit`, and is still using one
                delete std::exchange(loans, nullptr);
        }
    } ender;
    if (!loans)
        loans = new std::list<loan>;
    return *loans;
}

} // namespace

lent_thread::lent_thread(core& borrower) : outer_(this_thread.self), self_(borrower.own_worker())
{
    bool is_new = false;
    if (!self_) {
        watch_for_exit();
        std::list<loan>& all = loans_of_this_thread();
        all.remove_if([](const loan& each) { return !each.borrower->owner(); });
        const auto found =
            std::ranges::find(all, &borrower, [](const loan& each) { return each.borrower.get(); });
        is_new = found == all.end();
        self_ = is_new ? &all.emplace_back(borrower).self : &found->self;
        self_->locals.drop_orphans();
    }
    this_thread.self = self_;
    was_in_reactor_ = self_->shown.in_reactor.exchange(false, std::memory_order_relaxed);
    if (is_new)
        borrower.call_hook(borrower.fixed().on_thread_start);
}

lent_thread::~lent_thread()
{
    self_->owner->flush_work(*self_);
    self_->shown.in_reactor.store(was_in_reactor_, std::memory_order_relaxed);
    this_thread.self = outer_;
}

void lent_thread::end(core& borrower) noexcept
{
    if (loans && !task_frame::on_stack(borrower))
        loans->remove_if([&](const loan& each) { return each.borrower == &borrower; });
}

} // namespace spillway::detail
