// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/lists.hpp"

#include <memory>

namespace spillway::detail {

/// The one thread that pools share. It looks in on those whose watchdogs sleep, and wakes the
/// watchdog of one that has I/O. It runs no code of the user's, takes no scheduler's lock, and
/// wakes about as often for a hundred idle pools as for one.
class sentinel;

/// A pool's place with the sentinel.
class sentinel_entry
{
public:
    /// How soon I/O has to be noticed.
    enum class urgency : unsigned char {
        high,   ///< Within 40 ms.
        normal, ///< Within 160 ms. A turn comes every 480 ms.
        low,    ///< Within 800 ms, and a turn as often.
    };

    enum class need : unsigned char {
        none,
        in_turn, ///< Its I/O seems only to wait. One such pool is woken in each turn.
        at_once, ///< In the next round, whichever other pools are woken in it.
    };

    sentinel_entry(const sentinel_entry&) = delete;
    sentinel_entry& operator=(const sentinel_entry&) = delete;

protected:
    sentinel_entry() = default;
    ~sentinel_entry() = default;

    /// Until `wake` is called, or `withdraw`. Returns false if the sentinel's thread cannot be
    /// started.
    bool enrol(urgency level) noexcept;
    void withdraw() noexcept;

    /// `withdraw`, and lets the thread end if no other pool needs it.
    void resign() noexcept;

private:
    friend sentinel;

    /// Both are called under the sentinel's lock.
    virtual need needs_waking() const noexcept = 0;
    virtual void wake() noexcept = 0;

    void forget_parents_sentinel() noexcept;

    list_hook hook_;
    urgency level_{};
    std::shared_ptr<sentinel> sentinel_;
};

} // namespace spillway::detail
