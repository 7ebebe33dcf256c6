// SPDX-License-Identifier: BSL-1.0

#include "calls/spawn_turn.hpp"

#include <boost/intrusive/list.hpp>

#include <mutex>
#include <utility>

namespace spillway::detail {

/// A pool's spawns that have yet to reach their strands, oldest first.
///
/// Strands cannot be hashed, so all share one line. A turn searches it only when it is ready, and
/// then those ahead are few: the ones that it has overtaken.
struct spawn_turn::line
{
    std::mutex mutex;
    boost::intrusive::list<spawn_turn> turns;
    std::uint64_t clock = 0;
};

/// Gives a pool its line on first use. A turn may outlive the pool, so the line is shared.
class spawn_turn::line_service : public boost::asio::execution_context::service
{
public:
    using key_type = line_service;
    static inline boost::asio::execution_context::id id;

    explicit line_service(boost::asio::execution_context& pool) : service(pool) {}

    const std::shared_ptr<line> shared = std::make_shared<line>();

private:
    // A policy may have given their predecessor to something that outlives the pool.
    void shutdown() override
    {
        turn_list waiting;
        {
            const std::lock_guard lock(shared->mutex);
            for (spawn_turn& turn : shared->turns)
                waiting.splice(waiting.end(), turn.followers_);
        }
        for (const auto& turn : waiting)
            turn->hand_over_ = nullptr;
    }
};

spawn_turn::spawn_turn(boost::asio::execution_context& pool, boost::asio::any_io_executor strand)
    : line_(boost::asio::use_service<line_service>(pool).shared), strand_(std::move(strand))
{
    const std::lock_guard lock(line_->mutex);
    began_ = ++line_->clock;
    line_->turns.push_back(*this);
}

void spawn_turn::note_offered() noexcept
{
    const std::lock_guard lock(line_->mutex);
    offered_ = ++line_->clock;
}

bool spawn_turn::is_due() noexcept
{
    const std::lock_guard lock(line_->mutex);
    return find_predecessor() == nullptr;
}

void spawn_turn::when_due(std::function<void()> hand_over)
{
    turn_list self{shared_from_this()};
    turn_list due;
    hand_over_ = std::move(hand_over);
    {
        const std::lock_guard lock(line_->mutex);
        sort_out(self, due);
    }
    hand_over_all(due);
}

void spawn_turn::pass() noexcept
{
    turn_list due;
    leave(due);
    hand_over_all(due);
}

// Call with the line locked.
spawn_turn* spawn_turn::find_predecessor() noexcept
{
    for (auto earlier = line_->turns.iterator_to(*this); earlier != line_->turns.begin();) {
        --earlier;
        if (earlier->offered_ < began_ && earlier->strand_ == strand_)
            return &*earlier;
    }
    return nullptr;
}

// Moves each of `waiting` behind its predecessor, or else to `due`. Call with the line locked.
void spawn_turn::sort_out(turn_list& waiting, turn_list& due) noexcept
{
    while (!waiting.empty()) {
        spawn_turn* const predecessor = waiting.front()->find_predecessor();
        turn_list& destination = predecessor ? predecessor->followers_ : due;
        destination.splice(destination.end(), waiting, waiting.begin());
    }
}

void spawn_turn::leave(turn_list& due) noexcept
{
    boost::asio::any_io_executor released; // after the lock, as it may be tracked
    const std::lock_guard lock(line_->mutex);
    if (!is_linked())
        return;
    line_->turns.erase(line_->turns.iterator_to(*this));
    released = std::move(strand_);
    sort_out(followers_, due);
}

// A loop, since each may free the next of a long chain.
void spawn_turn::hand_over_all(turn_list& due) noexcept
{
    for (; !due.empty(); due.pop_front()) {
        spawn_turn& next = *due.front();
        std::exchange(next.hand_over_, nullptr)();
        next.leave(due);
    }
}

} // namespace spillway::detail
