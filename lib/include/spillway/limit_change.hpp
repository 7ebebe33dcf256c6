// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <cstddef>

namespace spillway {

/// A move of the thread limit that `growth_order::adaptive` chooses.
struct limit_change
{
    enum class cause : unsigned char {
        more_throughput, ///< More threads got more done.
        no_gain,         ///< Fewer threads got as much done, or more.
        bursts,          ///< The pool keeps up on average, but not with its bursts.
        overruns,        ///< Tasks were running past their deadlines.
        stall,           ///< Tasks were queued and none was ending.
        unused,          ///< The threads were no longer needed.
    };

    std::size_t from = 0;
    std::size_t to = 0;
    cause why{};
};

/// The cause in words, for a log.
SPILLWAY_DECL const char* describe(limit_change::cause why) noexcept;

} // namespace spillway
