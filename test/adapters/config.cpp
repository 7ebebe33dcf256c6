// SPDX-License-Identifier: BSL-1.0

#include "support/pools.hpp"

#include <spillway/config.hpp>
#include <spillway/cpu_count.hpp>
#include <spillway/future.hpp>

#include <boost/test/unit_test.hpp>

#include <fstream>
#include <random>
#include <sstream>

BOOST_AUTO_TEST_SUITE(configuration_files)

using namespace std::chrono_literals;
using strings = std::vector<std::string>;

struct ini
{
    ~ini() { std::filesystem::remove(path); }

    const std::filesystem::path& holding(const std::string& text) const
    {
        std::ofstream(path, std::ios::binary) << text;
        return path;
    }

    /// What `load` throws, from the line number on.
    template <class Load>
    std::string refusal_of(Load load) const
    {
        try {
            load();
        } catch (const spillway::config_error& error) {
            std::string rest = std::string(error.what()).substr(path.string().size() + 1);
            BOOST_TEST(error.line() == std::strtoul(rest.c_str(), nullptr, 10));
            return rest;
        }
        return "accepted";
    }

    void refuses(const std::string& text, const std::string& start) const
    {
        const std::string said = refusal_of([&] { spillway::configured_pools{holding(text)}; });
        BOOST_TEST(said.substr(0, start.size()) == start);
    }

    spillway::options settings_of(const std::string& text) const
    {
        return spillway::configured_pools(holding(text)).at("a").settings();
    }

    const std::filesystem::path path = std::filesystem::temp_directory_path() /
                                       ("spillway-" + std::to_string(std::random_device()()));
    const std::string open = "[a]\nqueue = unbounded\n";
};

BOOST_FIXTURE_TEST_CASE(every_key_reaches_its_option, ini)
{
    const spillway::options got = settings_of(R"([a]
when_full = wait_for_room_up_to 500 ms
core_threads = 2
max_threads = 3
keep_alive = 30s
queue = 200
growth = threads_first
core_threads_retire = yes
prestart = on
max_waiting = 4
permits = 5
max_queue_time = 6s
shutdown_grace = 7s
interrupt_on_cancel = true
stack_size = 4194304
niceness = +19)");
    BOOST_TEST(got.name == "a");
    BOOST_TEST((got.core_threads == 2U && got.max_threads == 3U && got.keep_alive == 30s));
    BOOST_TEST((got.queue.capacity() == 200U && got.queue.when_full().wait_limit() == 500ms));
    BOOST_TEST((got.growth == spillway::growth_order::threads_first));
    BOOST_TEST((got.core_threads_retire && got.prestart && got.interrupt_on_cancel));
    BOOST_TEST((got.max_waiting == 4U && got.permits == 5U));
    BOOST_TEST((got.max_queue_time == 6s && got.shutdown_grace == 7s));
    BOOST_TEST((got.stack_size == 4194304U && got.niceness == 19));

    for (const std::string name :
         {"caller_runs", "wait_for_room", "reject", "discard", "discard_oldest"}) {
        const auto queue = settings_of("[a]\nqueue = synchronous\nwhen_full = " + name).queue;
        BOOST_TEST((queue.capacity() == 0U && queue.when_full().name() == name));
    }
}

BOOST_FIXTURE_TEST_CASE(a_bound_in_time_may_come_with_a_count, ini)
{
    const std::string start = "[a]\nwhen_full = discard\n";
    const spillway::queue_options alone = settings_of(start + "max_wait = 50 ms").queue;
    BOOST_TEST((alone.max_wait() == 50ms && alone.when_full().name() == std::string("discard")));
    BOOST_TEST((alone.capacity() == spillway::bounded(50ms, spillway::discard).capacity()));

    const spillway::queue_options both = settings_of(start + "max_wait = 2s\nqueue = 7").queue;
    BOOST_TEST((both.max_wait() == 2s && both.capacity() == 7U));

    for (const std::string rest :
         {"queue = 7", "queue = 7\nmax_wait = never", "queue = synchronous\nmax_wait = never"})
        BOOST_TEST(!settings_of(start + rest).queue.max_wait(), rest);
}

BOOST_FIXTURE_TEST_CASE(a_bound_in_time_or_adaptive_growth_that_cannot_work_is_refused, ini)
{
    const std::pair<std::string, std::string> mistakes[] = {
        {"max_wait = 0", "max_wait (0) must be positive"},
        {"max_wait = 0ms", "max_wait (0ms) must be positive"},
        {"max_wait = -5ms", "max_wait (-5ms) is negative"},
        {"max_wait = 50", "max_wait (50) is not a time"},
        {"max_wait = 50ms", "when_full is missing"},
        {"max_wait = 1s\nqueue = unbounded",
         "max_wait (1s) cannot bound a queue that is unbounded"},
        {"max_wait = 1s\nqueue = synchronous",
         "max_wait (1s) cannot bound a queue that is synchronous"},
        {"queue = 50ms", "queue (50ms) is not a whole number; for a bound in time, use max_wait"},
        {"growth = adaptive\nqueue = unbounded",
         "growth (adaptive) has no room to grow; set max_threads"},
        {"max_threads = 4\ncore_threads = 4\ngrowth = adaptive\nqueue = unbounded",
         "max_threads (4) leaves growth = adaptive no room to grow"},
    };
    for (const auto& [lines, problem] : mistakes)
        refuses("[a]\n" + lines, "2: pool \"a\": " + problem);
    refuses("[a]\nmax_wait = never\nwhen_full = reject", "1: pool \"a\": queue is missing");
}

BOOST_FIXTURE_TEST_CASE(a_reload_makes_a_pool_self_sizing_and_fixed_again, ini)
{
    const std::string start = "[a]\nmax_threads = 9\nwhen_full = reject\n";
    const std::string fixed = start + "core_threads = 4\nqueue = 7";
    spillway::configured_pools pools(holding(fixed));
    const spillway::pool& db = pools.at("a");

    holding(start + "growth = Adaptive\nmax_wait = 50ms");
    const strings changes = pools.reload();
    BOOST_TEST(changes == (strings{"pool \"a\": core_threads from 4 to 1",
                                   "pool \"a\": queue from 7 to 65536",
                                   "pool \"a\": max_wait from never to 50ms",
                                   "pool \"a\": growth from queue_first to adaptive"}),
               boost::test_tools::per_element());
    const spillway::pool_stats sizing = db.stats();
    BOOST_TEST((sizing.core_threads == 1U && sizing.thread_limit == 1U && sizing.max_wait == 50ms));
    BOOST_TEST(pools.reload().empty());

    holding(fixed);
    BOOST_TEST(pools.reload().size() == 4U);
    const spillway::pool_stats again = db.stats();
    BOOST_TEST((again.thread_limit == 9U && again.capacity == 7U && !again.max_wait));
}

BOOST_FIXTURE_TEST_CASE(a_reload_reserves_threads_and_gives_them_back, ini)
{
    const std::string start = open + "core_threads = 3\n";
    spillway::configured_pools pools(holding(start + "reserved_threads = 1"));
    const spillway::pool& db = pools.at("a");
    BOOST_TEST(db.stats().reserved_threads == 1U);

    holding(start + "reserved_threads = 2");
    BOOST_TEST(pools.reload() == strings{"pool \"a\": reserved_threads from 1 to 2"});
    BOOST_TEST(db.stats().reserved_threads == 2U);

    holding(start + "reserved_threads = 3");
    BOOST_TEST(refusal_of([&] { pools.reload(); }) ==
               "4: pool \"a\": reserved_threads (3) leaves no thread for other work; it must be "
               "below max_threads (3)");
    BOOST_TEST(db.stats().reserved_threads == 2U);

    holding(open + "core_threads = 1"); // valid only if both change together
    pools.reload();
    BOOST_TEST(db.stats().reserved_threads == 0U);
}

BOOST_FIXTURE_TEST_CASE(times_read_as_people_write_them, ini)
{
    const std::pair<std::string, spillway::duration> times[] = {
        {"30s", 30s},      {"500 ms", 500ms}, {"1.5 Minutes", 90s},
        {"1h 30m", 90min}, {"2m30s", 150s},   {".1s", 100ms},
        {"250 µs", 250us}, {"0", 0s},         {"never", spillway::duration::max()},
        {"1 day", 24h},    {"30m 1h", 90min}, {"1min 90s", 150s}};
    for (const auto& [text, span] : times)
        BOOST_TEST(settings_of(open + "keep_alive = " + text).keep_alive.count() == span.count());
}

BOOST_FIXTURE_TEST_CASE(cpus_are_numbers_and_ranges, ini)
{
    const std::pair<std::string, std::vector<unsigned>> lists[] = {
        {"0-3, 8", {0, 1, 2, 3, 8}},    {"0", {0}},
        {"8,2 - 3 ,\t1", {1, 2, 3, 8}}, {"1-4, 2-3, 4, 4-5", {1, 2, 3, 4, 5}},
        {"\" 0,1 \" # two", {0, 1}},    {"8191-8191", {8191}}};
    for (const auto& [text, cpus] : lists)
        BOOST_TEST(settings_of(open + "cpu_affinity = " + text).cpu_affinity == cpus);
    BOOST_TEST(settings_of(open).cpu_affinity.empty());
    BOOST_TEST((settings_of(open + "cpu_affinity = 0").core_threads == 1U));

    std::string repeats = "cpu_affinity = 0";
    while (repeats.size() < 1'000'000)
        repeats += ",0-8191";
    BOOST_TEST(settings_of(open + repeats).cpu_affinity.size() == 8192U);
    const std::string said =
        refusal_of([&] { spillway::configured_pools{holding(open + repeats + "x")}; });
    BOOST_TEST((said.size() < 250 && said.find("...) is not a list") != std::string::npos));

    for (const std::string text :
         {"-1", "0-", "0,", ",0", "0,,1", "0 1", "0-1-2", "0x3", "all", "1.5", "0-7:2"})
        refuses(open + "cpu_affinity = " + text,
                "3: pool \"a\": cpu_affinity (" + text + ") is not a list of CPUs");
}

BOOST_FIXTURE_TEST_CASE(a_reload_may_respell_the_cpus_but_not_change_them, ini)
{
    spillway::configured_pools pools(holding(open + "cpu_affinity = 0-3, 8"));
    holding(open + "cpu_affinity = 8,3,2,0-1");
    BOOST_TEST(pools.reload().empty());
    holding(open + "core_threads = 1\ncpu_affinity = 0,2");
    BOOST_TEST(refusal_of([&] { pools.reload(); }) ==
               "4: pool \"a\": changing cpu_affinity from 0-3, 8 to 0, 2 needs a restart");
    holding(open + "core_threads = 1");
    BOOST_TEST(refusal_of([&] { pools.reload(); }) ==
               "1: pool \"a\": changing cpu_affinity from 0-3, 8 to the default needs a restart");
}

BOOST_FIXTURE_TEST_CASE(how_the_file_was_saved_changes_nothing, ini)
{
    for (const char* const text : {
             "\xef\xbb\xbf[a]\r\nqueue = 7\r\nwhen_full = discard\r\n",
             "[a]\rqueue=7\rwhen_full=discard",
             "\n  [ a ] \t\n\n\tqueue\t=  7  \n when_full\xc2\xa0= discard \n\n",
             "; x = 1\n[a] # one\nqueue = 7 ; two\n# queue = 8\nwhen_full = discard",
             "[a]\nQueue = \"7\"\nWHEN_FULL = 'Discard'",
         }) {
        const spillway::queue_options queue = settings_of(text).queue;
        BOOST_TEST((queue.capacity() == 7U && queue.when_full().name() == std::string("discard")));
    }
}

BOOST_FIXTURE_TEST_CASE(a_wrong_value_is_refused_with_its_key_and_line, ini)
{
    const std::pair<std::string, std::string> mistakes[] = {
        {"max_treads = 4", "max_treads is not a key; the keys are core_threads max_threads"},
        {"queue = 5", "queue is also set on line 2"},
        {"reserved_threads = -1", "reserved_threads (-1) is negative"},
        {"reserved_threads = 10%", "reserved_threads (10%) is not a whole number"},
        {"permits =", "permits has no value"},
        {"core_threads = -1", "core_threads (-1) is negative"},
        {"permits = 18446744073709551617", "permits (18446744073709551617) is too large"},
        {"permits = 9223372036854775808", "permits (9223372036854775808) is too large"},
        {"niceness = 4294967297", "niceness (4294967297) is too large"},
        {"niceness = -21", "niceness (-21) must be from -20 to 19"},
        {"cpu_affinity = 3-0", "cpu_affinity (3-0) has a range that runs backwards; write 0-3"},
        {"cpu_affinity = 8192", "cpu_affinity (8192) must be from 0 to 8191"},
        {"cpu_affinity = 0-4294967295", "cpu_affinity (4294967295) must be from 0 to 8191"},
        {"cpu_affinity = 0-4294967296", "cpu_affinity (0-4294967296) is too large"},
        {"permits = 1,000", "permits (1,000) is not a whole number"},
        {"permits = 1.5", "permits (1.5) is not a whole number"},
        {"max_threads = 0", "max_threads (0) must be from 1"},
        {"core_threads = 9\nmax_threads = 4", "core_threads (9) is above max_threads (4)"},
        {"max_threads = 4\ncore_threads = 2", "max_threads (4) can never be reached"},
        {"keep_alive = 30", "keep_alive (30) is not a time"},
        {"keep_alive = 1,5 s", "keep_alive (1,5 s) is not a time"},
        {"keep_alive = 1 500 ms", "keep_alive (1 500 ms) is not a time"},
        {"keep_alive = 3 weeks", "keep_alive (3 weeks) is not a time"},
        {"keep_alive = 30s 60s", "keep_alive (30s 60s) has the same unit twice"},
        {"keep_alive = 1m 5s 2 minutes", "keep_alive (1m 5s 2 minutes) has the same unit twice"},
        {"cpu_affinity = 9000-0", "cpu_affinity (9000) must be from 0 to 8191"},
        {"keep_alive = -5s", "keep_alive (-5s) is negative"},
        {"keep_alive = 200000 days", "keep_alive (200000 days) is too long"},
        {"prestart = maybe", "prestart (maybe) is not true or false"},
        {"growth = \x1b[2J", "growth (\\x1b[2J) is not queue_first"},
        {"when_full = reject", "when_full (reject) has no effect"},
    };
    for (const auto& [line, problem] : mistakes)
        refuses(open + line, "3: pool \"a\": " + problem);

    refuses("[a]\nqueue = 0", "2: pool \"a\": queue (0) is ambiguous");
    refuses("[a]\nqueue = many", "2: pool \"a\": queue (many) is not a capacity");
    refuses("[a]\nqueue = 5", "2: pool \"a\": when_full is missing");
    for (const std::string policy : {"abort", "reject 5", "wait_for_room_up_to", "spill_to a"})
        refuses("[a]\nqueue = 5\nwhen_full = " + policy, "3: pool \"a\": when_full (" + policy);
}

BOOST_FIXTURE_TEST_CASE(a_wrong_shape_is_refused, ini)
{
    refuses(open + "[b \"<i>]", R"(3: pool "b \"<i>": queue is missing)");
    refuses(open + open, "3: pool \"a\": the section is also on line 1");
    refuses(open + "[ ]", "3: a section needs a pool's name");
    refuses(open + "[]", "3: a section needs a pool's name");
    for (const std::string header : {"[db.]", "[ db. ]", "['db.']"})
        refuses(open + header, "3: pool \"db.\": a pool's name cannot end with a dot");
    refuses(open + "permits: 5", "3: \"permits: 5\" is neither");
    refuses(open + "= 5", "3: \"= 5\" is neither");
    refuses(open + "[b", "3: \"[b\" is neither");
    refuses("permits = 5\n" + open, "1: \"permits = 5\" comes before the first");
    refuses("# nothing\n", " has no [pool name] section");
    refuses(std::string("\xff\xfe[\0a\0]\0", 8), " is not UTF-8 text");
    refuses(open + std::string(1 << 20, '\n'), " is larger than 1 MiB");

    spillway::configured_pools pools(holding(open));
    BOOST_TEST(refusal_of([&] { pools.at("b"); }) == " has no section for pool \"b\"");
    std::filesystem::remove(path);
    BOOST_TEST(refusal_of([&] { pools.reload(); }) == " cannot be read: No such file or directory");
}

BOOST_FIXTURE_TEST_CASE(a_reload_grows_a_full_pool_and_a_removed_key_returns_to_its_default, ini)
{
    const std::string rest = "\nqueue = 2\nwhen_full = reject\n";
    holding("[db.main]\ncore_threads = 1\nkeep_alive = 1500ms" + rest);
    spillway::configured_pools pools(path);
    spillway::pool& db = pools.at("db.main");
    const support::gate held;
    support::fill(db, held);
    BOOST_TEST(pools.reload().empty());

    holding("[db.main]\ncore_threads = 3" + rest);
    const strings changes = pools.reload();
    BOOST_TEST(changes == (strings{"pool \"db.main\": core_threads from 1 to 3",
                                   "pool \"db.main\": max_threads from 1 to 3",
                                   "pool \"db.main\": keep_alive from 1500ms to 1min"}),
               boost::test_tools::per_element());
    BOOST_TEST(held.await(3));

    holding("[db.main]" + rest);
    pools.reload();
    BOOST_TEST(db.stats().core_threads == spillway::available_cpus());
    BOOST_TEST(db.stats().max_threads == spillway::available_cpus());
}

BOOST_FIXTURE_TEST_CASE(a_reload_changes_the_limits_on_time_permits_and_waiters, ini)
{
    spillway::configured_pools pools(holding(open + "max_waiting = 9"));
    holding(open + "max_waiting = 4\npermits = 5\nmax_queue_time = 6s");
    BOOST_TEST(pools.reload() == (strings{"pool \"a\": max_waiting from 9 to 4",
                                          "pool \"a\": permits from 10000 to 5",
                                          "pool \"a\": max_queue_time from never to 6s"}),
               boost::test_tools::per_element());
    const spillway::options got = pools.at("a").settings();
    BOOST_TEST((got.max_waiting == 4U && got.permits == 5U && got.max_queue_time == 6s));

    holding(open);
    BOOST_TEST(pools.reload().size() == 3U);
    BOOST_TEST((pools.at("a").settings().max_queue_time == spillway::duration::max()));
}

BOOST_FIXTURE_TEST_CASE(a_refused_reload_changes_no_pool, ini)
{
    const std::string second = "[b]\nqueue = unbounded\n";
    spillway::configured_pools pools(holding(open + "core_threads = 1\n" + second));
    const std::pair<std::string, std::string> mistakes[] = {
        {second + "core_threads = 3\nmax_threads = 2", "6: pool \"b\": core_threads (3) is above "
                                                       "max_threads (2)"},
        {second + "prestart = on",
         "6: pool \"b\": changing prestart from false to true needs a restart"},
        {second + "[c]\nqueue = unbounded", "6: pool \"c\": adding a pool needs a restart"},
        {"", " pool \"b\": its section is missing; removing a pool needs a restart"},
    };
    for (const auto& [rest, problem] : mistakes) {
        holding(open + "core_threads = 2\n" += rest);
        BOOST_TEST(refusal_of([&] { pools.reload(); }) == problem);
        BOOST_TEST(pools.at("a").stats().core_threads == 1U);
    }
}

BOOST_FIXTURE_TEST_CASE(a_pool_spills_to_an_earlier_one_and_is_destroyed_before_it, ini)
{
    const std::string start = open + "[b]\nqueue = unbounded\n[c]\ncore_threads = 1\n"
                                     "queue = synchronous\nwhen_full = spill_to ";
    std::string ended;
    {
        spillway::configured_pools pools(holding(start + "a"), [&](spillway::options read) {
            read.on_termination = [&ended, name = read.name] { ended += name; };
            return read;
        });
        const support::gate held;
        support::fill(pools.at("c"), held);
        pools.at("c").submit([] {}).get();
        holding(start + "b");
        BOOST_TEST(pools.reload().at(0) == "pool \"c\": when_full from spill_to a to spill_to b");
        pools.at("c").submit([] {}).get();
        for (const spillway::pool& each : pools.all())
            BOOST_TEST(each.stats().submitted == (each.name() == "c" ? 3U : 1U));
    }
    BOOST_TEST(ended == "cba");
}

BOOST_FIXTURE_TEST_CASE(a_reload_says_what_changed_or_why_nothing_did, ini)
{
    holding("[cpu]\ncore_threads = 1\nqueue = unbounded");
    std::ostringstream log;

    spillway::configured_pools pools(path);
    spillway::pool& cpu = pools.at("cpu");

    const auto reload = [&] {
        try {
            for (const std::string& change : pools.reload())
                log << change << '\n';
        } catch (const spillway::config_error& error) {
            log << error.what() << '\n'; // the running settings stay
        }
    };

    holding("[cpu]\ncore_threads = 1\nqueue = 5\nwhen_full = reject");
    reload();
    holding("[cpu]\nqueue = -5");
    reload();
    BOOST_TEST((cpu.stats().capacity == 5U));
    BOOST_TEST(log.str() == "pool \"cpu\": queue from unbounded to 5\n"
                            "pool \"cpu\": when_full from none to reject\n" +
                                path.string() + ":2: pool \"cpu\": queue (-5) is negative\n");
}

BOOST_FIXTURE_TEST_CASE(a_message_shows_what_cannot_be_seen, ini)
{
    const std::pair<std::string, std::string> values[] = {
        {"4\xe2\x80\x8b", "4\\u{200b}"},
        {"4\xc2\xad", "4\\u{00ad}"},
        {"4\xc2\x9b", "4\\u{009b}"},
        {"4\xf3\xa0\x80\x81", "4\\u{e0001}"},
        {"4\xa0!", "4\\xa0!"},
        {"4\xe2\x80", "4\\xe2\\x80"},
        {"4\t4", "4\\x094"},
        {"fünf", "fünf"},
        {std::string(79, 'x') + "üx", std::string(79, 'x') + "..."}};
    for (const auto& [value, shown] : values)
        refuses(open + "permits = " + value, "3: pool \"a\": permits (" + shown + ") is not");
    refuses(open + "permits\xe2\x81\xa0 = 4", R"(3: pool "a": permits\u{2060} is not a key)");
    refuses(open + "\xe3\x80\x80", R"(3: "\u{3000}" is neither)");

    const std::string start = "[a\xe2\x80\x8b]\nqueue = unbounded\nkeep_alive = ";
    spillway::configured_pools pools(holding(start + "1s"));
    holding(start + "2s");
    BOOST_TEST(pools.reload().at(0) == R"(pool "a\u{200b}": keep_alive from 1s to 2s)");
}

BOOST_FIXTURE_TEST_CASE(a_message_advises_what_a_file_can_say, ini)
{
    const std::string threads = "[a]\nmax_threads = 4\ncore_threads = 2\n";
    refuses(threads + "queue = unbounded",
            "2: pool \"a\": max_threads (4) can never be reached, as an unbounded queue never "
            "fills; make queue a capacity, or write growth = threads_first, or raise core_threads");
    BOOST_CHECK_NO_THROW(settings_of(threads + "queue = unbounded\ngrowth = threads_first"));
}

BOOST_FIXTURE_TEST_CASE(quotes_round_a_spill_target_change_nothing, ini)
{
    const std::string start = "[my db]\nqueue = unbounded\n[a]\nqueue = 1\nwhen_full = ";
    spillway::configured_pools pools(holding(start + "spill_to my db"));
    for (const char* const policy : {"spill_to \"my db\"", "spill_to  'my db' ; why",
                                     "\"spill_to 'my db'\"", "\"spill_to my db\""}) {
        holding(start + policy);
        BOOST_TEST(pools.reload().empty(), policy);
    }
    refuses(start + "spill_to \"my db", "5: pool \"a\": when_full (spill_to \"my db) must name");
    BOOST_CHECK_NO_THROW(
        settings_of("[\"'b'\"]\nqueue = unbounded\n[a]\nqueue = 1\nwhen_full = spill_to 'b'"));
}

BOOST_FIXTURE_TEST_CASE(the_applications_own_sections_are_not_read, ini)
{
    const std::string before = "title = shop\n!include more.ini\n[http]\nlisten = 80\nlisten = 81\n"
                               "verbose\nmotd: caf\xe9\n  [1, 2,\n= 3\n[http]\n[]\n[http.]\n";
    const std::string cpu = "[cpu]\nqueue = unbounded\n[remote \"a#b\"] x\nqueue = a\nqueue = b\n";
    const std::string db = "[ db ] ; ours\nwhen_full = spill_to cpu\nqueue = ";
    holding(before + cpu + db + "5\n[[logs]]\npermits = many");

    spillway::configured_pools pools(path, spillway::pool_sections({"cpu", "db"}));
    BOOST_TEST(pools.all().size() == 2U);
    BOOST_TEST(refusal_of([&] { pools.at("http"); }) ==
               " pool \"http\" is not among the program's pool_sections");

    holding(cpu + "[new]\n?\n" + db + "6");
    BOOST_TEST(pools.reload() == strings{"pool \"db\": queue from 5 to 6"});

    const std::pair<std::string, std::string> mistakes[] = {
        {db + "7\nqueue = 8", "21: pool \"db\": queue is also set on line 20"},
        {db + "7\nverbose", "21: \"verbose\" is neither [pool name] nor key = value"},
        {db + "7\n[http", "21: \"[http\" is neither [pool name] nor key = value"},
        {db + "7\n[cpu]", "21: pool \"cpu\": the section is also on line 13"},
        {"[db] queue = 7", "18: \"[db] queue = 7\" is neither [pool name] nor key = value"},
        {"[db.]", "18: pool \"db.\": a pool's name cannot end with a dot"},
        {"[DB]", " pool \"db\": its section is missing; removing a pool needs a restart"},
    };
    for (const auto& [rest, problem] : mistakes) {
        holding(before + cpu + rest);
        BOOST_TEST(refusal_of([&] { pools.reload(); }) == problem);
        BOOST_TEST((pools.at("db").stats().capacity == 6U));
    }
    holding(before);
    BOOST_TEST(refusal_of([&] { pools.reload(); }) ==
               " has no section that the program takes for a pool");
}

BOOST_FIXTURE_TEST_CASE(a_function_may_say_which_sections_are_pools, ini)
{
    const std::string start = "[db]\nhost = here\n[pool.db]\nqueue = unbounded\n";
    holding(start);
    const auto is_pool = [](std::string_view name) { return name.starts_with("pool."); };
    spillway::configured_pools pools(path, spillway::pool_sections(is_pool));
    BOOST_TEST(pools.at("pool.db").name() == "pool.db");
    holding(start + "[pool.more]\nqueue = unbounded");
    BOOST_TEST(refusal_of([&] { pools.reload(); }) ==
               "5: pool \"pool.more\": adding a pool needs a restart");

    const spillway::configured_pools adjusted(path, spillway::pool_sections({"pool.db"}),
                                              [](auto read) {
                                                  read.permits = 3;
                                                  return read;
                                              });
    BOOST_TEST(adjusted.at("pool.db").settings().permits == 3U);
    BOOST_CHECK_NO_THROW(spillway::configured_pools(holding(open), {})); // still an adjustment
    BOOST_CHECK_THROW(spillway::pool_sections{std::function<bool(std::string_view)>()},
                      std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
