// SPDX-License-Identifier: BSL-1.0

// A pool's hooks as rate-limited records.

#include "record_writer.hpp"

#include <spillway/detail/text.hpp>
#include <spillway/error.hpp>

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace spillway {
namespace {

using detail::severity;

/// One kind of event that can come in storms.
struct tally
{
    severity level;
    const char* event;
    const char* counted_as;
    std::atomic<std::uint64_t> seen{0};      // in this interval
    std::atomic<std::uint64_t> unwritten{0}; // in no record yet
};

std::string text_of(const limit_change& change)
{
    return "from " + std::to_string(change.from) + " to " + std::to_string(change.to) + ": " +
           describe(change.why);
}

class pool_log
{
public:
    pool_log(std::string name, const log_options& how)
        : name_(std::move(name)), writer_(how), thread_([this](std::stop_token stop) { run(stop); })
    {
    }

    pool_log(const pool_log&) = delete;
    pool_log& operator=(const pool_log&) = delete;

    ~pool_log()
    {
        thread_.request_stop();
        thread_.join();
        write_counts();
    }

    void refused(boost::system::error_code reason)
    {
        count(reason == errc::closed              ? closed_
              : reason == errc::expired           ? expired_
              : reason == errc::dropped           ? dropped_
              : reason == errc::deadline_exceeded ? late_
                                                  : full_);
    }

    void failed(const std::exception_ptr& error)
    {
        try {
            std::rethrow_exception(error);
        } catch (const incident& own) { // the pool limits these itself
            const bool is_advice = own.why() == incident::cause::could_not_refuse;
            write(is_advice ? severity::warning : severity::error, "incident", own.what());
        } catch (...) {
            write_or_count(failures_, "unhandled exception: " + detail::message_of(error));
        }
    }

    void thread_started() { write_or_count(starts_, "a thread started"); }
    void thread_stopped() { write_or_count(stops_, "a thread stopped"); }

    void limit_moved(limit_change change)
    {
        {
            const std::lock_guard lock(mutex_);
            last_move_ = change;
        }
        write_or_count(moves_, "the thread limit moved " + text_of(change));
    }

    void terminated()
    {
        write_counts();
        write(severity::info, "terminated", "terminated");
    }

private:
    void write(severity level, const char* event, const std::string& text,
               std::uint64_t count = 1) const
    {
        writer_.write(level, name_, event,
                      detail::pool_label(name_) + ": " + detail::printable(text), count);
    }

    void write_or_count(tally& kind, const std::string& text)
    {
        if (kind.seen++ >= writer_.how().burst)
            return count(kind);
        begin_interval();
        write(kind.level, kind.event, text);
    }

    void count(tally& kind)
    {
        ++kind.unwritten;
        begin_interval();
    }

    // The thread lowers the flag before it reads the counts, so an event that finds it up is read.
    void begin_interval()
    {
        if (in_interval_)
            return;
        const std::lock_guard lock(mutex_);
        in_interval_ = true;
        changed_.notify_one();
    }

    void run(const std::stop_token& stop)
    {
        std::unique_lock lock(mutex_);
        while (changed_.wait(lock, stop, [this] { return in_interval_.load(); })) {
            if (changed_.wait_until(lock, stop, detail::deadline_after(writer_.how().interval),
                                    [&] { return stop.stop_requested(); }))
                return;
            in_interval_ = false;
            lock.unlock();
            write_counts();
            lock.lock();
        }
    }

    std::string count_text(const tally& kind, std::uint64_t events)
    {
        std::string text = std::to_string(events) + kind.counted_as;
        if (&kind == &moves_) { // so that the log always ends at the limit in force
            const std::lock_guard lock(mutex_);
            text += text_of(last_move_);
        }
        return text;
    }

    void write_counts() noexcept
    {
        for (tally* const kind : {&full_, &closed_, &expired_, &dropped_, &late_, &failures_,
                                  &starts_, &stops_, &moves_}) {
            kind->seen = 0;
            const std::uint64_t events = kind->unwritten.exchange(0);
            try {
                if (events > 0)
                    write(kind->level, kind->event, count_text(*kind, events), events);
            } catch (...) { // a sink has failed; the count goes in the next record
                kind->unwritten += events;
            }
        }
    }

    const std::string name_;
    const detail::record_writer writer_;
    tally full_{severity::warning, "full", " refused: the pool is full"};
    tally closed_{severity::warning, "closed", " refused: the pool is closed"};
    tally expired_{severity::warning, "expired", " expired in the queue"};
    tally dropped_{severity::warning, "dropped", " dropped by the policy"};
    tally late_{severity::warning, "deadline_exceeded", " refused: the deadline could not be met"};
    tally failures_{severity::error, "failed", " more unhandled exceptions"};
    tally starts_{severity::debug, "thread_started", " more threads started"};
    tally stops_{severity::debug, "thread_stopped", " more threads stopped"};
    tally moves_{severity::info, "limit_changed", " more moves of the thread limit, the last "};

    std::mutex mutex_;
    limit_change last_move_; // guarded by `mutex_`
    std::condition_variable_any changed_;
    std::atomic<bool> in_interval_{false};
    std::jthread thread_;
};

template <class... Args>
void log_before(std::function<void(Args...)>& hook, const std::shared_ptr<pool_log>& log,
                auto event)
{
    detail::write_before(hook, [log, event](Args... args) { std::invoke(event, *log, args...); });
}

} // namespace

options logged(options settings, const log_options& how)
{
    if (how.interval <= duration::zero())
        throw std::invalid_argument("spillway: log_options::interval must be positive");
    const auto log = std::make_shared<pool_log>(settings.name, how);
    log_before(settings.on_refusal, log, &pool_log::refused);
    log_before(settings.on_error, log, &pool_log::failed);
    log_before(settings.on_thread_start, log, &pool_log::thread_started);
    log_before(settings.on_thread_stop, log, &pool_log::thread_stopped);
    log_before(settings.on_limit_change, log, &pool_log::limit_moved);
    log_before(settings.on_termination, log, &pool_log::terminated);
    return settings;
}

} // namespace spillway
