// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/deadline.hpp>
#include <spillway/detail/request_terms.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/policy.hpp>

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
/// it uses. Its result is dropped, and its exception goes to the error handler.
inline constexpr struct leave_running_t
{
    explicit leave_running_t() = default;
} leave_running{};

namespace detail {

template <class T, class... Choices>
concept one_of = (std::same_as<T, Choices> || ...);

template <class T>
concept call_option = one_of<T, policy, expire_after, leave_running_t, deadline, no_deadline_t>;

} // namespace detail

/// What one call, or a request under `with`, does differently: one option, or `{several}` in any
/// order. Of two of a kind, the later counts.
///
/// | For | Options |
/// |---|---|
/// | a request or a call | `deadline`, `no_deadline` |
/// | a call | a `policy`, `expire_after`, `leave_running` |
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

    /// The part that follows a request. For the library's own use.
    const detail::request_options& for_request() const noexcept { return request_; }

private:
    void set(policy when_full) noexcept { when_full_ = std::move(when_full); }
    void set(expire_after expiry) noexcept { max_queue_time_ = expiry.limit; }
    void set(leave_running_t) noexcept { leaves_running_ = true; }
    void set(deadline limit) noexcept { request_.deadline = limit; }
    void set(no_deadline_t) noexcept { request_.drops_deadline = true; }

    std::optional<policy> when_full_;
    std::optional<duration> max_queue_time_;
    bool leaves_running_ = false;
    detail::request_options request_;
};

} // namespace spillway
