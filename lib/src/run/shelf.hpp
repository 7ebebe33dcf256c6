// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/spin_lock.hpp"
#include "run/group_task.hpp"

#include <spillway/detail/request_terms.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace spillway::detail {

/// The group tasks that one worker has forked. It usually takes them back itself, newest first, and
/// then touches nothing that another thread does.
///
/// It may block instead, so while there is a task here, a *visit* is queued in the pool. Whichever
/// worker gets that takes the oldest.
class alignas(2 * cache_line) shelf
{
public:
    shelf() = default;
    shelf(const shelf&) = delete;
    shelf& operator=(const shelf&) = delete;
    ~shelf() { spare_.clear_and_dispose(group_task::deleter()); }

    // For its worker.

    group_task_ptr memory_for(const task_type& type)
    {
        if (spare_.empty() || type.size > group_task::usual_room)
            return group_task::with_room(type.size);
        group_task_ptr reused(&spare_.front());
        spare_.pop_front();
        return reused;
    }

    void keep_memory(group_task_ptr done) noexcept
    {
        constexpr std::size_t most_spare = 256;
        if (done->has_usual_room && spare_.size() < most_spare)
            spare_.push_front(*done.release());
    }

    /// Takes `task`, unless it has `most` already, or has some of another priority or tenant.
    /// Returns whether the caller must queue a visit.
    bool push(group_task_ptr& task, const request_terms& terms, std::size_t most) noexcept
    {
        const std::lock_guard lock(lock_);
        const bool is_alike = is_for(terms.rank, terms.tenant);
        if (tasks_.size() >= most || (!is_alike && !tasks_.empty()))
            return false;
        rank_ = terms.rank;
        tenant_ = terms.tenant.get();
        tasks_.push_back(*task.release());
        publish_size();
        pushed_.store(pushed_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        return !std::exchange(expects_visit_, true) || !is_alike;
    }

    // For any thread.

    enum class end : bool { oldest, newest };

    /// A task that `is_wanted`, or null. Unless it `searches`, it looks only at the one at that
    /// end.
    template <class Predicate>
    group_task_ptr take(end from, bool searches, Predicate is_wanted) noexcept
    {
        if (size() == 0)
            return nullptr;
        const std::lock_guard lock(lock_);
        const auto outermost = [&]() -> group_task& {
            return from == end::oldest ? tasks_.front() : tasks_.back();
        };
        if (searches && !tasks_.empty() && !is_wanted(outermost())) [[unlikely]] {
            // All are moved there, so that the next need no search.
            group_task_list wanted;
            tasks_.remove_and_dispose_if(is_wanted,
                                         [&](group_task* each) { wanted.push_back(*each); });
            tasks_.splice(from == end::oldest ? tasks_.begin() : tasks_.end(), wanted);
        }
        if (tasks_.empty() || !is_wanted(outermost()))
            return nullptr;
        group_task_ptr taken(&outermost());
        tasks_.erase(tasks_.iterator_to(*taken));
        publish_size();
        return taken;
    }

    /// The oldest task, or null. A visit may outlast the tasks that it was queued for, and leaves
    /// those of another priority or tenant to their own.
    group_task_ptr take_for_visit(priority rank, const tenant_ptr& tenant) noexcept
    {
        return take(end::oldest, false, [&](const group_task&) { return is_for(rank, tenant); });
    }

    /// A visit has come, and has taken its task. Returns whether it must queue another like itself.
    bool note_visit(priority rank, const tenant_ptr& tenant) noexcept
    {
        const std::lock_guard lock(lock_);
        if (!is_for(rank, tenant))
            return false;
        expects_visit_ = !tasks_.empty();
        return expects_visit_;
    }

    /// A visit will not come. Returns whether there are tasks left to abort.
    bool note_refusal() noexcept
    {
        const std::lock_guard lock(lock_);
        expects_visit_ = !tasks_.empty();
        return expects_visit_;
    }

    std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
    std::uint64_t pushed() const noexcept { return pushed_.load(std::memory_order_relaxed); }

private:
    friend class shelves;

    bool is_for(priority rank, const tenant_ptr& tenant) const noexcept
    {
        return rank == rank_ && tenant.get() == tenant_;
    }
    void publish_size() noexcept { size_.store(tasks_.size(), std::memory_order_relaxed); }

    spin_lock lock_;
    bool expects_visit_ = false;
    priority rank_ = priority::normal;
    const void* tenant_ = nullptr;
    group_task_list tasks_;
    std::atomic<std::size_t> size_{0};
    std::atomic<std::uint64_t> pushed_{0};
    group_task_list spare_;

    alignas(cache_line) shelf* next_ = nullptr;
    std::atomic<bool> has_worker_{true};
};

/// A pool's shelves. One that a worker leaves, perhaps with tasks on it, goes to the next that
/// needs one.
class shelves
{
public:
    shelves() = default;
    shelves(const shelves&) = delete;
    shelves& operator=(const shelves&) = delete;
    ~shelves()
    {
        for (shelf* next = first_.load(std::memory_order_relaxed); next;)
            delete std::exchange(next, next->next_);
    }

    struct returner
    {
        void operator()(shelf* left) const noexcept
        {
            left->has_worker_.store(false, std::memory_order_release);
        }
    };
    using loan = std::unique_ptr<shelf, returner>;

    loan lend()
    {
        if (shelf* const unused = find([](shelf& each) {
                return !each.has_worker_.exchange(true, std::memory_order_acquire);
            }))
            return loan(unused);
        auto* const added = new shelf;
        added->next_ = first_.load(std::memory_order_relaxed);
        while (!first_.compare_exchange_weak(added->next_, added, std::memory_order_acq_rel)) {
        }
        return loan(added);
    }

    template <class Predicate>
    shelf* find(Predicate is_wanted) const
    {
        shelf* next = first_.load(std::memory_order_acquire);
        while (next && !is_wanted(*next))
            next = next->next_;
        return next;
    }

private:
    std::atomic<shelf*> first_{nullptr};
};

} // namespace spillway::detail
