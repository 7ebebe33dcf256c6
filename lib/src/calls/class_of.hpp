// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "context/request_terms.hpp"
#include "scheduler/arrival.hpp"

namespace spillway::detail {

/// Of a task that has this context. It refers into `values`.
inline task_class class_of(const context& values) noexcept
{
    if (values.empty())
        return {};
    const request_terms& terms = terms_in(values);
    return task_class::of(terms.rank, terms.tenant);
}

} // namespace spillway::detail
