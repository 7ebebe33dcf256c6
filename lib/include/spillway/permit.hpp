// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/core_ptr.hpp>

#include <utility>

namespace spillway {

namespace detail {
struct permit_access;
}

/// One of a pool's `options::permits`. Keep it in a session to bound how many sessions there are.
/// It may outlive the pool.
class SPILLWAY_DECL permit
{
public:
    permit() = default;
    permit(permit&&) noexcept = default;
    permit& operator=(permit other) noexcept
    {
        owner_.swap(other.owner_);
        return *this;
    }
    ~permit()
    {
        if (owner_)
            release();
    }

    /// Whether this object holds a permit.
    explicit operator bool() const noexcept { return owner_ != nullptr; }

    /// Gives the permit back, if this object holds one.
    void release() noexcept;

private:
    friend detail::permit_access;

    explicit permit(detail::core_ptr owner) noexcept : owner_(std::move(owner)) {}

    detail::core_ptr owner_;
};

} // namespace spillway
