# SPDX-License-Identifier: BSL-1.0
"""The rows of the benchmark: what is run, what it is compared with, and the goal."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

ASIO = ("thread_pool", "io_context")
CPP = (*ASIO, "boost_thread", "tbb", "folly", "taskflow")
PEERS = (*CPP, "jdk")


@dataclass(frozen=True)
class Case:
    """One measurement. The settings are those of harness.hpp."""

    peer: str
    workload: str
    settings: tuple
    pinned: bool = False
    label: str = field(default="", compare=False)  # Its name as a rival, if not the peer's.

    def words(self, **overrides):
        settings = dict(self.settings) | overrides
        return [self.peer, self.workload, *(f"{key}={value}" for key, value in settings.items())]

    def on(self, *peers):
        """The same work for these peers, each with its default, unbounded queue."""
        kept = tuple(pair for pair in self.settings if pair[0] not in ("policy", "capacity"))
        return tuple(replace(self, peer=peer, settings=kept) for peer in peers)

    def with_same_queue_on(self, peer: str) -> tuple["Case"]:
        return (replace(self, peer=peer),)

    def as_rival(self, label: str) -> tuple["Case"]:
        return (replace(self, label=label),)


@dataclass(frozen=True)
class Goal:
    """`ratio`: the best rival's figure over ours is at least `limit`. `extra`: ours is at most
    `limit` above the rival's. `value`: ours is at most `limit`."""

    kind: str
    limit: float


@dataclass(frozen=True)
class Row:
    name: str
    ours: Case
    rivals: tuple
    goal: Goal
    metric: str = "time"
    passes: int = 1  # How often it runs in each round.
    beside: tuple = ()  # Cases whose figures are shown, and play no part in the verdict.

    @property
    def others(self) -> tuple:
        return *self.rivals, *self.beside


def times(limit):
    return Goal("ratio", limit)


TIE = times(0.95)
WITHIN_A_QUARTER = times(1 / 1.25)
# "Ten times the work costs about ten times as much": up to 15 times.
LINEAR = times(1 / 1.5)

CALLER_RUNS = {"policy": "caller_runs", "capacity": 1024}
WAITS = {"policy": "wait_for_room", "capacity": 65536}


def case(workload, queue=None, *, pinned=False, **settings):
    return Case("spillway", workload, tuple(sorted((settings | (queue or WAITS)).items())), pinned)


def floods():
    for producers, workers in (1, 1), (1, 2), (1, 16), (4, 4), (8, 1), (8, 16):
        for queue in CALLER_RUNS, WAITS:
            ours = case("flood", queue, producers=producers, workers=workers)
            name = f"flood {producers} to {workers}, {queue['policy']}"
            yield Row(name, ours, ours.on(*CPP), times(8))
            if queue is WAITS:
                yield Row(f"{name}, against the JDK", ours, ours.on("jdk"), times(1))
    for workers in 1, 2:
        plain = case("flood", workers=workers)
        for state, ours in (
            ("held pool", replace(plain, peer="spillway_held")),
            ("after I/O", case("flood_after_io", workers=workers)),
            ("beside pending I/O", case("flood_beside_io", workers=workers)),
        ):
            yield Row(f"flood 1 to {workers}, {state}", ours, plain.on(*CPP), times(8))


def one_thread_beside_io() -> Iterator[Row]:
    for name in "chain", "timers", "channels":
        for count in 1, 8:
            ours = case(f"{name}_beside_io", producers=count, workers=1)
            yield Row(f"{name} beside I/O, {count} on 1 worker", ours, ours.on(*ASIO), TIE)


def chains_on_one_worker() -> Iterator[Row]:
    for name, workload, rivals_workload, peers in (
        ("post", "chain", "chain", PEERS),
        ("defer", "defer_chain", "defer_chain", ASIO),
        ("try_post", "try_chain", "chain", ASIO),
        ("any_io_executor", "any_chain", "any_chain", ASIO),
        ("co_await post", "yield", "yield", ASIO),
        ("a strand", "strand_chain", "strand_chain", (*ASIO, "folly")),
    ):
        rivals = case(rivals_workload, workers=1).on(*peers)
        yield Row(f"chain by {name}, 1 on 1 worker", case(workload, workers=1), rivals, TIE)


def interfaces():
    for name, ours, peers in (
        ("chain, 8 on 4 workers", case("chain", producers=8, workers=4), PEERS),
        ("fan-out, 4 workers", case("fan_out", workers=4), PEERS),
        ("co_await post, 8 on 4 workers", case("yield", producers=8, workers=4), ASIO),
        ("any_io_executor flood", case("any_flood"), ASIO),
        ("submit().get()", case("submit"), ["thread_pool"]),
        ("async_submit, 1 caller", case("async_submit"), ["thread_pool"]),
        ("async_submit, 64 callers", case("async_submit", producers=64), ["thread_pool"]),
        ("async_spawn, 1 caller", case("async_spawn"), ["thread_pool"]),
    ):
        yield Row(name, ours, ours.on(*peers), times(2))
    ours = case("async_spawn", producers=64)
    yield Row("async_spawn, 64 callers", ours, ours.on("thread_pool"), times(1.5))
    co_spawn = case("nested_spawn", workers=1).on(*ASIO)
    for option in "slot", "priority", "deadline":
        ours = case("enter_with", workers=1, within=option)
        yield Row(f"entering with({option}), against co_spawn", ours, co_spawn, times(1.5))


def strands() -> Iterator[Row]:
    """Asio's pools have asio::strand, and folly has SerialExecutor."""
    one, four = case("strand"), case("strand", producers=4, workers=4)
    for name, ours in (
        ("1 producer", one),
        ("4 producers", four),
        ("1,000 strands", case("strand", distinct=1000)),
    ):
        yield Row(f"spillway::strand, {name}", ours, ours.on(*ASIO, "folly"), times(4))
    for name, theirs in ("1 producer", one), ("4 producers", four):
        ours = replace(theirs, workload="asio_strand")
        yield Row(f"asio::strand on Spillway, {name}", ours, theirs.on(*ASIO), times(1))


def groups_and_algorithms() -> Iterator[Row]:
    """On two threads. oneTBB counts its caller as one of them, so Spillway's groups are made in a
    task, unless the row says otherwise."""
    for name, workload, rivals_workload in (
        ("task_group, recursive fork-join", "fork_join", "fork_join"),
        ("task_group, flat", "flat_group", "flat_group"),
        ("task_group, flat, from outside the pool", "outside_group", "flat_group"),
        ("transform, tiny items", "transform", "transform"),
    ):
        yield Row(name, case(workload), case(rivals_workload).on("tbb"), times(2))
    slow = {"spin_ns": 1000, "ms": 100}
    ours, loop = case("transform", **slow), case("item_loop", **slow).as_rival("a plain loop")
    # 90% of two cores.
    yield Row("transform, items of 1 us", ours, (), Goal("value", 555),
              beside=(*ours.on("tbb"), *loop))
    for name, ours in ("tiny items", case("for_each")), ("items of 1 us", case("for_each", **slow)):
        yield Row(f"for_each, {name}", ours, ours.on("tbb"), TIE)


def full_pools():
    for name, policy, capacity, producers, spin_ns in (
        ("hand-off, wait_for_room", "wait_for_room", 0, 1, 0),
        ("hand-off, caller_runs, tasks of 1 us", "caller_runs", 0, 1, 1000),
        ("saturation, caller_runs, tasks of 1 us", "caller_runs", 64, 4, 1000),
    ):
        queue = {"policy": policy, "capacity": capacity}
        ours = case("flood", queue, producers=producers, spin_ns=spin_ns)
        yield Row(name, ours, ours.with_same_queue_on("jdk"), times(2))


def sharing() -> Iterator[Row]:
    """folly has its priority queue, and no tenants. A wait is that of the calls that were taken."""
    task_us = 2000
    shape = {"queue": {"policy": "reject", "capacity": 64}, "workers": 8, "ms": 800}
    ours = case("noisy_tenant", sleep_us=task_us, **shape)
    folly = ours.with_same_queue_on("folly")
    for who, name in ("quiet", "a quiet tenant"), ("urgent", "a high priority"):
        yield Row(f"beside a noisy tenant: {name}, refused", ours, (), Goal("value", 0),
                  f"{who}_refused", beside=folly)
        yield Row(f"beside a noisy tenant: {name}, p99 wait", ours, (),
                  Goal("value", 2 * task_us * 1000), f"{who}_p99", beside=folly)
    alone = replace(ours, workload="noisy_tenant_alone").as_rival("the noisy tenant alone")
    yield Row("beside a noisy tenant: the pool's time a task", ours, alone, TIE, beside=folly)
    ours = case("unequal_tenants", sleep_us=1000, **shape)
    yield Row("tasks of 1 ms and of 10 ms: gap in two tenants' worker time", ours, (),
              Goal("value", 0.1), "imbalance", beside=ours.with_same_queue_on("folly"))


def latencies():
    for name, spin_ns in ("back to back", 0), ("beside other tasks", 1000):
        ours = case("round_trip", spin_ns=spin_ns)
        for metric in "p50", "p99":
            row = f"round trip {name}, {metric}"
            yield Row(row, ours, ours.on("thread_pool"), times(2), metric)
            yield Row(f"{row}, against folly", ours, ours.on("folly"), times(1), metric)
    ours = case("trickle", workers=4, ms=150)
    yield Row("trickle, wake-up p50", ours, ours.on("thread_pool"), WITHIN_A_QUARTER, "p50")
    yield Row("trickle, CPU a task", ours, ours.on("thread_pool"), WITHIN_A_QUARTER, "cpu")
    # "Next to no CPU": a thousandth of a core.
    yield Row("idle, CPU a second", case("idle", workers=4, ms=250), (), Goal("value", 1e6), "cpu")


def real_tasks():
    for name, ours in (
        *((f"tasks of {us} us", case("flood", spin_ns=us * 1000, ms=100)) for us in (1, 10, 100)),
        ("tasks that block 200 us", case("flood", sleep_us=200, workers=16)),
    ):
        yield Row(name, ours, ours.on(*PEERS), times(1))


def busy_rows(name: str, peer: str, plain: dict, option: dict) -> Iterator[Row]:
    """Beside one thread that only computes for each processor that the case may use. Only Spillway
    has the `option`."""
    for where, busy in ("busy", len(os.sched_getaffinity(0))), ("one busy CPU", 1):
        settings = dict(plain, pinned=where != "busy", busy=busy, ms=300)
        yield Row(f"{where}: {name}", case(**settings | option), case(**settings).on(peer),
                  WITHIN_A_QUARTER)


def busy_processors() -> Iterator[Row]:
    unbounded = {"policy": "unbounded"}
    for name, workload, queue, settings, option in (
        ("submit().get()", "submit", None, {}, {}),
        ("submit().get() every 100 us", "submit", None, {"gap_us": 100}, {}),
        ("async_submit, 1 caller", "async_submit", None, {}, {}),
        ("async_submit with a deadline", "async_submit", None, {}, {"call": "deadline"}),
        ("flood 4 to 4", "flood", None, {"producers": 4, "workers": 4}, {}),
        ("flood 4 to 4, 4 tenants", "flood", None, {"producers": 4, "workers": 4},
         {"workload": "try_flood", "within": "tenant", "distinct": 4}),
        ("flood 4 to 4, 4 priorities", "flood", None, {"producers": 4, "workers": 4},
         {"workload": "try_flood", "call": "priorities"}),
        ("flood 4 to 4, in_order, 64 keys", "flood", None, {"producers": 4, "workers": 4},
         {"workload": "try_flood", "call": "key", "distinct": 64}),
        ("flood, capacity 1,024", "flood", WAITS | {"capacity": 1024}, {}, {}),
        ("spillway::strand", "strand", None, {}, {}),
        ("tasks of 10 us", "flood", None, {"spin_ns": 10_000}, {}),
        ("echo on 1, one client", "echo", unbounded, {"workers": 1}, {}),
        ("echo on 2", "echo", unbounded, {"producers": 32}, {}),
    ):
        plain = dict(settings, workload=workload, queue=queue)
        yield from busy_rows(name, "thread_pool", plain, option)
    for name, workload in (
        ("task_group, recursive fork-join", "fork_join"),
        ("task_group, flat", "flat_group"),
        ("transform, tiny items", "transform"),
        ("for_each, tiny items", "for_each"),
    ):
        yield from busy_rows(name, "tbb", {"workload": workload}, {})


def costs():
    for name, workload, plain in (
        ("context by bind_context", "context_flood", "flood"),
        ("context by try_post", "context_try_flood", "try_flood"),
        ("context across co_await", "context_yield", "yield"),
        ("stats() every millisecond", "watched_flood", "flood"),
        ("running() every millisecond", "listed_flood", "try_flood"),
    ):
        yield Row(name, case(workload), case(plain).as_rival("without"), Goal("extra", 20))
    for call in "post", "try_post":
        ours = case(f"{call}_allocations", WAITS | {"capacity": 1024}, items=100_000)
        yield Row(f"allocations a task, {call}", ours, (), Goal("value", 0), "allocations")
    yield Row("slot.get() on a stackful coroutine", case("stackful_get"), (), Goal("value", 50))
    yield Row("running(), for each of 200 tasks", case("running", workers=200), (),
              Goal("value", 500))
    thread_pool = case("pool_life").on("thread_pool")
    for name, workload in ("pool(2)", "pool_life"), ("a bounded pool", "bounded_pool_life"):
        yield Row(f"making, using and destroying {name}", case(workload), thread_pool,
                  WITHIN_A_QUARTER)
    ours = case("compile")
    yield Row("compile time", ours, ours.on("thread_pool"), WITHIN_A_QUARTER)


def costs_of_options() -> Iterator[Row]:
    """Each against the same calls without the option."""
    goal = Goal("extra", 100)
    for interface, workload, callers, has_deadline in (
        ("try_post", "try_flood", 1, False),
        ("async_submit, 64 callers", "async_submit", 64, True),
        ("submit().get()", "submit", 1, True),
    ):
        for name, producers, option in (
            ("in with(priority)", callers, {"within": "priority"}),
            ("in with(tenant)", callers, {"within": "tenant"}),
            ("in with(tenant), 4 tenants", max(callers, 4), {"within": "tenant", "distinct": 4}),
            ("a priority for each call", callers, {"call": "priority"}),
            ("in with(label)", callers, {"within": "label"}),
            ("a label for each call, 8 labels", callers, {"call": "label", "distinct": 8}),
            ("a label for each call, 10,000 labels", callers, {"call": "label", "distinct": 10_000}),
            ("in_order, 64 keys", callers, {"call": "key", "distinct": 64}),
            ("in with(deadline)", callers, {"within": "deadline"}),
            ("a deadline for each call", callers, {"call": "deadline"}),
        ):
            if has_deadline or "deadline" not in option.values():
                ours = case(workload, producers=producers, **option)
                without = case(workload, producers=producers).as_rival("without")
                yield Row(f"{interface}, {name}", ours, without, goal)
    without = case("try_flood", producers=1).as_rival("without")
    yield Row("try_post, a bound in time", case("try_flood", max_wait_ms=50), without, goal)
    yield Row("try_post, adaptive growth", case("try_flood", adapts_up_to=16), without, goal)


def untuned():
    for name, ours in (
        ("256-byte handlers", case("flood", bytes=256)),
        ("4 KB handlers", case("flood", bytes=4096)),
        ("capacity 1,024, wait_for_room", case("flood", WAITS | {"capacity": 1024})),
        ("capacity 1,000,000", case("flood", WAITS | {"capacity": 1_000_000})),
        ("500 workers", case("flood", producers=4, workers=500, ms=100)),
        ("one CPU, flood", case("flood", producers=4, workers=4, pinned=True)),
    ):
        yield Row(f"untuned: {name}", ours, ours.on(*CPP), times(1))
    ours = case("submit", pinned=True)
    yield Row("untuned: one CPU, submit().get()", ours, ours.on("thread_pool"), times(1))
    ours = case("flood", WAITS | {"capacity": 1})
    yield Row("untuned: capacity 1", ours, ours.with_same_queue_on("jdk"), times(1))


def scaling_row(name: str, ours: Case, tenth: Case, metric: str) -> Row:
    return Row(f"scaling: {name}, {metric} each", ours, tenth.as_rival("a tenth"), LINEAR, metric)


def scaling():
    for name, workload, items, capacity, metrics in (
        ("queued tasks", "backlog", 1_000_000, 1_000_000, ("time", "memory")),
        ("suspended producers", "suspended", 100_000, 16, ("time", "memory")),
        ("cancelled in the queue", "cancel", 100_000, 1_000_000, ("time", "memory")),
        ("handlers queued in a strand", "strand_backlog", 1_000_000, 1_000_000, ("time", "memory")),
        ("tasks queued in a task_group", "group_backlog", 100_000, 1_000_000, ("time", "memory")),
        ("tasks of a fork-join", "fork_join", 1_000_000, WAITS["capacity"], ("time",)),
        ("items in a transform", "transform", 1_000_000, WAITS["capacity"], ("time",)),
        ("items in a for_each", "for_each", 1_000_000, WAITS["capacity"], ("time",)),
        ("pools in a Prometheus scrape", "scrape", 100, 16, ("time",)),
    ):
        queue = WAITS | {"capacity": capacity}
        ours, tenth = (case(workload, queue, items=n) for n in (items, items // 10))
        for metric in metrics:
            yield scaling_row(f"{items:,} {name}", ours, tenth, metric)
    items, queue = 100_000, WAITS | {"capacity": 1_000_000}
    for name, workload, option in (
        *((f"distinct {call}s in the queue", "backlog", {"call": call})
          for call in ("tenant", "key", "deadline")),
        ("queued tasks of 4 priorities", "backlog", {"call": "priorities"}),
        ("strands with a handler queued", "strand_backlog", {}),
    ):
        ours, tenth = (case(workload, queue, items=n, distinct=n, **option)
                       for n in (items, items // 10))
        for metric in "time", "memory":
            yield scaling_row(f"{items:,} {name}", ours, tenth, metric)


def servers():
    for workload, ms in ("http", 400), ("echo", 250):
        for threads, connections in (1, 32), (2, 32), (8, 32), (1, 1), (8, 1):
            on_pool = case(workload, {"policy": "unbounded"}, workers=threads,
                           producers=connections, ms=ms)
            shape = f"{workload} on {threads}" + (", one client" if connections == 1 else "")
            # One saturated thread is closer to the peers than the noise of a few rounds.
            is_close = threads == 1 and connections > 1
            peer_name, goal, passes = ("thread_pool", 0.97, 8) if is_close else ("io_context", 1, 1)
            for made_from, peer in ("pool", "spillway"), ("io_context&", "spillway_as_io_context"):
                ours = replace(on_pool, peer=peer)
                for label, metric in ("time a request", "time"), ("p99", "p99"):
                    name = f"{shape}, from {made_from}, {label}"
                    yield Row(name, ours, ours.on(peer_name), times(goal), metric, passes)


SECTIONS = {
    "Floods by asio::post (producers to workers)": list(floods()),
    "Interfaces": list(interfaces()),
    "Strands": list(strands()),
    "Task groups and parallel algorithms": list(groups_and_algorithms()),
    "Chains on one worker": list(chains_on_one_worker()),
    "One thread, with I/O pending": list(one_thread_beside_io()),
    "Full pools": list(full_pools()),
    "Sharing an overloaded pool": list(sharing()),
    "Latency": list(latencies()),
    "Real tasks": list(real_tasks()),
    "Busy processors": list(busy_processors()),
    "Costs": list(costs()),
    "Costs of the order of service and of deadlines": list(costs_of_options()),
    "Untuned": list(untuned()),
    "Scaling, against a tenth of the work": list(scaling()),
    "Servers, by number of threads": list(servers()),
}
