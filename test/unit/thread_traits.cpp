// SPDX-License-Identifier: BSL-1.0

// A worker takes after its pool's creator, and not after the thread whose post started it.

#include "base/platform/system.hpp"
#include "support/child_process.hpp"
#include "support/scenarios.hpp"

#include <boost/asio/use_future.hpp>

#include <sched.h>
#include <sys/resource.h>

#include <cfenv>
#include <filesystem>
#include <fstream>
#include <future>

BOOST_AUTO_TEST_SUITE(inherited_traits)

namespace asio = boost::asio;
using namespace spillway;
using namespace support;

template <class Function>
auto on_a_new_thread(Function function)
{
    return std::async(std::launch::async, std::move(function)).get();
}

/// What `read` gives on a worker that starts for a thread which has called `taint`.
template <class Read>
auto after_a_post_by(const std::function<void()>& taint, pool& target, Read read)
{
    return on_a_new_thread([&] {
               taint();
               return asio::post(target, asio::use_future(read));
           })
        .get();
}

int rounding()
{
    return std::fegetround();
}

BOOST_AUTO_TEST_CASE(a_worker_has_its_creators_floating_point_mode)
{
    pool plain(one_thread(unbounded()));
    BOOST_TEST(after_a_post_by([] { std::fesetround(FE_UPWARD); }, plain, rounding) == rounding());

    const auto downward = on_a_new_thread([] {
        std::fesetround(FE_DOWNWARD);
        return std::make_unique<pool>(one_thread(unbounded()));
    });
    BOOST_TEST(after_a_post_by(nothing, *downward, rounding) == FE_DOWNWARD);
}

BOOST_AUTO_TEST_CASE(cpu_affinity_is_checked_and_sets_the_default_size)
{
    for (const unsigned cpu : {8192U, static_cast<unsigned>(-1)}) {
        BOOST_CHECK_EXCEPTION(pool({.queue = unbounded(), .cpu_affinity = {0, cpu}}),
                              std::invalid_argument, [&](const std::exception& error) {
                                  return mentions(error.what(),
                                                  "cpu_affinity (" + std::to_string(cpu) + ')');
                              });
    }
    const options repeated = validate({.queue = unbounded(), .cpu_affinity = {3, 3, 3}});
    BOOST_TEST(repeated.cpu_affinity == std::vector<unsigned>{3});
    BOOST_TEST(*repeated.core_threads == 1U);
}

BOOST_AUTO_TEST_CASE(a_cpu_that_is_not_there_is_reported_and_the_tasks_still_run)
{
    error_log errors;
    pool misplaced({.queue = unbounded(), .cpu_affinity = {8191}, .on_error = errors.handler()});
    BOOST_TEST(misplaced.submit([] { return 7; }).get() == 7);
    misplaced.join();
    BOOST_TEST(errors.count("cannot set cpu_affinity") == 1U);
}

#ifdef SPILLWAY_USES_LINUX
std::vector<unsigned> allowed_cpus()
{
    cpu_set_t mask{};
    sched_getaffinity(0, sizeof mask, &mask);
    std::vector<unsigned> cpus;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &mask))
            cpus.push_back(cpu);
    }
    return cpus;
}

void pin_to(unsigned cpu)
{
    cpu_set_t mask{};
    CPU_SET(cpu, &mask);
    sched_setaffinity(0, sizeof mask, &mask);
}

BOOST_AUTO_TEST_CASE(a_worker_has_the_cpus_of_the_option_the_factory_or_the_creator)
{
    const std::vector<unsigned> all = allowed_cpus(), last{all.back()};
    const auto pin_to_first = [&] { pin_to(all.front()); };

    pool plain(one_thread(unbounded()));
    BOOST_TEST(after_a_post_by(pin_to_first, plain, allowed_cpus) == all);

    pool placed({.queue = unbounded(), .cpu_affinity = last});
    BOOST_TEST(after_a_post_by(pin_to_first, placed, allowed_cpus) == last);

    const auto of_pinned_creator = on_a_new_thread([&] {
        pin_to(all.back());
        return std::make_unique<pool>(one_thread(unbounded()));
    });
    BOOST_TEST(after_a_post_by(nothing, *of_pinned_creator, allowed_cpus) == last);

    pool by_factory({.core_threads = 1,
                     .queue = unbounded(),
                     .make_thread = [&](const auto& attributes, const std::function<void()>& body) {
                         return boost::thread(attributes, [&, body] {
                             pin_to(all.back());
                             body();
                         });
                     }});
    BOOST_TEST(after_a_post_by(pin_to_first, by_factory, allowed_cpus) == last);
    BOOST_TEST(allowed_cpus() == all);
}

std::pair<int, int> class_and_niceness()
{
    return {sched_getscheduler(0), getpriority(PRIO_PROCESS, 0)};
}

void enter_class(int policy)
{
    const sched_param none{};
    sched_setscheduler(0, policy, &none);
}

// Names the cases in which a worker is not scheduled as its creator is.
std::string tainted_workers()
{
    const auto own = class_and_niceness();
    const std::initializer_list<std::pair<std::string, std::function<void()>>> taints = {
        {"nice", [] { setpriority(PRIO_PROCESS, 0, 19); }},
        {"idle", [] { enter_class(SCHED_IDLE); }},
        {"batch", [] { enter_class(SCHED_BATCH); }}};
    std::string found;
    for (const auto& each : taints) {
        pool posted_to(one_thread(unbounded()));
        if (after_a_post_by(each.second, posted_to, class_and_niceness) != own)
            found += each.first + " poster; ";

        pool io(1, held);
        auto seen = asio::post(io, asio::use_future(class_and_niceness));
        on_a_new_thread([&] {
            each.second();
            io.run();
        });
        if (seen.get() != own)
            found += each.first + " runner; ";
    }

    pool db(one_thread(synchronous(reject)));
    pool batch({.core_threads = 1, .queue = unbounded(), .niceness = 19});
    if (batch.submit([&] { return db.submit(class_and_niceness).get(); }).get() != own)
        found += "nice pool; ";

    const auto of_nice_creator = on_a_new_thread([] {
        setpriority(PRIO_PROCESS, 0, 19);
        enter_class(SCHED_BATCH);
        return std::make_unique<pool>(one_thread(unbounded()));
    });
    if (after_a_post_by(nothing, *of_nice_creator, class_and_niceness) !=
        std::pair(SCHED_BATCH, 19))
        found += "nice creator; ";
    return found;
}

BOOST_AUTO_TEST_CASE(a_worker_has_its_creators_class_and_niceness)
{
    BOOST_TEST(tainted_workers() == "");
}

bool is_watched_at(int niceness)
{
    for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
        std::string name;
        std::ifstream(thread.path() / "comm") >> name;
        if (name == "spillway.watch" &&
            getpriority(PRIO_PROCESS, std::stoi(thread.path().filename())) == niceness)
            return true;
    }
    return false;
}

BOOST_AUTO_TEST_CASE(a_nice_creator_does_not_slow_the_thread_that_watches_other_pools)
{
    const auto first = on_a_new_thread([] {
        setpriority(PRIO_PROCESS, 0, 19);
        return std::make_unique<pool>(one_thread(unbounded()));
    });
    BOOST_REQUIRE(eventually([] { return is_watched_at(19); }));
    const pool second(one_thread(unbounded()));
    BOOST_TEST(eventually([] { return is_watched_at(getpriority(PRIO_PROCESS, 0)); }));
}

BOOST_AUTO_TEST_CASE(a_worker_has_them_without_privileges_too)
{
    const std::string text = standard_error_of([] {
        const rlimit none{};
        setrlimit(RLIMIT_NICE, &none);
        constexpr uid_t nobody = 65534;
        [[maybe_unused]] const int fails_unless_root = setuid(nobody);
        std::fputs((tainted_workers() + "done").c_str(), stderr);
    });
    BOOST_TEST(text == "done");
}
#endif

BOOST_AUTO_TEST_SUITE_END()
