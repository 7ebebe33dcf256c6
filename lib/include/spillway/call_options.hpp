// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/deadline.hpp>
#include <spillway/detail/access.hpp>
#include <spillway/detail/request_terms.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/in_order.hpp>
#include <spillway/label.hpp>
#include <spillway/policy.hpp>
#include <spillway/priority.hpp>
#include <spillway/tenant.hpp>

#include <concepts>
#include <optional>
#include <utility>

namespace spillway {

/// A limit on time in the queue for one call, in place of `options::max_queue_time`.
struct expire_after
{
    explicit expire_after(saturating_duration limit) noexcept : limit(limit) {}

    saturating_duration limit;
};

/// If the call's deadline passes or it is cancelled while its task runs, the future or awaiter
/// hears at once. The task is asked to stop and is counted until it ends, so it must own all that
/// it uses. Its result is dropped, and its exception goes to the error handler, unless that is only
/// `operation_aborted`.
inline constexpr struct leave_running_t
{
    explicit leave_running_t() = default;
} leave_running{};

namespace detail {

template <class T, class... Choices>
concept one_of = (std::same_as<T, Choices> || ...);

template <class T>
concept call_option = one_of<T, policy, expire_after, leave_running_t, in_order, deadline,
                             no_deadline_t, priority, tenant, label>;

} // namespace detail

// GCC 12 takes an empty `optional` for one whose value may be destroyed uninitialised.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

/// What one call, or a request under `with`, does differently: one option, or `{several}` in any
/// order. Of two of a kind, the later counts.
///
/// | For | Options |
/// |---|---|
/// | a request or a call | `deadline`, `no_deadline`, a `priority`, `tenant`, `label` |
/// | a call | a `policy`, `expire_after`, `leave_running`, `in_order` |
class call_options
{
public:
    call_options() = default;

    template <detail::call_option... Options>
    call_options(Options... given) noexcept
    {
        (set(std::move(given)), ...);
    }

    const std::optional<policy>& when_full() const noexcept { return when_full_; }
    std::optional<duration> max_queue_time() const noexcept { return max_queue_time_; }
    bool leaves_running() const noexcept { return leaves_running_; }

private:
    friend detail::access;

    void set(policy when_full) noexcept { when_full_ = std::move(when_full); }
    void set(expire_after expiry) noexcept { max_queue_time_ = expiry.limit; }
    void set(leave_running_t) noexcept { leaves_running_ = true; }
    void set(in_order order) noexcept { key_ = std::move(order.key_); }
    void set(priority rank) noexcept { request_.rank = rank; }
    void set(tenant owner) noexcept { request_.tenant = std::move(owner.name_); }
    void set(label kind) noexcept { request_.label = std::move(kind.name_); }
    void set(deadline limit) noexcept { request_.deadline = limit; }
    void set(no_deadline_t) noexcept { request_.drops_deadline = true; }

    std::optional<policy> when_full_;
    std::optional<duration> max_queue_time_;
    bool leaves_running_ = false;
    detail::key_ptr key_;
    detail::request_options request_;
};

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

} // namespace spillway
