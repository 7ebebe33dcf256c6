// SPDX-License-Identifier: BSL-1.0

#include "run/registry.hpp"

#include "base/process_wide.hpp"

#include <list>
#include <mutex>

namespace spillway {
namespace {

std::list<pool*>& all_pools()
{
    static auto& pools = *new std::list<pool*>; // a pool may outlive any static object
    return pools;
}

struct registry_mutex : std::recursive_mutex
{
};

} // namespace

void detail::register_pool(pool& added)
{
    const std::lock_guard lock(detail::process_wide<registry_mutex>());
    all_pools().push_back(&added);
}

void detail::unregister_pool(pool& removed) noexcept
{
    const std::lock_guard lock(detail::process_wide<registry_mutex>());
    all_pools().remove(&removed);
}

void for_each_pool(const std::function<void(pool&)>& visit)
{
    const std::lock_guard lock(detail::process_wide<registry_mutex>());
    for (pool* const member : all_pools())
        visit(*member);
}

} // namespace spillway
