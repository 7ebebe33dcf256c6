// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/policy.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <functional>
#include <memory>

namespace spillway::detail {

/// The argument of `spill_to` or `hand_to`.
struct policy_target
{
    boost::asio::any_io_executor executor = {};
    pool* executor_pool = nullptr; // if that executor is a pool's own
    std::function<void(task, pool&)> handler = {};

    static const std::shared_ptr<const policy_target>& of(const policy& rule) noexcept
    {
        return rule.target_;
    }

    static policy make(policy::kind type, duration wait_limit,
                       std::shared_ptr<const policy_target> target) noexcept
    {
        policy made = reject;
        made.type_ = type;
        made.wait_limit_ = wait_limit;
        made.target_ = std::move(target);
        return made;
    }
};

} // namespace spillway::detail
