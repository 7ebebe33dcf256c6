// SPDX-License-Identifier: BSL-1.0

#include "registry.hpp"

#include <list>
#include <mutex>

namespace spillway {
namespace {

struct pool_registry
{
    std::recursive_mutex mutex;
    std::list<pool*> pools;
};

pool_registry& all_pools()
{
    static auto& registry = *new pool_registry; // a pool may outlive any static object
    return registry;
}

} // namespace

void detail::register_pool(pool& added)
{
    const std::lock_guard lock(all_pools().mutex);
    all_pools().pools.push_back(&added);
}

void detail::unregister_pool(pool& removed) noexcept
{
    const std::lock_guard lock(all_pools().mutex);
    all_pools().pools.remove(&removed);
}

void for_each_pool(const std::function<void(pool&)>& visit)
{
    const std::lock_guard lock(all_pools().mutex);
    for (pool* const member : all_pools().pools)
        visit(*member);
}

} // namespace spillway
