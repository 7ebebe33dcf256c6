// SPDX-License-Identifier: BSL-1.0
#pragma once

#include <spillway/detail/config.hpp>
#include <spillway/detail/group_state.hpp>
#include <spillway/detail/listener.hpp>
#include <spillway/detail/time.hpp>

#include <boost/asio/cancellation_type.hpp>

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace spillway::detail {

/// Reads a range in batches, maps those in parallel, and delivers them. Each batch is one task of a
/// group, which reads it, forks the next, maps it, and delivers all that is then due.
class SPILLWAY_DECL pipeline : private listener
{
public:
    pipeline(const pipeline&) = delete;
    pipeline& operator=(const pipeline&) = delete;
    virtual ~pipeline();

    core& target() const noexcept { return group_.target(); }

    /// One of these two, once.
    void run(std::source_location where);
    void start(listener& waiting, std::source_location where);

    void cancel() { group_.cancel(true); }

protected:
    struct batch
    {
        virtual ~batch() = default;

        std::size_t size = 0;
        bool is_mapped = false;
    };

    enum class delivery : unsigned char {
        in_order,
        none,
        none_and_unbatched,
    };

    /// A range `may_stall` if it could be waiting for a socket, say, or for the sink.
    pipeline(pool& target, std::optional<std::size_t> window, delivery how, bool may_stall);

    /// `read` and `deliver` are called by one thread at a time. The first gives fewer than `most`
    /// items only at the end, and the second returns whether more are wanted.
    virtual bool is_known_to_be_empty() = 0;
    virtual std::unique_ptr<batch> make_batch() = 0;
    virtual void read(batch& empty, std::size_t most) = 0;
    virtual void move_item(batch& of_one, batch& to) = 0;
    virtual void map(batch& items) = 0;
    virtual bool deliver(batch& results) = 0;

    bool is_cancelled() const noexcept { return group_.is_cancelled(); }
    std::stop_token stop_token() { return group_.stop_token(); }

    /// Cancels the rest, which is then no error.
    void finish_early();

    /// For an exception that the call will not throw.
    void report(const std::exception_ptr& error) const noexcept;

private:
    void on_end(std::exception_ptr error) noexcept override;
    std::exception_ptr result_of(std::exception_ptr error) const noexcept;

    template <class Use>
    void with_task(void (pipeline::*task)(), Use use);
    std::unique_ptr<batch> empty_batch();
    void step();
    bool read_in_the_open(batch& incoming, std::size_t most, std::unique_lock<std::mutex>& lock);
    void collect();
    void process(std::unique_ptr<batch> own, time_point began, std::unique_lock<std::mutex>& lock);
    void fork(void (pipeline::*task)());
    void fork_if_room(std::unique_lock<std::mutex>& lock);
    void note_pace(std::size_t items, duration took) noexcept;
    void deliver_due(std::unique_lock<std::mutex>& lock);
    void recycle(std::unique_ptr<batch> done);

    const delivery delivery_;
    const bool may_stall_;
    std::size_t most_items_;
    std::size_t most_batches_;
    std::size_t largest_batch_;
    listener* waiting_ = nullptr;
    std::atomic<bool> has_finished_early_{false};

    std::mutex mutex_;
    std::size_t batch_size_ = 1;
    std::size_t items_ = 0; // that have been read, and not delivered
    std::size_t batches_ = 0;
    bool has_reader_ = true; // or the input has ended
    bool has_collector_ = false;
    bool has_deliverer_ = false;
    std::unique_ptr<batch> filling_;
    std::deque<std::unique_ptr<batch>> in_order_;
    std::vector<std::unique_ptr<batch>> spare_;

    group_state group_;
};

/// Runs a pipeline as an operation.
template <class Pipeline>
struct pipeline_run
{
    void start(listener& waiting) const { work->start(waiting, where); }
    void cancel(listener&, boost::asio::cancellation_type type) const
    {
        if (!!(type & boost::asio::cancellation_type::terminal))
            work->cancel();
    }
    auto take() const { return work->take(); }

    std::unique_ptr<Pipeline> work;
    std::source_location where;
};

} // namespace spillway::detail
