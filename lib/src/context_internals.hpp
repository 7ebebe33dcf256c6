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
        bool is_propagated = false;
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

/// All that a task reads while there is no propagator.
inline constinit std::atomic<bool> has_propagators{false};

/// The living propagators, or null; the result keeps their functions alive. Ask `has_propagators`
/// first.
std::shared_ptr<const propagator_list> living_propagators() noexcept;

void clear_each_propagated_variable() noexcept;

/// After each task, so that nothing that it set reaches the next.
inline void clear_propagated_variables() noexcept
{
    if (has_propagators.load(std::memory_order_relaxed)) [[unlikely]]
        clear_each_propagated_variable();
}

} // namespace spillway::detail
