// SPDX-License-Identifier: BSL-1.0

// One scenario is run again and again, with the heap failing one allocation later each time.

#include "support/counted_heap.hpp"
#include "support/scenarios.hpp"

#include <spillway/async.hpp>

BOOST_AUTO_TEST_SUITE(allocation_failure)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;
using namespace std::chrono_literals;

// Returns false if the call threw for lack of memory or of room.
template <class Call>
bool succeeds(Call call)
{
    try {
        call();
        return true;
    } catch (const std::bad_alloc&) {
        return false;
    } catch (const refused&) {
        return false;
    }
}

// Nothing here allocates but the calls to the pool.
class scenario
{
public:
    scenario() { futures_.reserve(20); }

    void run()
    {
        if (!succeeds([&] { workers_.emplace(std::move(settings_)); }))
            return;
        pool& workers = *workers_;
        const auto post = [&](auto handler) {
            handlers_accepted_ += succeeds([&] { asio::post(workers, handler); }) ? 1 : 0;
        };
        post([this, wait = blocked_.task()] { wait(), ++handlers_run_; });
        post([this, boxed = std::array<char, spillway::detail::largest_inline_task>{}] {
            handlers_run_ += 1 + boxed[0];
        });
        for (int i = 0; i < 9; ++i) // more than one segment of the queue holds
            post([this, wide = std::array<char, spillway::detail::largest_inline_task * 3 / 4>{}] {
                handlers_run_ += 1 + wide[0];
            });
        succeeds([&] { return workers.try_post([kept = witness_] {}); });
        succeeds([&] { workers.reconfigure({.queue = synchronous(reject)}); });

        for (const policy& rule : policies_) {
            succeeds([&] {
                futures_.push_back(workers.submit({rule, expire_after(1h)},
                                                  [this, kept = witness_] { ++jobs_run_; }));
            });
        }
        awaited_ = succeeds([&] {
            workers.async_submit(
                wait_for_room_up_to(1h), [kept = witness_] {},
                [this, kept = witness_](const std::exception_ptr&) { ++completions_; });
        });
        succeeds([&] { workers.reconfigure({.core_threads = 2, .max_threads = 2}); });
        blocked_.open();
        succeeds([&] { workers.drain(1ms); });
        succeeds([&] { workers.restart(); });
    }

    void check()
    {
        if (workers_) {
            workers_->restart();
            BOOST_TEST(ending_of(workers_->submit(wait_for_room, nothing)) == "ok");
            BOOST_REQUIRE(workers_->join_for(patience));
            check_accounts(*workers_);
        }
        other_.join();
        workers_.reset();
        int successes = 0;
        for (future<void>& result : futures_) {
            BOOST_REQUIRE(result.is_ready());
            successes += ending_of(result) == "ok" ? 1 : 0;
        }
        BOOST_TEST(successes == jobs_run_);
        BOOST_TEST(handlers_run_ == handlers_accepted_);
        BOOST_TEST(completions_ == (awaited_ ? 1 : 0));
        BOOST_TEST(witness_.use_count() == 1);
    }

private:
    std::atomic<int> handlers_run_ = 0, jobs_run_ = 0, completions_ = 0;
    int handlers_accepted_ = 0;
    bool awaited_ = false;
    std::shared_ptr<int> witness_ = std::make_shared<int>();
    std::vector<future<void>> futures_;
    pool other_{1};
    std::vector<policy> policies_ = [this] {
        std::vector<policy> rules = each_policy(other_);
        std::erase_if(rules, [](const policy& rule) { // it would wait for the gate
            return rule.type() == policy::kind::wait_for_room;
        });
        return rules;
    }();
    options settings_ = one_thread(bounded(20, reject));
    std::optional<pool> workers_;
    gate blocked_;
};

BOOST_AUTO_TEST_CASE(allocation_fails_at_each_point_where_it_can)
{
    for (const std::uint64_t failures : {1U, 1'000'000U}) {
        std::uint64_t spared = 0;
        for (bool has_struck = true; has_struck; ++spared) {
            BOOST_TEST_INFO_SCOPE(failures << " allocations fail after " << spared);
            scenario attempt;
            {
                const heap::shortage shortage(spared, failures);
                attempt.run();
                has_struck = shortage.has_struck();
            }
            attempt.check();
        }
        BOOST_TEST(spared > 20U);
    }
}

BOOST_AUTO_TEST_SUITE_END()
