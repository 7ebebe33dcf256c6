// SPDX-License-Identifier: BSL-1.0

// Priorities, tenants and keys in a real pool. test/state has the rules of the order itself.

#include "support/awaiting.hpp"

#include <spillway/bind_context.hpp>
#include <spillway/future.hpp>
#include <spillway/retry.hpp>
#include <spillway/with.hpp>

#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/optional.hpp>

namespace colliding {

struct counting_traits : std::char_traits<char>
{
    static int compare(const char* a, const char* b, std::size_t size)
    {
        ++comparisons;
        return std::char_traits<char>::compare(a, b, size);
    }

    static inline thread_local std::size_t comparisons = 0;
};

using text = std::basic_string<char, counting_traits>;

struct without_less
{
    friend bool operator==(without_less, without_less) = default;
    friend std::size_t hash_value(without_less) { return 0; }

    int value;
};

// Its `<` tells equal keys apart.
struct last_digit
{
    friend bool operator==(last_digit a, last_digit b) { return a.value % 10 == b.value % 10; }
    friend bool operator<(last_digit a, last_digit b) { return a.value < b.value; }
    friend std::size_t hash_value(last_digit) { return 0; }

    int value;
};

// Its `<` is declared, and does not compile.
struct false_less : boost::optional<without_less>
{
    friend std::size_t hash_value(const false_less&) { return 0; }
};

} // namespace colliding

template <>
struct std::hash<colliding::text>
{
    std::size_t operator()(const colliding::text&) const noexcept { return 0; }
};

BOOST_AUTO_TEST_SUITE(order_of_service)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using namespace support;
using spillway::bounded, spillway::call_options, spillway::in_order, spillway::pool,
    spillway::priority, spillway::reject, spillway::tenant, spillway::unbounded,
    spillway::wait_for_room, spillway::with;

// Returns how many the pool took.
std::size_t flood(pool& target, const call_options& call, const std::function<void()>& task = [] {})
{
    std::size_t taken = 0;
    while (target.try_post(call, task))
        ++taken;
    return taken;
}

struct stuck_pool
{
    explicit stuck_pool(spillway::queue_options queue = unbounded())
        : db(one_thread(std::move(queue)))
    {
        occupy(db, held);
    }

    std::string release(std::size_t words)
    {
        held.open();
        return log.await(words);
    }

    transcript log;
    pool db;
    const gate held;
};

BOOST_FIXTURE_TEST_CASE(every_kind_of_call_starts_by_priority, stuck_pool)
{
    BOOST_TEST(db.try_post(priority::low, log.task("low")));
    asio::post(db, log.task("handler"));
    db.submit(priority::high, log.task("high"));
    db.async_submit(priority::critical, log.task("critical"), asio::detached);
    with(priority::high, [&] { BOOST_TEST(db.try_post(log.task("inherited"))); });
    with(priority::low, [&] { db.submit(priority::normal, log.task("own")); });
    BOOST_TEST(db.stats().by_priority[priority::normal].queued == 2U);
    BOOST_TEST(db.stats().queued == 6U);
    check_accounts(db);
    BOOST_TEST(release(6) == "critical high inherited handler own low");
    db.join();
    BOOST_TEST(db.stats().by_priority[priority::high].queue_wait.count() > 0U);
    check_accounts(db);
}

BOOST_AUTO_TEST_CASE(priority_and_tenant_follow_a_request_across_pools)
{
    pool first(1), second(1);
    const auto who = [] {
        return std::string(spillway::current_tenant()) + '/' +
               to_string(spillway::current_priority());
    };
    const auto across = [&] {
        return first.submit([&] { return second.submit(who).get(); }).get();
    };
    BOOST_TEST(with({tenant("acme"), priority::high}, across) == "acme/high");
    BOOST_TEST(with(tenant("acme"), [&] { return with({priority::low, tenant("")}, across); }) ==
               "/low");
    BOOST_TEST(across() == "/normal");
    run_here([&]() -> asio::awaitable<void> {
        const call_options request(tenant("acme"), priority::critical);
        const std::string seen =
            co_await with(request, first.async_submit(who, asio::use_awaitable));
        BOOST_TEST(seen + who() == "acme/critical/normal");
    });
}

BOOST_AUTO_TEST_CASE(bad_input_names_its_cause)
{
    const auto says = [](const char* text, auto call) {
        const std::string message = result_of(call);
        BOOST_TEST(message.find(text) != std::string::npos, message);
    };
    says("reserved_threads (2)",
         [] { pool({.max_threads = 2, .queue = bounded(1, reject), .reserved_threads = 2}); });
    says("reserved_threads (1)", [] { pool(1).reconfigure({.reserved_threads = 1}); });
    says("weight (0)", [] { tenant("acme", 0); });
    says("length (1025)", [] { tenant(std::string(1025, 'x')); });
    says("(in_order) belongs to one call", [] { with(in_order(1), [] {}); });
}

BOOST_AUTO_TEST_CASE(a_full_pool_lets_in_those_who_outrank_or_undercut_and_throws_nobody_out)
{
    stuck_pool stuck(bounded(32, reject));
    pool& db = stuck.db;
    std::atomic<std::size_t> ran = 0;
    const auto count = [&] { ++ran; };
    BOOST_TEST(flood(db, tenant("noisy"), count) == 32U);
    BOOST_TEST(!db.try_post(priority::low, count));
    BOOST_TEST(db.try_post(tenant("quiet"), count));
    BOOST_TEST(db.try_post(count));
    BOOST_TEST(flood(db, priority::high, count) == 1U);
    BOOST_TEST(flood(db, priority::critical, count) == 1U);

    const spillway::pool_stats s = db.stats();
    BOOST_TEST(s.over_bound == 4U);
    BOOST_REQUIRE(s.busiest_tenants.size() == 2U);
    const spillway::tenant_stats& noisy = s.busiest_tenants[0];
    BOOST_TEST((noisy.name == "noisy" && noisy.queued == 32 && noisy.submitted == 33 &&
                noisy.refused == 1));
    for (const priority rank : spillway::priorities)
        BOOST_TEST(s.by_priority[rank].refused == 1U);
    stuck.held.open();
    db.join();
    BOOST_TEST(ran == 36U);
}

BOOST_AUTO_TEST_CASE(discard_oldest_evicts_from_the_largest_of_the_lowest)
{
    stuck_pool stuck(bounded(4, spillway::discard_oldest));
    const auto offer = [&](const call_options& call, const char* word) {
        return stuck.db.submit(call, stuck.log.task(word));
    };
    auto quiet = offer(tenant("quiet"), "quiet");
    auto oldest = offer({}, "oldest");
    auto newer = offer({}, "newer");
    auto low = offer(priority::low, "low");
    offer(priority::high, "high");
    BOOST_TEST(ending_of(low) == "dropped");
    BOOST_TEST(ending_of(offer(priority::low, "late")) == "dropped");
    offer(priority::high, "again");
    BOOST_TEST(ending_of(oldest) == "dropped");
    stuck.held.open();
    BOOST_TEST(ending_of(quiet) + ending_of(newer) == "okok");
    check_accounts(stuck.db);
}

BOOST_AUTO_TEST_CASE(a_higher_priority_waits_for_room_ahead_of_lower_ones)
{
    stuck_pool stuck(spillway::synchronous(wait_for_room));
    stuck.db.async_submit(priority::low, stuck.log.task("low"), asio::detached);
    stuck.db.async_submit(stuck.log.task("normal"), asio::detached);
    const std::jthread caller([&] { stuck.db.submit(priority::high, stuck.log.task("high")); });
    BOOST_REQUIRE(eventually([&] { return stuck.db.stats().waiting == 3; }));
    BOOST_TEST(stuck.release(3) == "high normal low");
}

BOOST_AUTO_TEST_CASE(permits_go_by_priority_and_lower_waiters_cannot_shut_a_higher_one_out)
{
    transcript log;
    pool db({.core_threads = 1, .queue = unbounded(), .max_waiting = 2, .permits = 1});
    spillway::permit only = db.try_acquire_permit();
    for (const priority rank : {priority::low, priority::normal, priority::low, priority::high}) {
        with(rank, [&] {
            db.async_acquire_permit(
                [&log, rank](boost::system::error_code error, spillway::permit) {
                    log.add(error ? name_of(error) : to_string(rank));
                });
        });
    }
    BOOST_TEST(log.await(1) == "full");
    only.release();
    BOOST_TEST(log.await(4) == "full high normal low");
}

BOOST_AUTO_TEST_CASE(a_reserved_thread_runs_a_health_check_while_bulk_work_is_stuck)
{
    using enum spillway::growth_order;
    for (const auto growth : {queue_first, threads_first, adaptive}) {
        for (const auto& queue : {bounded(4, reject), spillway::synchronous(reject)}) {
            for (const std::size_t core : {1U, growth == adaptive ? 0U : 3U}) {
                pool db({.core_threads = core,
                         .max_threads = 3,
                         .queue = queue,
                         .growth = growth,
                         .reserved_threads = 1});
                const gate bulk, checks;
                std::size_t taken = 0;
                BOOST_REQUIRE(eventually([&] {
                    return (taken += flood(db, {}, bulk.task())) == 2 + *queue.capacity();
                }));
                BOOST_REQUIRE(bulk.await(2));
                BOOST_TEST(ending_of(db.submit(priority::high, [] {})) == "ok");
                BOOST_TEST(
                    eventually([&] { return db.try_post(priority::critical, checks.task()); }));
                BOOST_TEST(checks.await(1));
                BOOST_TEST(db.stats().active == 3U);
                BOOST_TEST(db.stats().by_priority[priority::normal].queued == *queue.capacity());
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(a_coroutine_and_a_bound_handler_keep_their_priority)
{
    pool db({.core_threads = 2, .queue = unbounded(), .reserved_threads = 1});
    const gate bulk;
    occupy(db, bulk);
    const auto check = [&]() -> asio::awaitable<void> {
        co_await asio::post(asio::use_awaitable);
        co_await db.async_submit([] {}, asio::use_awaitable);
    };
    for (const call_options& call :
         {call_options(priority::high), call_options(priority::high, spillway::deadline(1h))})
        BOOST_TEST(ending_of(db.async_spawn(call, check, asio::use_future)) == "ok");
    transcript log;
    with(priority::high, [&] { asio::post(db, spillway::bind_context(log.task("bound"))); });
    BOOST_TEST(log.await(1) == "bound");
}

BOOST_AUTO_TEST_CASE(the_spawns_of_one_key_share_a_permit)
{
    pool db({.core_threads = 2, .queue = bounded(10, reject), .permits = 2});
    const gate held;
    const auto hot = [&]() -> asio::awaitable<void> {
        held.task()();
        co_return;
    };
    for (int i = 0; i < 5; ++i)
        db.async_spawn(in_order("hot"), hot, asio::detached);
    BOOST_TEST((db.stats().permits_held == 1 && db.stats().rejected == 0));
    BOOST_TEST(ending_of(db.async_spawn(in_order("cold"), sleep_for(0s), asio::use_future)) ==
               "ok");
    held.open();
    db.join();
    BOOST_TEST(db.stats().permits_held == 0U);
}

BOOST_AUTO_TEST_CASE(keys_of_full_pools_that_call_each_other_do_not_deadlock)
{
    std::atomic<int> answers = 0;
    pool first({.core_threads = 3, .queue = bounded(2, wait_for_room)}), second(first.settings());
    for (int i = 0; i < 30; ++i) {
        first.submit(in_order(1), [&] {
            second.submit(in_order(1), [&] { first.submit(in_order(1), [&] { ++answers; }); });
        });
    }
    BOOST_TEST(eventually([&] { return answers == 30; }));
    first.wait_idle();
}

BOOST_AUTO_TEST_CASE(discard_oldest_lets_a_higher_priority_in_past_handlers)
{
    stuck_pool stuck(bounded(2, spillway::discard_oldest));
    for (int i = 0; i < 5; ++i)
        asio::post(stuck.db, [] {});
    BOOST_TEST(stuck.db.try_post(priority::high, [] {}));
    BOOST_TEST(stuck.db.stats().dropped == 0U);
}

BOOST_AUTO_TEST_CASE(one_tenant_alone_uses_every_worker)
{
    pool db({.core_threads = 1, .max_threads = 3, .queue = bounded(2, reject)});
    const gate held;
    BOOST_TEST(flood(db, tenant("only"), held.task()) == 5U);
    BOOST_TEST(held.await(3));
    BOOST_TEST(db.stats().busiest_tenants.at(0).running == 3U);
}

BOOST_AUTO_TEST_CASE(calls_with_one_key_run_one_at_a_time_in_order)
{
    constexpr int keys = 5, calls = 400;
    std::array<std::vector<int>, keys> seen; // with no lock, for the sanitizer
    pool db({.core_threads = 4, .queue = bounded(16, wait_for_room)});
    for (int i = 0; i < keys * calls; ++i) {
        const call_options call(in_order(i % keys), spillway::priorities[i % 4],
                                tenant(std::to_string(i % 3)));
        db.submit(call, [&seen, i] { seen[i % keys].push_back(i); });
    }
    db.join();
    for (const std::vector<int>& each : seen)
        BOOST_TEST((each.size() == calls && std::ranges::is_sorted(each)));
    BOOST_TEST(db.stats().peak_queued <= 18U);
}

BOOST_AUTO_TEST_CASE(tasks_that_pass_a_stuck_key_do_not_repay_the_allowance)
{
    pool db({.core_threads = 2, .queue = bounded(16, reject)});
    const gate held;
    BOOST_TEST(flood(db, in_order("hot"), held.task()) == 17U);
    for (int i = 0; i < 20; ++i) {
        static_cast<void>(db.try_post({in_order("hot"), tenant(std::to_string(i))}, [] {}));
        db.submit([] {}).get();
    }
    BOOST_TEST(db.stats().queued <= 18U);
}

BOOST_AUTO_TEST_CASE(keys_are_copied_and_compared_by_equality)
{
    pool db(2);
    const auto are_equal = [&](const in_order& first, const in_order& second) {
        const gate held;
        auto holder = db.submit(first, held.task());
        auto other = db.submit(second, [] {});
        const bool is_held = db.stats().queued == 1;
        held.open();
        holder.get();
        other.get();
        return is_held;
    };
    BOOST_TEST(are_equal(in_order(7), in_order(std::uint64_t{7})));
    BOOST_TEST(!are_equal(in_order(-1), in_order(UINT64_MAX)));
    BOOST_TEST(are_equal(in_order(std::string_view(std::string(40, 'k'))),
                         in_order(std::string(40, 'k').c_str())));
    BOOST_TEST(!are_equal(in_order("7"), in_order(7)));
    BOOST_TEST(are_equal(in_order(std::pair(1, 2)), in_order(std::pair(1, 2))));
    BOOST_TEST(!are_equal(in_order(std::pair(1, 2)), in_order(std::pair(2, 1))));
}

// Each key's first call takes a permit, which its later calls share.
void hold_key(pool& target, const in_order& key)
{
    target.async_spawn(key, sleep_for(0s), asio::detached);
}

BOOST_AUTO_TEST_CASE(text_keys_with_one_hash_are_found_in_logarithmic_time)
{
    constexpr std::size_t bits = 10, keys = 1U << bits;
    pool db({.core_threads = 1, .queue = unbounded(), .permits = 2 * keys});
    const gate held;
    BOOST_REQUIRE(db.try_post(held.task()) && held.await(1));
    colliding::counting_traits::comparisons = 0;
    for (std::size_t i = 0; i < 2 * keys; ++i) {
        const std::string digits = std::to_string(keys + i % keys);
        hold_key(db, in_order(colliding::text(digits.begin(), digits.end())));
    }
    BOOST_TEST(db.stats().permits_held == keys);
    BOOST_TEST(colliding::counting_traits::comparisons < 2 * keys * 3 * bits);
    held.open();
    db.join();
}

BOOST_AUTO_TEST_CASE(keys_of_any_type_that_share_a_hash_are_told_apart_by_equality)
{
    using namespace colliding;
    pool db({.core_threads = 1, .queue = unbounded(), .permits = 1000});
    const gate held;
    BOOST_REQUIRE(db.try_post(held.task()) && held.await(1));
    for (int i = 0; i < 20; ++i) {
        const int digit = i % 10;
        const without_less plain{digit};
        for (const in_order& key :
             {in_order(text(1, static_cast<char>('0' + digit))), in_order(plain),
              in_order(last_digit{i}), in_order(false_less{plain}), in_order(std::vector{plain}),
              in_order(std::pair(0, false_less{plain})),
              in_order(std::tuple(std::string("a"), std::vector{digit}, std::array{1, 2})),
              in_order(std::optional(digit))})
            hold_key(db, key);
    }
    BOOST_TEST(db.stats().permits_held == 80U);
    held.open();
    db.join();
}

BOOST_AUTO_TEST_CASE(a_hot_key_counts_against_the_bound_but_shuts_nobody_out_of_an_idle_worker)
{
    pool db({.core_threads = 1, .max_threads = 2, .queue = bounded(3, reject)});
    const gate hot, cold;
    BOOST_TEST(flood(db, in_order("hot"), hot.task()) == 4U);
    BOOST_TEST((db.stats().queued == 3 && db.stats().threads == 1));
    BOOST_TEST(ending_of(db.submit(in_order("other"), [] {})) == "ok");
    BOOST_TEST(db.try_post(cold.task()));
    BOOST_TEST(cold.await(1));
    BOOST_TEST(!db.try_post(in_order("third"), [] {}));
    check_accounts(db);
}

BOOST_AUTO_TEST_CASE(in_a_full_pool_a_keyed_call_runs_nowhere_else)
{
    pool spare(1);
    stuck_pool stuck(bounded(1, spillway::caller_runs));
    pool& db = stuck.db;
    BOOST_TEST(db.try_post(stuck.log.task("first")));
    for (const spillway::policy& rule :
         {spillway::spill_to(spare.get_executor()),
          spillway::hand_to([](spillway::task run, pool&) { run(); }),
          spillway::retry({}, [](spillway::task) {})})
        BOOST_TEST(result_of([&] {
                       db.submit({rule, in_order(1)}, stuck.log.task("elsewhere"));
                   }) == "full");
    const std::jthread caller([&] { db.submit(in_order(1), stuck.log.task("waited")); });
    BOOST_REQUIRE(eventually([&] { return db.stats().waiting == 1; }));
    BOOST_TEST(stuck.release(2) == "first waited");
}

BOOST_AUTO_TEST_CASE(a_worker_that_waits_runs_the_keys_earlier_tasks_first)
{
    transcript log;
    pool db(1);
    db.submit([&] {
          db.submit(in_order(1), log.task("first"));
          db.submit(in_order(1), log.task("second"));
          db.submit({in_order(1), priority::critical}, log.task("third")).get();
          log.add("waiter");
      }).get();
    BOOST_TEST(log.await() == "first second third waiter");
    check_accounts(db);
}

BOOST_AUTO_TEST_CASE(waiting_for_ones_own_key_throws_and_the_key_is_not_inherited)
{
    transcript log;
    pool db(2);
    const auto is_own_key = [](const std::string& message) {
        return message.find("own in_order key") != std::string::npos;
    };
    auto waits = db.submit(in_order(1), [&] {
        db.submit(log.task("unkeyed")).get();
        db.submit(in_order(1), log.task("later")).get();
    });
    BOOST_TEST(is_own_key(ending_of(waits)));
    BOOST_TEST(log.await(2) == "unkeyed later");

    const auto awaits = [&]() -> asio::awaitable<void> {
        co_await db.async_submit([] {}, asio::use_awaitable);
        const call_options same(in_order(2));
        co_await db.async_submit(same, [] {}, asio::use_awaitable);
    };
    BOOST_TEST(is_own_key(ending_of(db.async_spawn(in_order(2), awaits, asio::use_future))));
}

BOOST_AUTO_TEST_CASE(a_key_covers_a_coroutines_whole_life_also_when_permits_are_short)
{
    std::vector<int> steps;
    pool db({.core_threads = 3, .queue = bounded(4, wait_for_room), .permits = 3});
    const auto life = [&](int number) -> asio::awaitable<void> {
        steps.push_back(number);
        co_await sleep_for(10us);
        steps.push_back(number);
    };
    for (int i = 0; i < 200; ++i) {
        db.async_spawn({in_order("session"), spillway::priorities[i % 4]}, life(i), asio::detached);
        db.async_spawn(sleep_for(0s), asio::detached);
    }
    db.join();
    BOOST_TEST((steps.size() == 400 && std::ranges::is_sorted(steps)));
}

BOOST_FIXTURE_TEST_CASE(a_call_that_leaves_early_frees_its_key_and_counts_for_its_tenant,
                        stuck_pool)
{
    auto first = db.submit(in_order(1), log.task("first"));
    auto late =
        db.submit({in_order(1), tenant("acme"), spillway::deadline(20ms)}, log.task("late"));
    auto third = db.submit(in_order(1), log.task("third"));
    auto last = db.submit(in_order(1), log.task("last"));
    BOOST_TEST(ending_of(late) == "late");
    BOOST_TEST((first.cancel() && third.cancel()));
    BOOST_TEST(release(1) == "last");
    BOOST_TEST(db.stats().by_priority[priority::normal].refused == 1U);
    check_accounts(db);
}

BOOST_AUTO_TEST_CASE(a_bound_in_time_sheds_ordered_calls_in_a_stall)
{
    const gate held;
    pool db(one_thread(bounded(5ms, reject)), spillway::held);
    BOOST_REQUIRE(db.try_post({priority::high, in_order(1)}, held.task()));
    auto keyed = db.submit(in_order(1), [] {});
    auto low = db.submit(priority::low, [] {});
    BOOST_REQUIRE(db.try_post(tenant("stays"), [] {}));
    const std::jthread runner([&] { db.run(); });
    BOOST_TEST(ending_of(keyed) + ending_of(low) == "expiredexpired");
    BOOST_TEST(db.stats().queued == 1U);
    held.open();
}

BOOST_FIXTURE_TEST_CASE(a_shutdown_treats_them_as_it_does_plain_ones, stuck_pool)
{
    BOOST_TEST(db.try_post(priority::low, log.task("1")));
    BOOST_TEST(db.try_post(log.task("2")));
    auto keyed = db.submit(in_order(1), log.task("never"));
    BOOST_TEST(db.try_post(in_order(1), log.task("3")));
    BOOST_TEST(db.try_post(tenant("acme"), [this, big = std::array<char, 2000>{}] {
        log.add(std::to_string(4 + big[0]));
    }));
    for (spillway::task& left : db.cancel())
        left();
    BOOST_TEST(ending_of(keyed) == "aborted");
    BOOST_TEST(log.await() == "1 2 3 4");
    check_accounts(db);
}

BOOST_AUTO_TEST_CASE(a_thread_that_runs_the_io_context_keeps_the_order)
{
    transcript log;
    pool db(1, spillway::held);
    BOOST_TEST(db.try_post(priority::low, log.task("low")));
    BOOST_TEST(db.try_post(priority::high, log.task("high")));
    static_cast<asio::io_context&>(db).run();
    BOOST_TEST(log.await() == "high low");
}

BOOST_AUTO_TEST_SUITE_END()
