// SPDX-License-Identifier: BSL-1.0

#include "support/awaiting.hpp"

#include <spillway/algorithm.hpp>
#include <spillway/future.hpp>
#include <spillway/with.hpp>

#include <boost/asio/use_future.hpp>

#include <climits>
#include <latch>
#include <numeric>

BOOST_AUTO_TEST_SUITE(algorithms)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace support;
using spillway::bounded, spillway::pool, spillway::reject, spillway::window;

/// The numbers from 0, for one pass. It counts those that have been read.
struct counter
{
    struct iterator
    {
        using value_type = int;
        using difference_type = std::ptrdiff_t;

        int operator*() const { return *next - 1; }
        iterator& operator++()
        {
            ++*next;
            return *this;
        }
        void operator++(int) { ++*this; }
        bool operator==(std::default_sentinel_t) const { return *next > size; }

        std::atomic<int>* next;
        int size;
    };

    iterator begin() { return ++iterator{&read, size}; }
    static std::default_sentinel_t end() { return {}; }

    int size = INT_MAX;
    std::atomic<int> read = 0;
};

int same(int item)
{
    return item;
}

BOOST_AUTO_TEST_CASE(transform_keeps_the_order_and_the_window_on_any_pool)
{
    for (const std::size_t threads : {1U, 4U}) {
        for (const auto& queue :
             {spillway::unbounded(), bounded(2, reject), spillway::synchronous(reject)}) {
            for (const int most : {1, 7, 500}) {
                pool cpu({.core_threads = threads, .queue = queue});
                counter numbers{3000};
                int due = 0;
                bool is_right = true;
                spillway::transform(
                    cpu, numbers, [](int n) { return std::make_unique<int>(n); },
                    [&](std::unique_ptr<int> n) {
                        is_right = is_right && *n == due && numbers.read <= due + most;
                        ++due;
                    },
                    window(most));
                BOOST_TEST((is_right && due == 3000));
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(an_item_lasts_until_the_sink_has_had_its_result)
{
    pool cpu(2);
    std::array items{std::make_shared<int>(), std::make_shared<int>(), std::make_shared<int>()};
    using mover = std::move_iterator<std::shared_ptr<int>*>;
    struct
    {
        mover begin() const { return first; }
        mover end() const { return last; }

        mover first, last;
    } moved{mover(items.data()), mover(items.data() + items.size())};
    int alive = 0;
    spillway::transform(
        cpu, moved, [](const std::shared_ptr<int>& item) { return std::weak_ptr(item); },
        [&](const std::weak_ptr<int>& view) { alive += view.expired() ? 0 : 1; });
    BOOST_TEST(alive == 3);
}

BOOST_AUTO_TEST_CASE(dear_items_run_side_by_side_and_tiny_ones_are_batched)
{
    pool cpu(3);
    std::latch all(3);
    spillway::for_each(cpu, std::vector{1, 2, 3}, [&](int) { all.arrive_and_wait(); });

    std::vector<int> numbers(100'000, 1);
    spillway::for_each(cpu, numbers, [](int& n) { n *= 2; });
    BOOST_TEST(std::reduce(numbers.begin(), numbers.end()) == 200'000);
    BOOST_TEST(cpu.stats().forked < 50'000U);
}

BOOST_AUTO_TEST_CASE(a_range_that_stalls_holds_back_no_item)
{
    for (const std::size_t core : {1U, 2U}) {
        pool cpu({.core_threads = core, .max_threads = 2, .queue = bounded(100, reject)});
        std::atomic<int> sunk = 0;
        bool has_caught_up = true;
        const auto receive = [&](int n) {
            if (n % 1000 == 999)
                has_caught_up = has_caught_up && eventually([&] { return sunk == n; });
            return n;
        };
        spillway::transform(cpu, std::views::iota(0, 10'000) | std::views::transform(receive), same,
                            [&](int) { ++sunk; });
        BOOST_TEST((has_caught_up && sunk == 10'000));
    }
}

BOOST_AUTO_TEST_CASE(an_iterator_may_hold_its_item_itself)
{
    struct stashing
    {
        using value_type = int;
        using difference_type = std::ptrdiff_t;

        const int& operator*() const { return item; }
        stashing& operator++() { return *this = {item + 1}; }
        stashing operator++(int) { return {item++}; }
        bool operator==(const stashing&) const = default;

        int item;
    };
    struct
    {
        stashing begin() const { return {0}; }
        stashing end() const { return {size}; }

        int size;
    } numbers{1000};
    pool cpu(2);
    int sum = 0;
    spillway::transform(cpu, numbers, same, [&](int n) { sum += n; });
    BOOST_TEST(sum == 499'500);
}

BOOST_AUTO_TEST_CASE(a_sink_ends_an_endless_range_also_on_the_pools_only_worker)
{
    pool cpu(1);
    const auto sum_of_some = [&] {
        counter endless;
        int sum = 0;
        spillway::transform(cpu, endless, same, [&](int n) { return (sum += n) < 5050; });
        return sum;
    };
    BOOST_TEST(sum_of_some() == 5050);
    BOOST_TEST(cpu.submit(sum_of_some).get() == 5050);
}

BOOST_AUTO_TEST_CASE(an_empty_range_is_done_at_once_and_a_window_of_nothing_throws)
{
    transcript log;
    pool cpu(one_thread(spillway::unbounded()));
    const gate held;
    occupy(cpu, held);
    const std::vector<int> none;
    spillway::transform(cpu, none, same, [&](int) { log.add("sunk"); });
    BOOST_TEST(!spillway::first_success(cpu, none, same).has_value());
    run_here([&] { return spillway::async_for_each(cpu, none, same, asio::use_awaitable); });
    BOOST_TEST(log.await() == "");
    BOOST_TEST(result_of([] { window(0); }).find("window (0)") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(whatever_goes_wrong_ends_the_call_once_with_nothing_running)
{
    pool cpu(one_thread(spillway::unbounded()));
    cpu.reconfigure({.core_threads = 3, .max_threads = 3});
    std::atomic<int> running = 0;
    const auto ending = [&](const std::function<void()>& at_fifth, bool is_sinks) {
        counter endless;
        const auto trip = [&](int n, bool applies) {
            ++running;
            const auto leave = [](std::atomic<int>* count) { --*count; };
            const std::unique_ptr<std::atomic<int>, decltype(leave)> counted(&running, leave);
            if (n == 5 && applies)
                at_fifth();
            return n;
        };
        const std::string result = result_of([&] {
            spillway::transform(
                cpu, endless, [&](int n) { return trip(n, !is_sinks); },
                [&](int n) { trip(n, is_sinks); });
        });
        return running == 0 ? result : "still running";
    };
    const auto broken = [] { throw std::runtime_error("broken"); };
    BOOST_TEST(ending(broken, false) == "broken");
    BOOST_TEST(ending(broken, true) == "broken");
    BOOST_TEST(spillway::with(spillway::deadline(20ms), [&] { return ending([] {}, false); }) ==
               "late");
    const std::string stopped = ending([&] { cpu.stop(); }, false);
    BOOST_TEST((stopped == "aborted" || stopped == "closed"));
}

BOOST_AUTO_TEST_CASE(the_asynchronous_forms_own_a_temporary_range_and_can_be_cancelled)
{
    transcript log;
    pool cpu(2);
    std::string joined;
    auto done = spillway::async_transform(
        cpu, std::vector<std::string>{"a", "b", "c"},
        [](const std::string& text) { return text + text; },
        [&](const std::string& text) { joined += text; }, window(2), asio::use_future);
    BOOST_TEST(ending_of(done) == "ok");
    BOOST_TEST(joined == "aabbcc");

    counter endless;
    asio::cancellation_signal signal;
    spillway::async_for_each(
        cpu, endless, [](int, const std::stop_token& stop) { wait_for_stop(stop); },
        log.handler(signal));
    signal.emit(asio::cancellation_type::terminal);
    BOOST_TEST(log.await(1) == "aborted");
}

BOOST_AUTO_TEST_CASE(a_full_pool_does_not_put_a_later_item_before_one_that_has_been_read)
{
    for (const auto& queue : {spillway::unbounded(), spillway::synchronous(reject)}) {
        transcript log;
        pool cpu(one_thread(queue));
        spillway::for_each(cpu, std::vector<std::string>{"a", "b", "c"},
                           [&](const std::string& item) { log.add(item); });
        BOOST_TEST(log.await() == "a b c");
    }
}

BOOST_AUTO_TEST_CASE(the_first_success_cancels_the_others_and_no_failure_is_swallowed)
{
    error_log errors;
    pool net({.core_threads = 2, .queue = spillway::unbounded(), .on_error = errors.handler()});
    const auto fetch = [](const std::string& mirror, const std::stop_token& stop) {
        if (mirror == "hung")
            wait_for_stop(stop);
        if (mirror.starts_with("down"))
            throw std::runtime_error(mirror);
        return mirror;
    };
    const std::vector<std::string> mirrors{"hung", "down", "up", "hung"};
    BOOST_TEST(*spillway::first_success(net, mirrors, fetch) == "up");
    BOOST_TEST(*spillway::async_first_success(net, mirrors, fetch, asio::use_future).get() == "up");
    const std::vector<std::string> all_down{"down1", "down2"};
    BOOST_TEST(result_of([&] { spillway::first_success(net, all_down, fetch, window(1)); }) ==
               "down2");
    BOOST_TEST(errors.messages() == (std::vector<std::string>{"down", "down", "down1"}));
}

BOOST_AUTO_TEST_SUITE_END()
