// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/intrusive/list_hook.hpp>

#include <cstdint>
#include <functional>
#include <list>
#include <memory>

namespace spillway::detail {

/// A spawn's place in the order in which coroutines are given to their strand. Workers take spawns
/// from the queue side by side, so one may be ready before an earlier one.
///
/// A turn waits only for calls that had returned when its own began. Those are ahead of it for a
/// permit too, whereas a concurrent call may be waiting for the very permit that this one holds.
class spawn_turn : public boost::intrusive::list_base_hook<>,
                   public std::enable_shared_from_this<spawn_turn>
{
public:
    /// Joins the end of the line of `pool`.
    spawn_turn(boost::asio::execution_context& pool, boost::asio::any_io_executor strand);
    spawn_turn(const spawn_turn&) = delete;
    spawn_turn& operator=(const spawn_turn&) = delete;
    ~spawn_turn() { pass(); }

    /// Says that the spawning call has returned.
    void note_offered() noexcept;

    /// Whether no earlier spawn has yet to reach the strand. Once true, it stays so.
    bool is_due() noexcept;

    /// Calls `hand_over` when the turn is due, on the thread that makes it so, and then passes the
    /// turn. It must not throw or block. If the pool is destroyed first, so is `hand_over`.
    void when_due(std::function<void()> hand_over);

    /// Leaves the line, because the strand has the coroutine or never will. It may be repeated.
    void pass() noexcept;

private:
    struct line;
    class line_service;
    using turn_list = std::list<std::shared_ptr<spawn_turn>>;

    spawn_turn* find_predecessor() noexcept;
    static void sort_out(turn_list& waiting, turn_list& due) noexcept;
    void leave(turn_list& due) noexcept;
    static void hand_over_all(turn_list& due) noexcept;

    const std::shared_ptr<line> line_;
    std::function<void()> hand_over_; // belongs to whoever has this turn in a list

    // Guarded by the line's mutex.
    boost::asio::any_io_executor strand_;
    std::uint64_t began_ = 0;
    std::uint64_t offered_ = UINT64_MAX;
    turn_list followers_;
};

} // namespace spillway::detail
