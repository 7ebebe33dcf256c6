// SPDX-License-Identifier: BSL-1.0
#pragma once

namespace spillway::detail {

/// The `io_context`, as far as the scheduler must use it under its lock: the end of a join has to
/// give up a unit of work and see the result in one step.
class work_source
{
public:
    /// One unit of work, which keeps it from stopping by itself.
    virtual void retain() noexcept = 0;
    virtual void release() noexcept = 0;

    /// Its operations, handlers (also those that are running) and work guards.
    virtual long outstanding() const noexcept = 0;

    virtual void stop() noexcept = 0;
    virtual bool stopped() const noexcept = 0;
    virtual void restart() noexcept = 0;

protected:
    ~work_source() = default;
};

} // namespace spillway::detail
