// SPDX-License-Identifier: BSL-1.0

#include "scheduler/scheduler.hpp"
#include "fakes/core.hpp"
#include "fakes/tasks.hpp"

#include <boost/test/unit_test.hpp>

#include <deque>
#include <string>

BOOST_AUTO_TEST_SUITE(schedulers)

using namespace spillway;
using namespace spillway::detail;
using namespace std::chrono_literals;

using step = admission::step;
using order = scheduler::instruction::step;

// The scheduler reads the real clock for the watchdog's rounds. This comes before them all.
constexpr time_point start{};

// Like Asio, it stops when its last work ends.
struct fake_io final : work_source
{
    void retain() noexcept override { ++work; }
    void release() noexcept override { is_stopped |= --work == 0; }
    long outstanding() const noexcept override { return work; }
    void stop() noexcept override { is_stopped = true; }
    bool stopped() const noexcept override { return is_stopped; }
    void restart() noexcept override { is_stopped = false; }

    long work = 0;
    bool is_stopped = false;
};

options sized(std::size_t core_threads, std::size_t max_threads,
              queue_options queue = bounded(2, reject))
{
    return {.core_threads = core_threads, .max_threads = max_threads, .queue = std::move(queue)};
}

// Plays the parts of run/: the producer, the workers, and whoever carries out effects.
struct played_pool
{
    explicit played_pool(const options& settings) : sched(owner, io, settings, false, 2)
    {
        apply(&scheduler::release, scheduler::runner::workers, false);
    }

    template <class Transition, class... Args>
    std::invoke_result_t<Transition, scheduler&, Args..., effects&> apply(Transition transition,
                                                                          Args&&... args)
    {
        struct pending
        {
            ~pending() { self.carry_out(due); }
            played_pool& self;
            effects due = {};
        } then{*this};
        return (sched.*transition)(std::forward<Args>(args)..., then.due);
    }

    void carry_out(effects& due)
    {
        if (due.posts_pump) {
            BOOST_TEST(!std::exchange(has_pump, true)); // there is memory for only one
            io.retain();
        }
        threads_to_start += due.threads_to_start;
        terminations += due.terminates ? 1 : 0;
        released += due.released.size();
        aborted += due.aborted.size();
        closed_out += due.closed_out.size();
        if (due.watch_time != never)
            watch_time = due.watch_time;
        due.closing.request_stop();
        if (due.kept_by == effects::hold::pin)
            sched.unpin();
        else if (due.kept_by == effects::hold::call)
            apply(&scheduler::end_call);
    }

    void start_worker()
    {
        apply(&scheduler::add_worker, workers.emplace_back(), start);
        next_step(workers.back());
    }

    void prestart()
    {
        apply(&scheduler::prestart);
        for (; threads_to_start > 0; --threads_to_start)
            start_worker();
    }

    order next_step(worker_state& worker)
    {
        return apply(&scheduler::next_step, worker, start).next;
    }

    void end_workers()
    {
        for (worker_state& worker : workers) {
            BOOST_TEST(terminations == 0);
            BOOST_REQUIRE(next_step(worker) == order::leave);
            apply(&scheduler::remove_worker, worker);
        }
    }

    void fill(const reservation& reserved, const task_type& type, char letter)
    {
        if (type.kind != task_kind::job)
            fakes::build(reserved.at, type, letter);
        if (reserved.needs_wake)
            apply(&scheduler::wake_for_task);
    }

    admission offer(const arrival& task, char letter = 'x')
    {
        admission result = apply(&scheduler::admit, task);
        if (result.reserved)
            fill(result.reserved, *task.source.type, letter);
        return result;
    }

    static arrival by(route way)
    {
        return {.source = {way == route::executor ? &fakes::handler : &fakes::posted},
                .from = {way}};
    }

    arrival job_by(route way)
    {
        const auto store = [](void* node, void* storage) {
            ::new (storage) queue_node*(static_cast<queue_node*>(node));
        };
        return {.source = {&fakes::job, &job, store}, .from = {way}};
    }

    // One letter for each task: it got a Thread, was Queued, or was Refused.
    std::string post(std::string_view letters)
    {
        std::string fates;
        for (const char letter : letters) {
            arrival task = by(route::try_post);
            if (const reservation reserved = sched.try_append(task.source, poster::outsider)) {
                fill(reserved, fakes::posted, letter);
                fates += 'Q';
                continue;
            }
            const step next = offer(task, letter).next;
            fates += next == step::needs_thread ? 'T' : next == step::queued ? 'Q' : 'R';
            if (next == step::needs_thread) {
                start_worker();
                task.has_reserved_thread = true;
                task.may_grow = false;
                BOOST_TEST((offer(task, letter).next == step::queued));
            }
        }
        return fates;
    }

    // The first worker takes every pump. Returns the tasks that it ran.
    std::string run_pumps()
    {
        std::string ran;
        worker_state& self = workers.at(0);
        for (int pumps = 0; std::exchange(has_pump, false); ++pumps) {
            BOOST_REQUIRE(pumps < 10);
            BOOST_REQUIRE(sched.begin_pump(self));
            task_queue::reader reader;
            while (const auto next = sched.queue().pop(reader, fakes::bars_nothing)) {
                if (self.doing == activity::searching)
                    apply(&scheduler::end_search, self);
                ran += fakes::letter_of(next);
                reader.ended(outcome::completed);
            }
            sched.queue().release(reader);
            apply(&scheduler::end_pump, self, start, true);
            io.release();
        }
        return ran;
    }

    pool_stats stats() { return sched.read(start); }

    // These must outlive the scheduler's lists.
    core owner;
    std::deque<worker_state> workers;
    queue_node job;
    waiter producer;

    fake_io io;
    scheduler sched;

    bool has_pump = false;
    std::size_t threads_to_start = 0, released = 0, aborted = 0, closed_out = 0;
    int terminations = 0;
    time_point watch_time = never;
};

BOOST_AUTO_TEST_CASE(a_post_sends_one_pump_and_pins_the_pool_until_then)
{
    played_pool pool(sized(2, 2));
    pool.prestart();
    const task_source source{&fakes::posted};
    const reservation first = pool.sched.try_append(source, poster::outsider);
    BOOST_REQUIRE(first && first.needs_wake);
    BOOST_TEST((pool.sched.is_pinned() && !pool.has_pump));
    pool.fill(first, fakes::posted, 'a');
    BOOST_TEST((!pool.sched.is_pinned() && pool.has_pump));

    const reservation second = pool.sched.try_append(source, poster::outsider);
    BOOST_REQUIRE(second && !second.needs_wake);
    pool.fill(second, fakes::posted, 'b');
    BOOST_TEST(pool.run_pumps() == "ab");
    BOOST_TEST(pool.stats().completed == 2U);
    BOOST_TEST((pool.io.work == 1 && !pool.io.stopped()));
}

BOOST_AUTO_TEST_CASE(a_searching_worker_saves_the_pump_and_passes_the_wake_up_on)
{
    played_pool pool(sized(2, 2));
    pool.prestart();
    worker_state& searcher = pool.workers[0];
    pool.sched.begin_search(searcher);
    pool.post("ab");
    BOOST_TEST(!pool.has_pump);
    task_queue::reader reader;
    BOOST_REQUIRE(pool.sched.queue().pop(reader, fakes::bars_nothing));
    pool.apply(&scheduler::end_search, searcher);
    BOOST_TEST(pool.has_pump);
}

BOOST_AUTO_TEST_CASE(an_only_workers_post_needs_a_marker_just_beside_io)
{
    for (const std::size_t threads : {1, 2}) {
        for (const bool has_io : {false, true}) {
            played_pool pool(sized(threads, threads));
            pool.prestart();
            pool.io.work += has_io ? 1 : 0;
            const reservation made = pool.sched.try_append({&fakes::handler}, poster::worker);
            BOOST_TEST(made.needs_marker == (threads == 1 && has_io));
            BOOST_TEST(made.is_due == (threads == 1 && !has_io));
        }
    }
}

BOOST_AUTO_TEST_CASE(it_grows_in_the_order_that_was_asked_for)
{
    options settings = sized(1, 3);
    played_pool queue_first(settings);
    BOOST_TEST(queue_first.post("abcdef") == "TQQTTR");
    BOOST_TEST(queue_first.threads_to_start == 0U);
    BOOST_TEST(queue_first.stats().threads == 3U);
    BOOST_TEST(queue_first.stats().queued == 2U);
    BOOST_TEST(queue_first.run_pumps() == "abcde");

    settings.growth = growth_order::threads_first;
    BOOST_TEST(played_pool(settings).post("abcdef") == "TTTQQR");
}

BOOST_AUTO_TEST_CASE(higher_limits_start_threads_for_the_backlog)
{
    played_pool pool(sized(1, 1));
    pool.post("abc");
    options larger = sized(8, 8);
    pool.apply(&scheduler::reconfigure, larger);
    BOOST_TEST(pool.threads_to_start == 2U);
}

struct full_pool : played_pool
{
    explicit full_pool(const policy& rule) : played_pool(sized(1, 1, bounded(2, rule)))
    {
        BOOST_REQUIRE(post("abc") == "TQQ");
    }
};

BOOST_AUTO_TEST_CASE(a_full_pool_refuses_until_it_has_room)
{
    full_pool pool(reject);
    const admission result = pool.offer(pool.by(route::try_post));
    BOOST_TEST((result.next == step::refused && result.refusal == errc::full));
    BOOST_TEST(pool.stats().rejected == 1U);
    BOOST_TEST(pool.run_pumps() == "abc");
    BOOST_TEST(pool.post("d") == "Q");
}

BOOST_AUTO_TEST_CASE(a_full_pool_takes_follow_ups_and_handlers)
{
    full_pool pool(reject);
    arrival follow_up = pool.by(route::try_post);
    follow_up.is_follow_up = true;
    pool.offer(follow_up, 'd');
    BOOST_TEST((pool.offer(pool.by(route::executor)).next == step::report_could_not_refuse));
    pool.offer(pool.by(route::executor), 'e');
    BOOST_TEST(pool.stats().queued_over_bound == 2U);
    BOOST_TEST(pool.run_pumps() == "abcde");
}

BOOST_AUTO_TEST_CASE(a_full_pool_evicts_its_oldest_task_that_has_no_worker)
{
    full_pool pool(discard_oldest);
    task_queue::reader evictor;
    arrival task = pool.by(route::try_post);
    task.evictor = &evictor;
    const admission result = pool.offer(task, 'd');
    BOOST_REQUIRE(result.evicted);
    BOOST_TEST(fakes::letter_of(result.evicted) == 'b'); // 'a' has the worker;
    pool.apply(&scheduler::end_call);
    BOOST_TEST(pool.stats().dropped == 1U);
    BOOST_TEST(pool.run_pumps() == "acd");
}

BOOST_AUTO_TEST_CASE(a_producer_waits_with_its_task_in_the_queue)
{
    full_pool pool(wait_for_room);
    arrival task = pool.by(route::executor);
    BOOST_TEST((pool.offer(task).next == step::needs_thread_waiter));
    task.producer = &pool.producer;
    BOOST_TEST((pool.offer(task, 'd').next == step::waits));
    BOOST_TEST((pool.stats().waiting == 1 && pool.stats().queued == 2 && pool.released == 0));
    BOOST_TEST(pool.run_pumps() == "abcd");
    BOOST_TEST((pool.released == 1 && !pool.producer.refusal));
}

BOOST_AUTO_TEST_CASE(closing_refuses_a_call_that_waits)
{
    full_pool pool(wait_for_room);
    arrival task = pool.job_by(route::async);
    task.producer = &pool.producer;
    BOOST_REQUIRE(pool.offer(task).next == step::waits);
    pool.apply(&scheduler::close);
    BOOST_TEST((pool.closed_out == 1 && pool.producer.refusal == errc::closed));
    BOOST_TEST(pool.run_pumps() == "abc");
    BOOST_TEST(pool.post("d") == "R");
}

BOOST_AUTO_TEST_CASE(a_join_ends_after_the_last_task)
{
    played_pool pool(sized(2, 2));
    pool.post("abc");
    pool.apply(&scheduler::begin_join);
    BOOST_TEST(!pool.io.stopped());
    BOOST_TEST(pool.run_pumps() == "abc");
    BOOST_TEST(pool.io.stopped());
    pool.end_workers();
    BOOST_TEST(pool.terminations == 1);
    BOOST_TEST(pool.apply(&scheduler::end_join));
}

BOOST_AUTO_TEST_CASE(a_join_waits_for_a_task_that_runs_on_its_caller)
{
    full_pool pool(caller_runs);
    BOOST_REQUIRE(pool.offer(pool.by(route::executor)).next == step::run_here);
    pool.apply(&scheduler::begin_join);
    pool.run_pumps();
    BOOST_TEST(!pool.io.stopped());
    pool.apply(&scheduler::end_caller_run, outcome::completed, false);
    BOOST_TEST(pool.io.stopped());
    BOOST_TEST(pool.stats().completed == 4U);
}

BOOST_AUTO_TEST_CASE(a_join_waits_for_a_tracked_executor)
{
    played_pool pool(sized(2, 2));
    pool.prestart();
    pool.apply(&scheduler::add_work);
    pool.apply(&scheduler::begin_join);
    BOOST_TEST(!pool.io.stopped());
    pool.apply(&scheduler::subtract_work, 1);
    BOOST_TEST(pool.io.stopped());
}

// Only an operation of Asio's keeps it from ending.
struct joined_pool : played_pool
{
    joined_pool() : played_pool(sized(2, 2))
    {
        prestart();
        io.retain();
        apply(&scheduler::begin_join);
        BOOST_REQUIRE(io.work == 1 && !io.stopped());
    }
};

BOOST_FIXTURE_TEST_CASE(a_post_during_a_join_takes_the_unit_of_work_back, joined_pool)
{
    post("a");
    io.release();
    BOOST_TEST((io.work == 2 && !io.stopped())); // with the pump
    BOOST_TEST(run_pumps() == "a");
    BOOST_TEST(io.stopped());
}

BOOST_FIXTURE_TEST_CASE(a_join_that_gives_up_leaves_the_pool_running, joined_pool)
{
    BOOST_TEST(!apply(&scheduler::end_join));
    io.release();
    BOOST_TEST(!io.stopped());
}

BOOST_FIXTURE_TEST_CASE(a_post_just_after_the_last_work_is_refused, joined_pool)
{
    --io.work; // its thread has not got as far as the stop
    BOOST_TEST(post("a") == "R");
    BOOST_TEST(io.stopped());
    BOOST_TEST(apply(&scheduler::end_join));
}

BOOST_AUTO_TEST_CASE(a_stop_aborts_jobs_and_keeps_the_rest_for_a_restart)
{
    played_pool pool(sized(2, 2));
    pool.post("ab");
    pool.offer(pool.job_by(route::submit));
    pool.apply(&scheduler::stop);
    BOOST_TEST((pool.io.stopped() && pool.sched.sources().closing.stop_requested()));
    BOOST_TEST((pool.aborted == 1 && pool.stats().cancelled == 1));
    BOOST_TEST((pool.offer(pool.by(route::try_post)).refusal == errc::closed));
    pool.offer(pool.by(route::executor), 'c');

    stop_sources fresh;
    BOOST_TEST(!pool.apply(&scheduler::reopen, fresh, true));
    pool.end_workers();
    BOOST_TEST(pool.terminations == 1);
    pool.workers.clear();
    BOOST_REQUIRE(pool.apply(&scheduler::reopen, fresh, true));
    BOOST_TEST((!pool.io.stopped() && !pool.sched.sources().closing.stop_requested()));
    pool.apply(&scheduler::release, scheduler::runner::workers, false);
    pool.prestart();
    BOOST_TEST(pool.run_pumps() == "abc");
}

BOOST_AUTO_TEST_CASE(a_stop_through_the_io_context_is_found_by_a_worker)
{
    played_pool pool(sized(2, 2));
    pool.prestart();
    pool.io.stop();
    BOOST_TEST(pool.sched.has_stopped());
    pool.end_workers();
    BOOST_TEST((pool.terminations == 1 && pool.stats().closed));
}

BOOST_AUTO_TEST_CASE(a_failed_start_is_tried_again_after_a_growing_pause)
{
    played_pool pool(sized(1, 1));
    arrival task = pool.by(route::executor);
    BOOST_REQUIRE(pool.offer(task).next == step::needs_thread);
    BOOST_TEST(pool.apply(&scheduler::note_failed_start, start, true));
    BOOST_TEST((pool.watch_time == start + 2ms && pool.stats().threads == 0));
    task.may_grow = false;
    BOOST_TEST((pool.offer(task, 'a').next == step::queued));

    pool.apply(&scheduler::watch, start + 1ms, 0);
    BOOST_TEST(pool.threads_to_start == 0U);
    pool.apply(&scheduler::watch, start + 2ms, 0);
    BOOST_REQUIRE(std::exchange(pool.threads_to_start, 0) == 1U);
    BOOST_TEST(!pool.apply(&scheduler::note_failed_start, start + 2ms, false));
    BOOST_TEST((pool.watch_time == start + 6ms));

    pool.apply(&scheduler::watch, start + 6ms, 0);
    BOOST_REQUIRE(pool.threads_to_start == 1U);
    pool.start_worker();
    BOOST_TEST(pool.run_pumps() == "a");
    BOOST_TEST((pool.stats().thread_start_failures == 2 && pool.stats().active == 0));
}

BOOST_AUTO_TEST_SUITE_END()
