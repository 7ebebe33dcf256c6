// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/core_ptr.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace spillway {

class pool;

namespace detail {

using local_factory = std::function<std::shared_ptr<void>()>;

class SPILLWAY_DECL erased_worker_local
{
public:
    erased_worker_local(const pool& owner, local_factory make);
    erased_worker_local(const erased_worker_local&) = delete;
    erased_worker_local& operator=(const erased_worker_local&) = delete;
    ~erased_worker_local();

    void* get() const;

private:
    core_ptr owner_;
    std::shared_ptr<const local_factory> make_;
};

} // namespace detail

/// One `T` for each worker of a pool, such as a database connection. Each is made on first use. It
/// is destroyed on its own thread, when that worker leaves or, once this object has gone, as soon
/// as the worker is between tasks.
///
/// A task that runs inside another, as in `future::get`, never gets a value that the outer one has
/// used. So a worker has one for each level of nesting at which it is used.
template <class T>
class worker_local
{
public:
    /// `make` returns a `T`, which need not be movable. Workers may call it at the same time.
    template <class Factory>
    worker_local(const pool& owner, Factory make)
        : values_(owner, [make = std::move(make)] { return std::shared_ptr<T>(new T(make())); })
    {
    }

    explicit worker_local(const pool& owner) : worker_local(owner, [] { return T(); }) {}

    /// The calling worker's value. Do not keep it across a `co_await`.
    /// @throws Whatever the factory throws, and the next call tries again; `std::logic_error` if
    /// the thread is not a worker of the pool, as under `caller_runs`.
    T& get() const { return *static_cast<T*>(values_.get()); }

    T& operator*() const { return get(); }
    T* operator->() const { return std::addressof(get()); }

private:
    detail::erased_worker_local values_;
};

} // namespace spillway
