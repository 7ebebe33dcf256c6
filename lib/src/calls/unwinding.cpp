// SPDX-License-Identifier: BSL-1.0

#include "calls/unwinding.hpp"

#include "run/phases.hpp"
#include "run/teardown.hpp"

#include <boost/intrusive/list.hpp>

#include <pthread.h>

#include <algorithm>
#include <memory>
#include <mutex>

namespace spillway::detail {
namespace {

using boost::asio::execution_context;

struct unwinding_list
{
    spin_lock lock;
    boost::intrusive::list<unwinding> entries;
};

unwinding_list& all_unwindings()
{
    // Never destroyed, as pools may be static, and not on the heap, as a destructor needs it.
    static union immortal {
        immortal() : list() {}
        ~immortal() {} // NOLINT(modernize-use-equals-default)
        unwinding_list list;
    } storage;
    return storage.list;
}

// The entries are on their threads' stacks, which a forked child gives to new threads.
void forget_parents_unwindings() noexcept
{
    unwinding_list& all = all_unwindings();
    std::construct_at(&all.lock);
    all.entries.remove_if([](const unwinding& entry) { return !entry.is_on_this_thread(); });
}

[[maybe_unused]] const int unwindings_survive_fork =
    pthread_atfork([] { all_unwindings().lock.lock(); }, [] { all_unwindings().lock.unlock(); },
                   forget_parents_unwindings);

thread_local constinit const execution_context* unwound_early = nullptr;

/// Its presence says that a pool has been unwound early.
class unwound_mark : public execution_context::service
{
public:
    static inline execution_context::id id;

    explicit unwound_mark(execution_context& owner) : service(owner) {}

private:
    void shutdown() override {}
};

/// Names a member that is protected, but which Asio's own contexts call more than once too.
struct context_members : execution_context
{
    using execution_context::shutdown;
};

} // namespace

unwinding::unwinding(pool& dying) noexcept : unwinding(core::of(dying))
{
    for (unsigned round = 0; try_enter() == access::denied;)
        back_off(round++);
    report_abandoned();
    destroy_handlers();
}

unwinding::~unwinding()
{
    unwinding_list& all = all_unwindings();
    const std::lock_guard lock(all.lock);
    if (is_linked())
        all.entries.erase(all.entries.iterator_to(*this));
}

void unwinding::if_stopped(core& state)
{
    unwinding self(state);
    const access entered = self.try_enter();
    pool* const owner = state.owner();
    if (entered == access::denied || !owner)
        return;
    execution_context& services = *owner;
    if (entered == access::first && !has_happened(*owner)) {
        if (!state.sched.has_stopped() || !await_end(state, now()))
            return;
        boost::asio::use_service<unwound_mark>(services);
        self.report_abandoned();
    }
    const execution_context* const outer = std::exchange(unwound_early, &services);
    self.destroy_handlers();
    unwound_early = outer;
}

bool unwinding::has_happened(pool& owner)
{
    execution_context& services = owner;
    return boost::asio::has_service<unwound_mark>(services);
}

bool unwinding::is_early(const execution_context& context) noexcept
{
    return unwound_early == &context;
}

unwinding::access unwinding::try_enter() noexcept
{
    unwinding_list& all = all_unwindings();
    const std::lock_guard lock(all.lock);
    const auto holder =
        std::find_if(all.entries.begin(), all.entries.end(),
                     [&](const unwinding& other) { return other.state_ == state_; });
    if (holder != all.entries.end())
        return holder->thread_ == thread_ ? access::nested : access::denied;
    all.entries.push_back(*this);
    return access::first;
}

// Only what is queued beforehand was ever runnable. The rest is coroutines being unwound.
void unwinding::report_abandoned() const noexcept
{
    const std::size_t queued = state_->stats().queued;
    if (const std::size_t abandoned = queued + take_set_aside(*state_).size(); abandoned > 0)
        state_->report_abandoned(abandoned);
}

void unwinding::destroy_handlers() const noexcept
{
    execution_context& services = *state_->owner();
    state_->expects_shutdown.store(true, std::memory_order_relaxed);
    (services.*&context_members::shutdown)();
    destroy_queued_tasks(*state_);
}

} // namespace spillway::detail
