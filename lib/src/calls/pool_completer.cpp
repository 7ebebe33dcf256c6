// SPDX-License-Identifier: BSL-1.0
#include "base/task_access.hpp"
#include "calls/initiation_scope.hpp"
#include "calls/side_thread.hpp"
#include "run/intake.hpp"
#include "run/teardown.hpp"

#include <spillway/detail/pool_completer.hpp>

namespace spillway::detail {
namespace {

void run_here(core& state, const task_source& source) noexcept
{
    state.guard([&] {
        const context_scope cleared{context()};
        with_stack_room(*source.type, [&](void* storage) {
            source.build(storage);
            source.type->run(storage);
        });
    });
}

/// A handler on its way to a thread. If it does not get there, for lack of memory or because the
/// pool has gone, it runs where it is dropped.
class sure_completion
{
public:
    sure_completion(core& state, task function) noexcept
        : state_(&state), function_(std::move(function))
    {
    }
    sure_completion(sure_completion&&) noexcept = default;
    ~sure_completion() { run(); }

    void run() noexcept
    {
        if (function_)
            state_->guard([this] { call_in(context(), function_); });
    }

    core& state() const noexcept { return *state_; }

private:
    core_ptr state_;
    task function_;
};

void complete_aside(pool& owner, sure_completion completion)
{
    core& state = core::of(owner);
    if (state.manual) {
        state.manual->add(
            [shared = std::make_shared<sure_completion>(std::move(completion))](bool) {
                shared->run();
                return true;
            });
    } else {
        side_thread::loop_of(owner)->deliver(
            pool_completer(state),
            [completion = std::move(completion)]() mutable { completion.run(); });
    }
}

void complete_after_stop(sure_completion completion)
{
    pool* const owner = completion.state().owner();
    if (owner && initiation_scope::is_open())
        complete_aside(*owner, std::move(completion));
    else
        completion.run();
}

/// A completion in the pool's queue. If the pool is cancelled first, it runs then.
class queued_completion
{
public:
    explicit queued_completion(sure_completion completion)
        : completion_(std::move(completion)),
          on_cancel_(completion_.state().sched.sources().cancelling.get_token(), rescue{this})
    {
    }

    void run()
    {
        if (!claimed_.test_and_set())
            completion_.run();
    }

    void run_outside_queue() noexcept
    {
        if (claimed_.test_and_set())
            return;
        // A local, as the handler may cause this object's destruction.
        const core_ptr state(&completion_.state());
        state->guard([this] { complete_after_stop(std::move(completion_)); });
    }

private:
    struct rescue
    {
        void operator()() const noexcept { self->run_outside_queue(); }

        queued_completion* self;
    };

    sure_completion completion_;
    std::atomic_flag claimed_;
    std::stop_callback<rescue> on_cancel_;
};

} // namespace

pool_completer::pool_completer(core& target) noexcept : state_(&target)
{
    state_->work_started();
}

pool_completer::pool_completer(const pool_completer& other) noexcept : state_(other.state_)
{
    state_->work_started();
}

pool_completer::~pool_completer()
{
    if (state_)
        state_->work_finished();
}

void pool_completer::complete(const task_source& source, occasion why,
                              const queue_node& ended) const
{
    if (why == occasion::task_returned && state_->own_worker() && !initiation_scope::is_open()) {
        run_here(*state_, source);
        return;
    }
    const priority rank = ended.rank; // the job may go with `source`
    const tenant_ptr tenant = ended.tenant;
    task function;
    try {
        function = task_access::build(source);
    } catch (const std::bad_alloc&) {
        run_here(*state_, source);
        return;
    }
    sure_completion completion(*state_, std::move(function));
    if (why == occasion::refusal) {
        const auto send = [&](pool& owner) { complete_aside(owner, std::move(completion)); };
        if (!visit_unless_stopped(*state_, send))
            complete_after_stop(std::move(completion));
        return;
    }
    // It may run the handler at once, and no handler may run during a visit.
    auto queued = std::make_unique<queued_completion>(std::move(completion));
    const auto send = [&](pool&) {
        auto handler = [queued = std::move(queued)] { queued->run(); };
        const auto offer = [&](const task_source& made) {
            admit(*state_, {.source = made,
                            .way = route::tracked_executor,
                            .order = task_class::of(rank, tenant)});
        };
        with_source<decltype(handler), task_kind::handler>(std::allocator<void>(), offer,
                                                           std::move(handler));
    };
    if (!visit_unless_stopped(*state_, send))
        queued->run_outside_queue();
}

} // namespace spillway::detail
