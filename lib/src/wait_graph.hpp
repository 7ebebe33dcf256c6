// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/core_ptr.hpp>

#include <boost/intrusive/list_hook.hpp>

namespace spillway::detail {

/// Records, while it lives, that the calling thread waits for a pool. It does nothing unless the
/// thread is a worker, as only workers can be waited for in turn.
class wait_edge : public boost::intrusive::list_base_hook<>
{
public:
    explicit wait_edge(const core& awaited) noexcept;
    wait_edge(const wait_edge&) = delete;
    wait_edge& operator=(const wait_edge&) = delete;
    ~wait_edge();

    /// The calling worker's pool, or null.
    core* from() const noexcept { return from_; }

    /// Whether a chain of waiting workers leads from the awaited pool back to this worker's.
    bool closes_cycle() noexcept;

private:
    core* from_;
    const core* to_;
    bool reached_ = false;
};

} // namespace spillway::detail
