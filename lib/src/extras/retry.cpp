// SPDX-License-Identifier: BSL-1.0

#include "base/reporter.hpp"
#include "base/settings.hpp"
#include "base/task_access.hpp"

#include <spillway/detail/pool_access.hpp>
#include <spillway/pool.hpp>
#include <spillway/retry.hpp>
#include <spillway/with.hpp>

#include <boost/asio/executor_work_guard.hpp>

#include <atomic>
#include <list>
#include <mutex>
#include <optional>

namespace spillway {
namespace detail {
namespace {

struct retry_rule
{
    retry_options settings;
    std::function<void(task)> give_up;
    std::atomic<std::size_t> pending{0};
};

/// The tasks that are pausing before another try at one pool.
class retry_service : public boost::asio::execution_context::service
{
public:
    static inline boost::asio::execution_context::id id;

    explicit retry_service(boost::asio::execution_context& owner)
        : service(owner), clock_(clock_of(static_cast<pool&>(owner)))
    {
    }

    void add(task refused, pool& target, const std::shared_ptr<retry_rule>& rule)
    {
        std::unique_lock lock(mutex_);
        if (rule->settings.attempts == 0 || rule->pending >= rule->settings.max_pending) {
            lock.unlock();
            rule->give_up(std::move(refused));
            return;
        }
        pausing& added = pausing_.emplace_front(*this, target, rule);
        added.position = pausing_.begin();
        added.refused = std::move(refused);
        added.timer.ring_by(clock_.after(added.delay));
        added.on_close.emplace(closing_token(target),
                               [&added] { added.timer.ring_by(time_point::min()); });
    }

private:
    struct pausing
    {
        pausing(retry_service& service, pool& target, std::shared_ptr<retry_rule> shared_rule)
            : service(service),
              work(target.get_executor()),
              rule(std::move(shared_rule)),
              delay(std::min(rule->settings.first_delay, rule->settings.max_delay)),
              timer(service.timers_, try_again, this)
        {
            ++rule->pending;
        }
        pausing(const pausing&) = delete;
        pausing& operator=(const pausing&) = delete;

        ~pausing()
        {
            on_close.reset();
            timer.cancel();
            --rule->pending;
            if (refused) {
                pool& target = work.get_executor().context();
                const reporter& errors = reporter_of(target);
                errors.call_in_context(task_access::context_of(refused), [&] {
                    errors.guard([this] {
                        with(no_deadline, [this] { rule->give_up(std::move(refused)); });
                    });
                });
            }
        }

        retry_service& service;
        boost::asio::executor_work_guard<pool::executor_type> work;
        std::shared_ptr<retry_rule> rule;
        std::size_t attempts = 0;
        duration delay;
        task refused;
        std::list<pausing>::iterator position;
        timer_thread::timer timer;
        std::optional<std::stop_callback<std::function<void()>>> on_close; // ends the pause
    };

    static void try_again(void* erased) noexcept
    {
        pausing& entry = *static_cast<pausing*>(erased);
        pool& target = entry.work.get_executor().context();
        bool taken = false;
        reporter_of(target).call_hook(
            std::function([&] { taken = target.try_post(std::move(entry.refused)); }));

        const retry_options& settings = entry.rule->settings;
        if (!taken && ++entry.attempts < settings.attempts &&
            !closing_token(target).stop_requested()) {
            entry.delay += std::min(entry.delay, settings.max_delay - entry.delay);
            entry.timer.ring_by(entry.service.clock_.after(entry.delay));
            return;
        }
        entry.service.finish(entry);
    }

    void finish(pausing& entry) noexcept
    {
        const std::lock_guard ending(ending_);
        std::list<pausing> finished;
        const std::lock_guard lock(mutex_);
        if (!shut_down_)
            finished.splice(finished.end(), pausing_, entry.position);
    }

    void shutdown() override
    {
        std::list<pausing> finished;
        const std::lock_guard ending(ending_);
        const std::lock_guard lock(mutex_);
        shut_down_ = true;
        finished.splice(finished.end(), pausing_);
    }

    const pool_clock clock_;
    timer_thread timers_{clock_, "spillway.retry"};
    std::mutex ending_; // held while a task is given up, so that the pool outlives that
    std::mutex mutex_;
    std::list<pausing> pausing_;
    bool shut_down_ = false;
};

} // namespace
} // namespace detail

policy retry(const retry_options& settings, detail::plain_function<task> give_up)
{
    detail::require_within("attempts", settings.attempts, 0, detail::largest_count);
    detail::require_positive("first_delay", settings.first_delay);
    detail::require_positive("max_delay", settings.max_delay);
    detail::require_within("max_pending", settings.max_pending, 0, detail::largest_count);
    if (!give_up.target)
        detail::throw_invalid("give_up", "empty", "must take the tasks that are still refused");

    auto rule = std::make_shared<detail::retry_rule>();
    rule->settings = settings;
    rule->give_up = std::move(give_up.target);
    return hand_to([rule](task refused, pool& target) {
        boost::asio::execution_context& services = target;
        boost::asio::use_service<detail::retry_service>(services).add(std::move(refused), target,
                                                                      rule);
    });
}

} // namespace spillway
