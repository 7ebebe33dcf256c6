// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <array>
#include <cstddef>

namespace spillway {

/// Which tasks start first, and get into a pool that others have filled. For `with`, or for one
/// call.
enum class priority : unsigned char {
    low,
    normal, ///< Of all that has no other.
    high,
    critical,
};

/// Lowest first.
inline constexpr std::array priorities{priority::low, priority::normal, priority::high,
                                       priority::critical};

/// One `T` for each priority.
template <class T>
struct per_priority
{
    constexpr T& operator[](priority rank) noexcept
    {
        return values[static_cast<std::size_t>(rank)];
    }
    constexpr const T& operator[](priority rank) const noexcept
    {
        return values[static_cast<std::size_t>(rank)];
    }

    std::array<T, priorities.size()> values{};
};

/// Its name as it is written in code.
constexpr const char* to_string(priority rank) noexcept
{
    return per_priority<const char*>{{"low", "normal", "high", "critical"}}[rank];
}

/// The priority of the calling code's request.
SPILLWAY_DECL priority current_priority() noexcept;

} // namespace spillway
