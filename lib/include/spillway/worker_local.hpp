// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/context.hpp>
#include <spillway/detail/config.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace spillway {

class pool;

namespace detail {
SPILLWAY_DECL void* worker_value(const pool& owner, context_key key,
                                 const std::function<std::shared_ptr<void>()>& make);
}

/// One `T` for each worker of a pool, such as a database connection. Each is made on first use,
/// and destroyed on its own thread when that worker leaves, even if this object has gone before.
template <class T>
class worker_local
{
public:
    /// `make` returns a `T`, which need not be movable. Workers may call it at the same time.
    template <class Factory>
    worker_local(const pool& owner, Factory make)
        : owner_(&owner),
          make_([make = std::move(make)] { return std::shared_ptr<T>(new T(make())); })
    {
    }

    explicit worker_local(const pool& owner) : worker_local(owner, [] { return T(); }) {}

    worker_local(const worker_local&) = delete;
    worker_local& operator=(const worker_local&) = delete;

    /// The calling worker's value. Do not keep it across a `co_await`.
    /// @throws Whatever the factory throws, and the next call tries again; `std::logic_error` if
    /// the thread is not a worker of the pool, as under `caller_runs`.
    T& get() const { return *static_cast<T*>(detail::worker_value(*owner_, key_, make_)); }

    T& operator*() const { return get(); }
    T* operator->() const { return std::addressof(get()); }

private:
    const pool* owner_;
    detail::context_key key_ = detail::new_context_key();
    std::function<std::shared_ptr<void>()> make_;
};

} // namespace spillway
