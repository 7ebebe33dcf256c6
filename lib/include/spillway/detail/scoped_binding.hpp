// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/detail/config.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>

namespace spillway::detail {

class binding_state;

SPILLWAY_DECL void intrusive_ptr_add_ref(binding_state* state) noexcept;
SPILLWAY_DECL void intrusive_ptr_release(binding_state* state) noexcept;

using binding_ptr = boost::intrusive_ptr<binding_state>;

/// Binds a context to a coroutine's executor for as long as this object lives.
///
/// Sockets, timers and strands keep copies of that executor for longer. Once the binding has ended
/// those copies hold no values, run their handlers in an empty context, and meet a pool's policy.
class SPILLWAY_DECL scoped_binding
{
public:
    /// Whether what goes through the executor is admitted work, which never meets a pool's policy.
    enum class admission : bool {
        inherited, // from the binding that this one replaces
        granted,
    };

    /// Whether `executor` is one that `bind` returned.
    static bool made(const boost::asio::any_io_executor& executor) noexcept;

    /// `granted` if `executor` has a binding to which that was granted, and which has not ended.
    static admission admission_of(const boost::asio::any_io_executor& executor) noexcept;

    scoped_binding() = default;
    scoped_binding(scoped_binding&&) noexcept = default;
    ~scoped_binding() { end(); }

    /// Returns `executor` bound to `values`, in place of any context that it has. Call it once.
    boost::asio::any_io_executor bind(context values, const boost::asio::any_io_executor& executor,
                                      admission steps = admission::inherited);

    /// A handler that is running keeps its snapshot.
    void end() noexcept;

private:
    binding_ptr state_;
};

} // namespace spillway::detail
