// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>

#include <boost/asio/execution_context.hpp>
#include <boost/intrusive/list_hook.hpp>

#include <thread>

namespace spillway {
class pool;
}

namespace spillway::detail {

/// Destroys the handlers that a stopped pool holds, and with them its suspended coroutines. While
/// this object lives, no other thread unwinds that pool or ends its destructor.
class unwinding : public boost::intrusive::list_base_hook<>
{
public:
    /// For the pool's destructor.
    explicit unwinding(pool& dying) noexcept;
    unwinding(const unwinding&) = delete;
    unwinding& operator=(const unwinding&) = delete;
    ~unwinding();

    /// Unwinds a pool ahead of its destructor, if it has stopped and its workers have left.
    static void if_stopped(core& state);

    /// Whether `if_stopped` has unwound the pool, whose services are then shut down for good.
    static bool has_happened(pool& owner);

    /// Whether this thread is shutting `context` down for `if_stopped`, not for its destructor.
    static bool is_early(const boost::asio::execution_context& context) noexcept;

    /// Whether the calling thread made this object.
    bool is_on_this_thread() const noexcept { return thread_ == std::this_thread::get_id(); }

private:
    enum class access : unsigned char {
        denied,
        first,
        nested,
    };

    explicit unwinding(core& state) noexcept : state_(&state) {}

    access try_enter() noexcept;
    void report_abandoned() const noexcept;
    void destroy_handlers() const noexcept;

    const core_ptr state_;
    const std::thread::id thread_ = std::this_thread::get_id();
};

} // namespace spillway::detail
