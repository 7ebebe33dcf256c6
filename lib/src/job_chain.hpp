// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/job.hpp>

#include <utility>

namespace spillway::detail {

/// Jobs that are taken out under the door, to be refused in order once it is unlocked. It never
/// allocates, and must be emptied.
class job_chain
{
public:
    job_chain() = default;
    job_chain(const job_chain&) = delete;
    job_chain& operator=(const job_chain&) = delete;

    void push(job_ptr removed) noexcept
    {
        job* const added = removed.detach();
        (first_ ? last_->next_in_chain_ : first_) = added;
        last_ = added;
    }

    /// Null when none is left.
    job_ptr pop() noexcept
    {
        return {first_ ? std::exchange(first_, first_->next_in_chain_) : nullptr, false};
    }

    template <class Function>
    void for_each(Function function) const
    {
        for (job* next = first_; next; next = next->next_in_chain_)
            function(*next);
    }

private:
    job* first_ = nullptr;
    job* last_ = nullptr;
};

} // namespace spillway::detail
