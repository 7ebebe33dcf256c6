// SPDX-License-Identifier: BSL-1.0

#include "base/process_wide.hpp"

#include <pthread.h>

namespace spillway::detail {

unsigned fork_generation() noexcept
{
    static constinit unsigned generation = 0;
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { ++generation; });
    return generation;
}

} // namespace spillway::detail
