// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <cstddef>

namespace spillway::detail {

/// How many of a pool's permits are held.
class permit_count
{
public:
    explicit permit_count(std::size_t limit) noexcept : limit_(limit) {}

    std::size_t held() const noexcept { return held_; }
    bool is_exhausted() const noexcept { return held_ >= limit_; }

    /// Those that are held over a new limit stay held.
    void set_limit(std::size_t limit) noexcept { limit_ = limit; }

    bool try_take() noexcept
    {
        if (is_exhausted())
            return false;
        ++held_;
        return true;
    }

    void give_back() noexcept { --held_; }

private:
    std::size_t limit_;
    std::size_t held_ = 0;
};

} // namespace spillway::detail
