// SPDX-License-Identifier: BSL-1.0

// What the lower layers need from run/ in order to link.

#include "core.hpp"

#include <spillway/permit.hpp>

namespace spillway {

void detail::intrusive_ptr_add_ref(core* state) noexcept
{
    ++state->references;
}

void detail::intrusive_ptr_release(core* state) noexcept
{
    --state->references;
}

void permit::release() noexcept
{
    owner_.reset();
}

} // namespace spillway
