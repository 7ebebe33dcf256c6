// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>

namespace spillway {
class pool;
}

namespace spillway::detail {

/// A pool's state, which futures and permits keep alive after the pool has gone.
class core;

SPILLWAY_DECL void intrusive_ptr_add_ref(core* state) noexcept;
SPILLWAY_DECL void intrusive_ptr_release(core* state) noexcept;

SPILLWAY_DECL core& core_of(const pool& owner) noexcept;

/// Null once the pool has been destroyed.
SPILLWAY_DECL pool* owner_of(const core& state) noexcept;

using core_ptr = boost::intrusive_ptr<core>;

} // namespace spillway::detail
