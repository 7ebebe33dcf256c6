// SPDX-License-Identifier: BSL-1.0

#include "base/settings.hpp"
#include "base/spin_lock.hpp"
#include "context/context_internals.hpp"

#include <pthread.h>

#include <array>
#include <memory>
#include <mutex>

namespace spillway {
namespace detail {
namespace {

/// The living propagators. A list never changes, and is freed when its last reader lets go.
class propagator_registry
{
public:
    using list_ptr = std::shared_ptr<const propagator_list>;

    static propagator_registry& instance()
    {
        static auto& only = *new propagator_registry; // tasks may outlive main
        return only;
    }

    list_ptr read() noexcept
    {
        thread_local const std::size_t own = readers_.fetch_add(1, std::memory_order_relaxed);
        replica& nearest = replicas_[own % replica_count];
        const std::lock_guard lock(nearest.lock);
        return nearest.list;
    }

    template <class Edit>
    void change(Edit edit)
    {
        // Ends up with the old lists, whose destructors run the user's code, and so need no lock.
        std::array<list_ptr, replica_count> lists;
        const std::lock_guard changing(change_mutex_);

        propagator_list next = replicas_[0].list ? *replicas_[0].list : propagator_list();
        edit(next);
        if (!next.empty()) {
            for (list_ptr& list : lists)
                list = std::make_shared<propagator_list>(next);
        }
        for (std::size_t i = 0; i < replica_count; ++i) {
            const std::lock_guard lock(replicas_[i].lock);
            replicas_[i].list.swap(lists[i]);
        }
        has_propagators.store(!next.empty(), std::memory_order_relaxed);
    }

    /// No list is half changed at a fork. A reader only copies, so its lock can be made anew.
    void before_fork() { change_mutex_.lock(); }
    void after_fork_in_parent() noexcept { change_mutex_.unlock(); }
    void after_fork_in_child() noexcept
    {
        for (replica& each : replicas_)
            std::construct_at(&each.lock);
        change_mutex_.unlock();
    }

private:
    // Every task reads the list, so threads are spread over copies with a lock and a count each.
    struct alignas(cache_line) replica
    {
        spin_lock lock;
        list_ptr list;
    };

    static constexpr std::size_t replica_count = 32;

    std::array<replica, replica_count> replicas_;
    std::atomic<std::size_t> readers_{0};
    std::mutex change_mutex_;
};

[[maybe_unused]] const int propagators_survive_fork =
    pthread_atfork([] { propagator_registry::instance().before_fork(); },
                   [] { propagator_registry::instance().after_fork_in_parent(); },
                   [] { propagator_registry::instance().after_fork_in_child(); });

} // namespace

std::shared_ptr<const propagator_list> living_propagators() noexcept
{
    return propagator_registry::instance().read();
}

void clear_each_propagated_variable() noexcept
{
    if (const auto list = living_propagators()) {
        for (const auto& hooks : *list)
            hooks->clear();
    }
}

} // namespace detail

void propagator::require(bool complete)
{
    if (!complete)
        detail::throw_invalid("propagation", "incomplete", "needs capture, install and clear");
}

void propagator::add(detail::propagator_hooks hooks)
{
    const auto added = std::make_shared<const detail::propagator_hooks>(std::move(hooks));
    detail::propagator_registry::instance().change(
        [&](detail::propagator_list& list) { list.push_back(added); });
}

propagator::~propagator()
{
    detail::propagator_registry::instance().change([this](detail::propagator_list& list) {
        std::erase_if(list, [this](const auto& hooks) { return hooks->key == key_; });
    });
}

} // namespace spillway
