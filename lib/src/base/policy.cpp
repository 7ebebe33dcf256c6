// SPDX-License-Identifier: BSL-1.0

#include "base/policy_target.hpp"
#include "base/settings.hpp"

#include <spillway/executor.hpp>
#include <spillway/pool.hpp>
#include <spillway/queue.hpp>

#include <array>

namespace spillway {

using detail::policy_target;

const char* policy::name() const noexcept
{
    static constexpr std::array names{"caller_runs",    "wait_for_room", "wait_for_room_up_to",
                                      "spill_to",       "reject",        "discard",
                                      "discard_oldest", "hand_to"};
    return names[static_cast<std::size_t>(type_)];
}

policy wait_for_room_up_to(saturating_duration limit)
{
    detail::require_not_negative("wait_for_room_up_to", limit);
    return policy_target::make(policy::kind::wait_for_room_up_to, limit, nullptr);
}

policy spill_to(const boost::asio::any_io_executor& target)
{
    if (!target)
        detail::throw_invalid("spill_to", "empty", "needs an executor");
    policy_target made{.executor = target};
    if (target.target_type() == typeid(pool::executor_type))
        made.executor_pool = &target.target<pool::executor_type>()->context();
    return policy_target::make(policy::kind::spill_to, duration::max(),
                               std::make_shared<policy_target>(std::move(made)));
}

policy hand_to(detail::plain_function<task, pool&> handler)
{
    if (!handler.target)
        detail::throw_invalid("hand_to", "empty", "needs a handler");
    return policy_target::make(
        policy::kind::hand_to, duration::max(),
        std::make_shared<policy_target>(policy_target{.handler = std::move(handler.target)}));
}

queue_options bounded(std::size_t capacity, policy when_full)
{
    if (capacity == 0)
        detail::throw_invalid("queue capacity", "0", "holds nothing; for that, use synchronous()");
    detail::require_within("queue capacity", capacity, 1, detail::largest_count);
    return {capacity, std::move(when_full)};
}

queue_options bounded(saturating_duration max_wait, policy when_full, std::size_t capacity)
{
    detail::require_positive("queue max_wait", max_wait);
    queue_options made = bounded(capacity, std::move(when_full));
    if (max_wait != duration::max())
        made.max_wait_ = max_wait;
    return made;
}

queue_options synchronous(policy when_full)
{
    return {0, std::move(when_full)};
}

queue_options unbounded()
{
    return {std::nullopt, reject};
}

} // namespace spillway
