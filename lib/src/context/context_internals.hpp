// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/propagated_variables.hpp"

#include <spillway/context.hpp>
#include <spillway/detail/task_label.hpp>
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
    task_label label; // of its `request_terms`, and of the last spawn
    boost::container::small_vector<entry, 2> entries;
};

using propagator_list = std::vector<std::shared_ptr<const propagator_hooks>>;

/// The living propagators, or null; the result keeps their functions alive. Ask `has_propagators`
/// first.
std::shared_ptr<const propagator_list> living_propagators() noexcept;

} // namespace spillway::detail
