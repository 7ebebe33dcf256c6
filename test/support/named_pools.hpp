// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/pool.hpp>

#include <string>
#include <utility>

namespace support {

/// A name that would break out of a label, a JSON string or a page that failed to escape it.
inline const std::string hostile_name = "a\"b\\c\n</script><img src=x onerror=alert(1)>";

/// One thread and a queue of `capacity`, which refuses; errors are ignored.
inline spillway::options small_pool(std::string name, std::size_t capacity = 2)
{
    return {.name = std::move(name),
            .core_threads = 1,
            .queue = spillway::bounded(capacity, spillway::reject),
            .on_error = [](const auto&) {}};
}

} // namespace support
