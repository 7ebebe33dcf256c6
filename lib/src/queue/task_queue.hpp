// SPDX-License-Identifier: BSL-1.0
#pragma once

#include "base/endings.hpp"
#include "base/spin_lock.hpp"
#include "base/timing.hpp"

#include <spillway/detail/erased_task.hpp>
#include <spillway/detail/queue_node.hpp>
#include <spillway/detail/time.hpp>
#include <spillway/outcome.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>

namespace spillway::detail {

/// How many tasks ended in each way.
class outcome_counts
{
public:
    std::uint64_t& operator[](outcome way) noexcept { return counts_[static_cast<int>(way)]; }

    std::uint64_t stopped() noexcept
    {
        return (*this)[stopped_by_deadline] + (*this)[stopped_by_cancellation];
    }

    std::uint64_t ran() noexcept
    {
        return (*this)[outcome::completed] + (*this)[outcome::failed] + stopped();
    }

private:
    std::array<std::uint64_t, static_cast<int>(stopped_by_cancellation) + 1> counts_{};
};

/// The header of a task in a segment. The task follows it, and then its times if it is sampled.
struct alignas(task_alignment) record
{
    std::atomic<const task_type*> type{nullptr}; // null until the task is built
    std::uint16_t size = 0;
    std::uint16_t weight = 0;
    task_kind kind{};
    bool removed = false;
    bool is_marked = false;  // it waits for `release_through`
    bool is_ordered = false; // it is in no segment, and the order of service counts its wait

    void* storage() noexcept { return this + 1; }
    std::byte* end() noexcept { return reinterpret_cast<std::byte*>(this) + size; }
    record* next() noexcept { return std::launder(reinterpret_cast<record*>(end())); }
    struct times
    {
        time_point queued_at;
        time_point expires_at = never; // for a `posted` task; a job has an alarm
    };
    times& stamp() noexcept
    {
        return *std::launder(reinterpret_cast<times*>(end() - task_alignment));
    }
    time_point queued_at() noexcept { return stamp().queued_at; }
    time_point& expires_at() noexcept { return stamp().expires_at; }
    wait_sample sample() noexcept
    {
        return weight ? wait_sample{queued_at(), weight} : wait_sample{};
    }

    /// With this header, and the time of a sample.
    static constexpr std::size_t size_for(const task_type& type, bool is_sampled) noexcept
    {
        return sizeof(record) + (is_sampled ? task_alignment : 0) +
               ((type.size + task_alignment - 1) & ~(task_alignment - 1));
    }

    BOOST_FORCEINLINE void prepare(const task_type& next, wait_sample sample) noexcept
    {
        size = static_cast<std::uint16_t>(size_for(next, sample.weight != 0));
        weight = sample.weight;
        kind = next.kind;
        if (sample.weight)
            ::new (end() - task_alignment) times{sample.queued_at};
    }

    void publish(const task_type& built) noexcept { type.store(&built, std::memory_order_release); }
};

struct segment
{
    segment* next = nullptr;
    segment* previous = nullptr;
    std::uint64_t first_ticket = 0;
    std::uint32_t records = 0; // 0 until the segment is full
    std::uint32_t removed = 0;
    std::uint32_t readers = 0;
    bool unlinked = false;
    alignas(cache_line) std::byte bytes[4 * largest_inline_task - cache_line];

    record* first() noexcept { return std::launder(reinterpret_cast<record*>(bytes)); }
};

/// A FIFO of tasks of any size, packed into recycled segments. A task is built in place and run in
/// place, outside any lock; a reader's pin keeps its segment alive meanwhile. The queue has no
/// capacity: it only counts, with a ticket for each task that enters and `done()` for those that
/// have ended.
///
/// The two ends share no lock. The tail is guarded by the scheduler's lock, which must be held for
/// the members marked *Tail*; the head has a lock of its own, which is taken second.
///
/// A task whose producer is slow to build it can be passed over. It is then a *straggler*, and
/// leaves first once it is built, so each producer's tasks keep their order.
class task_queue
{
public:
    static constexpr std::uint64_t no_alert = std::numeric_limits<std::uint64_t>::max();

    /// One consumer's state between calls.
    class reader
    {
    public:
        /// The task in hand has ended. It is counted at the next call that takes this reader.
        void ended(outcome way) noexcept
        {
            ending_ = way;
            state_ = state::uncounted;
        }

        outcome last_ending() const noexcept { return ending_; }

    private:
        friend task_queue;
        enum class state : unsigned char {
            clear,
            uncounted,
            lingering,
        };
        segment* pinned_ = nullptr;
        state state_ = state::clear;
        outcome ending_{};
    };

    struct entry
    {
        record* found = nullptr;
        const task_type* type = nullptr;
        bool alert = false;

        explicit operator bool() const noexcept { return found != nullptr; }
    };

    task_queue();
    task_queue(const task_queue&) = delete;
    task_queue& operator=(const task_queue&) = delete;
    ~task_queue();

    /// Tail. Whether `reserve` may be called. If not, the queue needs `add_spare`.
    bool make_space(const task_type& type) noexcept
    {
        // With the padding, a sample, and the next record's header.
        return type.size + 2 * task_alignment + 2 * sizeof(record) <= tail_.bytes_left() ||
               add_segment();
    }

    void add_spare(std::unique_ptr<segment> added) noexcept;

    /// Tail. The caller must build the task and publish the record.
    BOOST_FORCEINLINE place reserve(const task_type& type, wait_sample sample,
                                    bool is_marked) noexcept
    {
        record* const added = tail_.next;
        added->prepare(type, sample);
        added->is_marked = is_marked;
        // A consumer gets this far only through `added`, so it never sees an old segment's bytes.
        tail_.next = ::new (added->end()) record;
        if (tail_.bytes_left() > prefetch_distance)
            prefetch_for_writing(added->end() + prefetch_distance);
        entered_.store(tail_.ticket + 1, std::memory_order_release);
        return {tail_.holder, added, tail_.ticket++};
    }

    /// How many tasks have entered.
    std::uint64_t tickets() const noexcept { return entered_.load(std::memory_order_acquire); }

    /// Tail. May be false although another thread has just taken the last task.
    bool empty() const noexcept { return head_ticket() == tail_.ticket && !has_stragglers(); }

    bool has_stragglers() const noexcept { return has_stragglers_.load(std::memory_order_relaxed); }

    /// Tail.
    bool has_only_unbuilt_stragglers() const noexcept;

    /// The ticket that leaves next.
    std::uint64_t head_ticket() const noexcept { return taken_.load(std::memory_order_relaxed); }

    /// How many tasks have ended or been removed, also of those that the order of service kept.
    std::uint64_t done() const noexcept { return done_.load(std::memory_order_acquire); }

    /// Counts the reader's last task and takes the next, if that is built. `is_barred` gets its
    /// ticket after it has been seen, and so knows of all that happened before it was queued.
    /// A marked task leaves only if it has been released, here or by `release_through`.
    template <class Predicate>
    BOOST_FORCEINLINE entry pop(reader& consumer, Predicate is_barred,
                                std::uint64_t released_below = 0) noexcept
    {
        const std::lock_guard lock(head_lock_);
        count(consumer);
        for (;;) {
            record* const found = head_.next;
            const task_type* const type = found->type.load(std::memory_order_acquire);
            if (has_stragglers()) [[unlikely]] {
                if (const place* const built = first_built_straggler())
                    return is_barred(built->ticket) ? entry() : take_straggler(*built, consumer);
            }
            if (!type)
                return {};
            if (type == &end_of_segment) [[unlikely]] {
                leave_segment();
                continue;
            }
            const std::uint64_t ticket = head_.ticket;
            if (found->removed) [[unlikely]] {
                advance_head();
                continue;
            }
            if ((awaits_release() && ticket >= released_below) || is_barred(ticket))
                return {};
            advance_head();
            return hand_out({head_.holder, found, ticket}, *type, consumer);
        }
    }

    /// `pop`, for a consumer that cannot wait for the next task to be built.
    template <class Predicate>
    entry pop_past_unbuilt(reader& consumer, Predicate is_barred,
                           std::uint64_t released_below = 0) noexcept
    {
        for (bool may_be_more = true;; may_be_more = pass_over_unbuilt()) {
            // After a failure to pass over, as that task may have been built just then.
            if (const entry next = pop(consumer, is_barred, released_below); next || !may_be_more)
                return next;
        }
    }

    /// Makes a straggler of the next task if it is not built. Returns whether it did.
    bool pass_over_unbuilt() noexcept;

    /// Lets the marked tasks up to this ticket leave.
    void release_through(std::uint64_t ticket) noexcept
    {
        const std::lock_guard lock(head_lock_);
        released_below_ = std::max(released_below_, ticket + 1);
    }

    /// Tail. Keeps a task's record alive for `take`.
    void pin_for_taking(reader& consumer, const place& at) noexcept;

    /// Takes that task ahead of its turn, if it is still there. If it is not built, nothing is
    /// taken and the entry has no type.
    entry take(reader& consumer, const place& at) noexcept;

    /// Counts the reader's task before its result is announced, so that whoever hears finds the
    /// worker free. The pool is not idle until the reader's next call.
    void count_early(reader& consumer, outcome way) noexcept;

    /// Both count the reader's last task. The second also drops its pin.
    void count_now(reader& consumer) noexcept
    {
        const std::lock_guard lock(head_lock_);
        count(consumer);
    }
    void release(reader& consumer) noexcept;

    /// For a task that was kept elsewhere, and that no reader will count.
    void count_removed() noexcept
    {
        const std::lock_guard lock(head_lock_);
        count_done();
    }

    /// `pop` flags each task from this ticket on.
    void alert_from(std::uint64_t ticket) noexcept;

    /// Tail. Takes a job out, unless a consumer already has it.
    bool remove(const place& at) noexcept;

    /// Tail. Takes out the oldest built task that came through the pool's own calls and is no
    /// group's, if its ticket is below `limit`, and pins it for `consumer`. If there are only some
    /// that are being built, nothing is taken and the entry has no type. It chooses among so many
    /// of the `newest` tasks.
    entry remove_oldest_own(reader& consumer, std::uint64_t limit,
                            std::uint64_t newest = UINT64_MAX) noexcept;

    /// Returns whether it takes over the queue's reference. It is called under the lock.
    using job_adopter = std::function<bool(queue_node&)>;

    /// Tail. Takes out the jobs that `adopts` takes.
    void remove_jobs(const job_adopter& adopts) noexcept;

    /// Tail. The same, among those that have a sample from before `time`. It offers each only once.
    void remove_stale_jobs(time_point time, const job_adopter& adopts) noexcept;

    /// Tail. How many tasks it holds.
    std::size_t length() const noexcept;

    bool has_spare_segments() const noexcept
    {
        return spare_count_.load(std::memory_order_relaxed) > 1;
    }

    /// Frees the spare segments that have not been needed since the last call.
    void free_unneeded_segments() noexcept;

    struct totals
    {
        std::uint64_t done;
        std::size_t lingering;
        outcome_counts ended; // of the tasks that readers took
    };
    totals read_totals() const noexcept;

private:
    struct cursor
    {
        segment* holder;
        record* next;
        std::uint64_t ticket;

        static cursor at_start(segment& of) noexcept { return {&of, of.first(), of.first_ticket}; }

        cursor next_record() const noexcept { return {holder, next->next(), ticket + 1}; }

        std::size_t bytes_left() const noexcept
        {
            return static_cast<std::size_t>(std::end(holder->bytes) -
                                            reinterpret_cast<std::byte*>(next));
        }
    };

    static constexpr task_type end_of_segment{};

    // A recycled segment is in a worker's cache, and the lock's exchange waits for every store.
    static constexpr std::size_t prefetch_distance = 8 * cache_line;
    static void prefetch_for_writing(const std::byte* address) noexcept
    {
#ifdef __x86_64__
        asm("prefetchw %0" : : "m"(*address)); // the builtin needs a -march to become this
#else
        __builtin_prefetch(address, 1);
#endif
    }

    void count(reader& consumer) noexcept
    {
        if (consumer.state_ == reader::state::uncounted) {
            ++ended_[consumer.ending_];
            count_done();
        } else if (consumer.state_ == reader::state::lingering) {
            --lingering_;
        }
        consumer.state_ = reader::state::clear;
    }

    void count_done() noexcept
    {
        done_.store(done_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }

    bool awaits_release() const noexcept
    {
        return head_.next->is_marked && head_.ticket >= released_below_;
    }

    void advance_head() noexcept
    {
        head_.next = head_.next->next();
        taken_.store(++head_.ticket, std::memory_order_relaxed);
    }

    entry hand_out(const place& at, const task_type& type, reader& consumer) noexcept
    {
        ++left_;
        if (consumer.pinned_ != at.holder) [[unlikely]]
            pin(consumer, at.holder);
        return {at.entry, &type, at.ticket >= alert_ticket_};
    }

    const place* first_built_straggler() const noexcept;
    entry take_straggler(const place& built, reader& consumer) noexcept;
    bool add_segment() noexcept;
    void leave_segment() noexcept;
    void pin(reader& consumer, segment* holder) noexcept;
    bool seek(cursor& from, bool (*wanted)(record&)) noexcept;
    void move_cursors(const segment& from, cursor to) noexcept;
    void mark_removed(segment& holder, record& entry) noexcept;
    void unlink_if_all_removed(segment& holder) noexcept;
    void recycle_if_unused(segment& holder) noexcept;

    cursor tail_{};
    std::atomic<std::uint64_t> entered_{0}; // tail_.ticket, for those who lack the lock

    alignas(2 * cache_line) mutable spin_lock head_lock_;
    cursor head_{};
    std::uint64_t alert_ticket_ = no_alert;
    std::atomic<std::uint64_t> taken_{0}; // head_.ticket, for those who lack the lock
    std::atomic<std::uint64_t> done_{0};
    std::uint64_t left_ = 0; // taken or removed
    std::uint64_t released_below_ = 0;
    std::atomic<bool> has_stragglers_{false};
    std::size_t lingering_ = 0;
    outcome_counts ended_;
    cursor oldest_own_{}; // no task of the pool's own calls is queued before this
    cursor unswept_{};    // `remove_stale_jobs` has seen all before this
    segment* spare_ = nullptr;
    std::atomic<std::size_t> spare_count_{0};
    std::size_t fewest_spare_ = 0;                          // since the last freeing
    boost::container::static_vector<place, 64> stragglers_; // each pins its segment
};

} // namespace spillway::detail
