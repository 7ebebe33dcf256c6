// SPDX-License-Identifier: BSL-1.0

#include "context_internals.hpp"
#include "settings.hpp"

#include <list>
#include <mutex>

namespace spillway {
namespace {

template <class Change>
void change_propagators(Change change)
{
    static std::mutex mutex;
    static auto& versions = *new std::list<detail::propagator_list>(1); // tasks may outlive main
    const std::lock_guard lock(mutex);
    detail::propagator_list next = versions.back();
    change(next);
    const auto& list = versions.emplace_back(std::move(next));
    detail::propagators.store(list.empty() ? nullptr : &list, std::memory_order_release);
}

} // namespace

void propagator::require(bool complete)
{
    if (!complete)
        detail::throw_invalid("propagation", "incomplete", "needs capture, install and clear");
}

void propagator::add(detail::propagator_hooks hooks)
{
    change_propagators([&](detail::propagator_list& list) {
        list.push_back(std::make_shared<detail::propagator_hooks>(std::move(hooks)));
    });
}

propagator::~propagator()
{
    change_propagators([this](detail::propagator_list& list) {
        std::erase_if(list, [this](const auto& hooks) { return hooks->key == key_; });
    });
}

} // namespace spillway
