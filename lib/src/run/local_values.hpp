// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/worker_local.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace spillway::detail {

/// One worker's values of every `worker_local`. A task borrows a value at its first use and keeps
/// it until it ends, so a task that is nested in it gets another.
class local_values
{
public:
    void* borrow(const std::shared_ptr<const local_factory>& source);

    /// Destroys the values whose `worker_local` has gone. Call it between tasks.
    void drop_orphans() noexcept;

    void clear() noexcept;

private:
    struct entry
    {
        std::weak_ptr<const local_factory> source;
        std::shared_ptr<void> value;
        std::uint64_t borrower;
    };

    template <class Predicate>
    void drop_if(Predicate unwanted) noexcept;

    std::vector<entry> entries_;
    std::uint64_t last_borrower_ = 0;
};

} // namespace spillway::detail
