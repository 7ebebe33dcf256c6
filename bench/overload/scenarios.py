# SPDX-License-Identifier: BSL-1.0
"""The scenarios. Each draws all its numbers from a seed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

TICK = 0.1  # Seconds. Counts are kept for each tick, and phases end on one.
WARM_UP = 3  # The seconds after a cold start that do not count.
MOST_THREADS = 200  # No contender has more, so a limit this high is no limit.


@dataclass(frozen=True)
class Phase:
    end: float  # In seconds from the start.
    cost: float  # A request's mean; milliseconds for a simulated service.
    dear_share: float = 0  # The share of requests that cost `dear_factor` times as much.


@dataclass(frozen=True)
class Scenario:
    phases: list[Phase]
    load: float  # The rate offered, over the capacity in the worst phase.
    variation: float  # The standard deviation of a cost, over its mean.
    dependency: str = "simulated"
    patience: float = 0.3
    dear_factor: float = 1
    slots: int = MOST_THREADS  # simulated_service.hpp explains these three.
    knee: int = MOST_THREADS
    thrash: float = 0
    hot_rows: int = 0
    goal: float = 0.9

    @property
    def is_simulated(self) -> bool:
        return self.dependency == "simulated"

    def mean_cost(self, phase: Phase) -> float:
        return phase.cost * (1 + phase.dear_share * (self.dear_factor - 1))

    def simulated_capacities(self) -> list[float]:
        """The most requests a second in each phase."""
        return [1000 * min(self.slots, self.knee) / self.mean_cost(phase) for phase in self.phases]


def moment(draw: Random, seconds: float, earliest: float, latest: float) -> float:
    """A tick between two fractions of the time that counts."""
    return round((WARM_UP + (seconds - WARM_UP) * draw.uniform(earliest, latest)) / TICK) * TICK


def slow_spell(draw: Random, seconds: float, cost: float, factor: float) -> list[Phase]:
    return [Phase(moment(draw, seconds, 0.15, 0.3), cost),
            Phase(moment(draw, seconds, 0.6, 0.75), cost * factor),
            Phase(seconds, cost)]


# Contenders take turns on a real dependency, so those two scenarios are half as long.
def halved(seconds: float) -> float:
    return max(seconds // 2, WARM_UP + 1)


def computation(draw: Random, seconds: float) -> Scenario:
    return Scenario([Phase(halved(seconds), draw.uniform(1000, 2500))], dependency="computation",
                    load=draw.uniform(2, 3), variation=draw.uniform(0.2, 0.5))


def postgres(draw: Random, seconds: float) -> Scenario:
    seconds, rows = halved(seconds), draw.uniform(60_000, 100_000)
    phases = [Phase(moment(draw, seconds, 0.25, 0.45), rows),
              Phase(seconds, rows * draw.uniform(3, 5))]
    return Scenario(phases, dependency="postgres", hot_rows=draw.randint(8, 16),
                    load=draw.uniform(2.5, 3), variation=draw.uniform(0.2, 0.5))


def distant(draw: Random, seconds: float) -> Scenario:
    return Scenario([Phase(seconds, draw.uniform(80, 100))], slots=draw.randint(85, 115),
                    load=draw.uniform(1.5, 2), variation=draw.uniform(0.2, 0.3))


def connections(draw: Random, seconds: float) -> Scenario:
    return Scenario([Phase(seconds, draw.uniform(25, 40))], slots=draw.randint(8, 24),
                    load=draw.uniform(2, 3), variation=draw.uniform(0.2, 0.5))


def thrashes_early(draw: Random, seconds: float) -> Scenario:
    return Scenario([Phase(seconds, draw.uniform(10, 20))], knee=draw.randint(4, 8),
                    thrash=draw.uniform(0.5, 1), load=draw.uniform(2, 3),
                    variation=draw.uniform(0.2, 0.5))


def thrashes_late(draw: Random, seconds: float) -> Scenario:
    return Scenario([Phase(seconds, draw.uniform(50, 70))], knee=draw.randint(40, 60),
                    thrash=draw.uniform(0.5, 1), load=draw.uniform(1.5, 2.5),
                    variation=draw.uniform(0.2, 0.4))


def slows(draw: Random, seconds: float) -> Scenario:
    return Scenario(slow_spell(draw, seconds, draw.uniform(7, 10), 10),
                    load=draw.uniform(0.4, 0.8), variation=draw.uniform(0.2, 0.3))


def slows_with_connections(draw: Random, seconds: float) -> Scenario:
    return Scenario(slow_spell(draw, seconds, draw.uniform(7, 10), 10), slots=draw.randint(8, 24),
                    load=draw.uniform(2, 3), variation=draw.uniform(0.2, 0.3))


def dearer_mix(draw: Random, seconds: float) -> Scenario:
    cost = draw.uniform(7, 10)
    phases = [Phase(moment(draw, seconds, 0.2, 0.5), cost, draw.uniform(0.02, 0.1)),
              Phase(seconds, cost, draw.uniform(0.5, 0.8))]
    return Scenario(phases, dear_factor=draw.uniform(8, 11), load=draw.uniform(0.25, 0.5),
                    variation=draw.uniform(0.2, 0.3))


def low_rate(draw: Random, seconds: float) -> Scenario:
    slots = draw.randint(4, 8)
    cost = 1000 * slots / draw.uniform(35, 45)
    return Scenario(slow_spell(draw, seconds, cost, draw.uniform(1.7, 2.3)), slots=slots,
                    patience=1.5, load=draw.uniform(2.4, 3), variation=draw.uniform(0.2, 0.4),
                    goal=0.8)


Recipe = Callable[[Random, float], Scenario]


def below_capacity(recipe: Recipe) -> Recipe:
    """The recipe's first phase for the whole run, at a load that needs no refusal."""
    def steady(draw: Random, seconds: float) -> Scenario:
        drawn = recipe(draw, seconds)
        return replace(drawn, phases=[replace(drawn.phases[0], end=seconds)],
                       load=draw.uniform(0.5, 0.8))
    return steady


OVERLOADS: dict[str, Recipe] = {
    "computation": computation,
    "distant service": distant,
    "fixed connections": connections,
    "thrashes past a few": thrashes_early,
    "thrashes past many": thrashes_late,
    "10x slower, no contention": slows,
    "10x slower, fixed connections": slows_with_connections,
    "dearer mix": dearer_mix,
    "40 a second": low_rate,
    "PostgreSQL": postgres,
}
STEADY_STATES: dict[str, Recipe] = {
    f"steady {name}": below_capacity(OVERLOADS[name])
    for name in ("distant service", "fixed connections", "40 a second")
}
