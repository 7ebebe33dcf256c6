// SPDX-License-Identifier: BSL-1.0

// Random options and random calls from two threads. Every task ends exactly once, the counters
// add up, the limits hold, and each key keeps its order. SPILLWAY_SEEDS sets the number of runs,
// and SPILLWAY_FIRST_SEED where they start; a seed fixes the calls, but not how the threads
// interleave.

#include "support/scenarios.hpp"

#include <spillway/async.hpp>
#include <spillway/strand.hpp>
#include <spillway/with.hpp>

#include <boost/asio/bind_executor.hpp>

#include <random>

BOOST_AUTO_TEST_SUITE(pool_properties)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

constexpr std::size_t most_threads = 4, most_capacity = 6, calls_per_driver = 80;
constexpr int keys_per_driver = 3; // the first is a strand

class dice
{
public:
    explicit dice(std::uint64_t seed) : engine_(seed) {}

    std::size_t below(std::size_t end) { return engine_() % end; }
    bool one_in(std::size_t odds) { return below(odds) == 0; }

    template <class T>
    T pick(const std::vector<T>& choices)
    {
        return choices[below(choices.size())];
    }

private:
    std::mt19937_64 engine_;
};

// What happened to one task, as seen from outside the pool.
struct fate
{
    enum { unused, posted, tried, refused, submitted, awaited } way = unused;
    bool throws = false;
    int key = -1; // each driver has keys of its own, so their order of admission is known
    std::atomic<int> runs = 0, destructions = 0, completions = 0;
    future<void> result;
    std::string ending;
};

class trial
{
public:
    explicit trial(std::uint64_t seed) : seed_(seed)
    {
        dice roll(seed);
        const reconfiguration limits = random_limits(roll);
        resizes_ = roll.one_in(2);
        stops_ = roll.one_in(2);
        starts_fail_ = roll.one_in(5);
        is_ordered_ = roll.one_in(2);
        workers_.emplace(options{
            .core_threads = limits.core_threads,
            .max_threads = limits.max_threads,
            .keep_alive = *limits.keep_alive,
            .queue = *limits.queue,
            .growth = *limits.growth,
            .reserved_threads = *limits.reserved_threads,
            .core_threads_retire = roll.one_in(3),
            .prestart = roll.one_in(3),
            .max_waiting = roll.pick<std::size_t>({0, 3, 100}),
            .max_queue_time = roll.one_in(4) ? 200us : duration::max(),
            .make_thread = failing_when([this] { return starts_fail_ && ++starts_ % 3 == 1; }),
            .on_error = [](const auto&) {}});
        strands_ = {strand(*workers_), strand(*workers_)};
    }

    void run()
    {
        {
            const std::jthread second([this] { drive(1); });
            drive(0);
        }
        BOOST_REQUIRE(workers_->join_for(patience));
        check_accounts(*workers_);
        const pool_stats last = workers_->stats();
        other_.join();
        workers_.reset();
        check_fates(last);
        check_limits(last);
    }

private:
    reconfiguration random_limits(dice& roll)
    {
        const std::size_t most = 1 + roll.below(most_threads);
        reconfiguration limits{roll.below(most + 1), most,
                               roll.pick<duration>({0s, 100us, 1ms, duration::max()})};
        const policy rule = roll.pick(each_policy(other_));
        const std::size_t capacity = roll.below(most_capacity + 1);
        limits.queue = capacity == 0 ? synchronous(rule) : bounded(capacity, rule);
        if (capacity > 0 && roll.one_in(5)) {
            limits.queue = bounded(300us, rule, capacity);
            limits_move_ = true;
        }
        limits.growth =
            roll.pick<growth_order>({growth_order::queue_first, growth_order::threads_first});
        if (roll.one_in(10)) {
            limits.queue = unbounded();
            limits.core_threads = most;
        } else if (most > std::max<std::size_t>(*limits.core_threads, 1) && roll.one_in(2)) {
            limits.growth = growth_order::adaptive;
            limits_move_ = true;
        }
        limits.reserved_threads =
            limits.growth != growth_order::adaptive && roll.one_in(4) ? roll.below(most) : 0;
        limits_move_ = limits_move_ || *limits.reserved_threads > 0;
        return limits;
    }

    std::function<void()> make_task(dice& roll, fate& record)
    {
        record.throws = roll.one_in(8);
        return [this, &record, is_slow = roll.one_in(4), follows_up = roll.one_in(8),
                note = on_destruction([&record] { ++record.destructions; })] {
            const int on_worker = workers_->get_executor().running_in_this_thread() ? 1 : 0;
            if (running_.fetch_add(on_worker) + on_worker > static_cast<int>(most_threads))
                too_many_running_ = true;
            ++record.runs;
            if (record.key >= 0 && last_of_key_[record.key].exchange(&record + 1) > &record)
                order_broken_ = true;
            if (is_slow)
                std::this_thread::sleep_for(100us);
            if (follows_up && on_worker) {
                ++follow_ups_posted_;
                asio::post(*workers_, [this] { ++follow_ups_run_; });
            }
            if (record.key >= 0 && last_of_key_[record.key] != &record + 1)
                order_broken_ = true;
            running_ -= on_worker;
            if (record.throws)
                throw std::runtime_error("broken");
        };
    }

    void offer_as_request(dice& roll, fate& record, std::size_t driver)
    {
        if (!is_ordered_ || roll.one_in(4))
            return offer(roll, record);
        if (roll.one_in(2))
            record.key = static_cast<int>(driver * keys_per_driver + roll.below(keys_per_driver));
        with({priorities[roll.below(priorities.size())],
              tenant(roll.pick<std::string>({"", "a", "b"}))},
             [&] { offer(roll, record); });
    }

    void offer(dice& roll, fate& record)
    {
        std::function<void()> function = make_task(roll, record);
        if (record.key % keys_per_driver == 0) {
            record.way = fate::posted;
            return asio::post(strands_.at(record.key / keys_per_driver), std::move(function));
        }
        call_options call;
        if (roll.one_in(4))
            call = roll.pick(each_policy(other_));
        else if (roll.one_in(6))
            call = expire_after(50us);
        else if (roll.one_in(4))
            call = deadline(roll.pick<duration>({0s, 50us, 1ms, 1h}));

        if (record.key >= 0)
            call =
                roll.one_in(2)
                    ? call_options(in_order(record.key), roll.pick(each_policy(other_)))
                    : call_options(in_order(record.key), deadline(roll.pick<duration>({1ms, 1h})));

        switch (record.key >= 0 ? 2 + roll.below(3) : roll.below(5)) {
        case 4:
            record.way =
                workers_->try_post(call, std::move(function)) ? fate::tried : fate::refused;
            break;
        case 0:
            record.way = fate::posted;
            asio::post(*workers_, std::move(function));
            break;
        case 1:
            record.way = workers_->try_post(std::move(function)) ? fate::tried : fate::refused;
            break;
        case 2:
            result_of([&] { record.result = workers_->submit(call, std::move(function)); });
            record.way = record.result.valid() ? fate::submitted : fate::refused;
            break;
        default:
            record.way = fate::awaited;
            workers_->async_submit(
                call, std::move(function),
                asio::bind_executor(other_, [&record](const std::exception_ptr& error) {
                    ++record.completions;
                    record.ending =
                        error ? result_of([&] { std::rethrow_exception(error); }) : "ok";
                }));
        }
    }

    void drive(std::size_t driver)
    {
        dice roll(seed_ * 2 + driver + 1'000'000);
        auto& mine = fates_[driver];
        for (std::size_t step = 0; step < mine.size(); ++step) {
            const std::size_t choice = roll.below(100);
            if (choice < 72) {
                offer_as_request(roll, mine[step], driver);
            } else if (choice < 84) {
                if (const auto& recent = mine[step - std::min(step, roll.below(4))].result;
                    recent.valid())
                    recent.cancel();
            } else if (choice < 90) {
                std::this_thread::sleep_for(roll.pick<duration>({50us, 300us}));
            } else if (choice < 94 && resizes_) {
                workers_->reconfigure(random_limits(roll));
            } else if (choice >= 97 && stops_) {
                shut_down(roll);
            } else if (const pool_stats s = workers_->stats(); s.over_bound > s.queued_over_bound) {
                bound_broken_ = true;
            }
        }
    }

    void shut_down(dice& roll)
    {
        switch (roll.below(5)) {
        case 0: workers_->close(); break;
        case 1: workers_->stop(); break;
        case 2: workers_->cancel(); break;
        case 3: workers_->drain(200us); break;
        default: workers_->join_for(200us);
        }
        if (!roll.one_in(4))
            workers_->restart();
    }

    void check_fates(const pool_stats& last)
    {
        std::uint64_t offered = follow_ups_posted_, ran = follow_ups_run_;
        for (auto& records : fates_) {
            for (fate& record : records) {
                if (record.way != fate::unused)
                    check_fate(record);
                offered += record.way != fate::unused ? 1 : 0;
                ran += static_cast<std::uint64_t>(record.runs);
            }
        }
        BOOST_TEST(last.submitted == offered);
        BOOST_TEST(last.completed + last.failed + last.interrupted <= ran);
        // A spilled one may expire.
        BOOST_TEST(last.completed + last.failed + last.interrupted + last.spilled >= ran);
        BOOST_TEST(last.active + last.waiting == 0U);
        if (!stops_)
            BOOST_TEST(last.queued + last.abandoned + (follow_ups_posted_ - follow_ups_run_) == 0U);
    }

    void check_fate(fate& record) const
    {
        BOOST_TEST(record.runs <= (record.way == fate::refused ? 0 : 1));
        BOOST_TEST(record.destructions == 1);
        BOOST_TEST(record.completions == (record.way == fate::awaited ? 1 : 0));
        if (record.way == fate::posted && !stops_)
            BOOST_TEST(record.runs == 1);
        if (record.way == fate::submitted) {
            BOOST_REQUIRE(record.result.is_ready());
            record.ending = ending_of(record.result);
        }
        if (record.ending.empty())
            return;
        if (record.runs == 1)
            BOOST_TEST(record.ending == (record.throws ? "broken" : "ok"));
        else
            BOOST_TEST(mentions("full closed expired dropped late aborted", record.ending),
                       record.ending);
    }

    void check_limits(const pool_stats& last) const
    {
        BOOST_TEST(!too_many_running_);
        BOOST_TEST(!order_broken_);
        BOOST_TEST(last.peak_threads <= (resizes_ ? most_threads : last.max_threads));
        BOOST_TEST(last.threads == 0U);
        // Each of these can take away a worker or a place that a task was admitted for.
        if (!resizes_ && !stops_ && !starts_fail_ && !limits_move_)
            BOOST_TEST(!bound_broken_);
    }

    const std::uint64_t seed_;
    bool resizes_ = false, stops_ = false, starts_fail_ = false, is_ordered_ = false;
    std::atomic<int> starts_ = 0, running_ = 0;
    std::atomic<std::uint64_t> follow_ups_posted_ = 0, follow_ups_run_ = 0;
    std::atomic<bool> too_many_running_ = false, bound_broken_ = false, limits_move_ = false,
                      order_broken_ = false;
    std::array<std::atomic<const fate*>, std::size_t{2} * keys_per_driver>
        last_of_key_{}; // one past it
    std::vector<strand> strands_;
    std::array<std::array<fate, calls_per_driver>, 2> fates_;
    pool other_{one_thread(unbounded())};
    std::optional<pool> workers_;
};

BOOST_AUTO_TEST_CASE(every_task_ends_once_the_counters_add_up_and_the_limits_hold)
{
    const std::uint64_t first = setting("SPILLWAY_FIRST_SEED", 1);
    for (std::uint64_t seed = first; seed < first + setting("SPILLWAY_SEEDS", 150); ++seed) {
        BOOST_TEST_INFO_SCOPE("seed " << seed);
        trial(seed).run();
    }
}

BOOST_AUTO_TEST_SUITE_END()
