// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/propagator.hpp>

#include <boost/container/small_vector.hpp>

#include <atomic>
#include <memory>
#include <vector>

namespace spillway::detail {

struct context_values
{
    struct entry
    {
        context_key key;
        std::shared_ptr<const void> value;
    };

    const void* find(context_key key) const noexcept
    {
        for (const entry& candidate : entries) {
            if (candidate.key == key)
                return candidate.value.get();
        }
        return nullptr;
    }

    mutable std::atomic<std::size_t> references{1};
    boost::container::small_vector<entry, 2> entries;
};

using propagator_list = std::vector<std::shared_ptr<const propagator_hooks>>;

/// Null when there are none. A list is never changed or freed, so it can be read without a lock.
inline constinit std::atomic<const propagator_list*> propagators{nullptr};

/// After each task, so that nothing that it set reaches the next.
inline void clear_propagated_variables() noexcept
{
    if (const propagator_list* const list = propagators.load(std::memory_order_acquire))
        [[unlikely]] {
        for (const auto& hooks : *list)
            hooks->clear();
    }
}

} // namespace spillway::detail
