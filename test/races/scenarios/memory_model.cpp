// SPDX-License-Identifier: BSL-1.0

// A check on the checker: a fault that shows in no interleaving, but only through a stale load.

#include "parts.hpp"

#include <atomic>

namespace races {
namespace {

mutant release_for_sequential("release_for_sequential", "store_buffering");

const scenario store_buffering("store_buffering", [] {
    std::atomic<bool> flags[2] = {};
    bool saw_other[2] = {};
    const auto raise_and_look = [&](int side) {
        const bool is_weak = release_for_sequential.is_active;
        flags[side].store(true, is_weak ? std::memory_order_release : std::memory_order_seq_cst);
        saw_other[side] =
            flags[1 - side].load(is_weak ? std::memory_order_acquire : std::memory_order_seq_cst);
    };
    std::jthread other(raise_and_look, 1);
    raise_and_look(0);
    other.join();
    expect(saw_other[0] || saw_other[1], "each thread missed the other's store");
});

} // namespace
} // namespace races
