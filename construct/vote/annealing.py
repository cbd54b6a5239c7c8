"""Sequences of rounds: growing to a size, annealing at it, and settling within the limits."""

from collections.abc import Callable

import numpy as np

from .network import VoteNetwork
from .pool import Pool
from .rounds import Round, refit, searches_a_round
from .settings import Settings
from .source import Source

_MEASUREMENTS = 6  # of the exact area in an anneal, which are slow beside a round
_VISITS_TO_COOL = 150  # a LUT's part of the network needs so many searches to recover from the full temperature
_SETTLING_LUTS = (
    2500  # rounds of settling times LUTs: a small network's area is the least predictable, and quick to count
)
_PATIENCE = 20  # further rounds in which a network may come within its limits, before units are simply dropped


class Objective:
    """What chooses among finished networks: accuracy on the training rows."""

    def __init__(self, source: Source) -> None:
        self.rows = source.whole

    def steer(self, network: VoteNetwork) -> None:
        """Called after each round."""

    def candidate(self, network: VoteNetwork) -> VoteNetwork:
        """A copy of the network that could be the result."""
        return network.copy()

    def merit(self, network: VoteNetwork) -> tuple[float, ...]:
        """Higher is better."""
        wrong = network.scores(self.rows).argmax(axis=1) != self.rows.targets
        return (-float(self.rows.weights[wrong].sum()),)


def grow(network: VoteNetwork, pool: Pool, luts: float, rounds: int, tick: Callable[[], object]) -> None:
    """A quick fit that reaches its size halfway. The size is only approximate, as nothing is measured."""
    start = network.costs()[1] + network.overhead
    network.make_room(luts)
    for time in np.linspace(0, 1, rounds + 1)[1:].tolist():
        size = start + (luts - start) * min(1, 2 * time)
        refit(network, pool, Round(size, 1, 0.4 * (1 - time), time == 1, 0.5))
        tick()


def _aim(settings: Settings, pool: Pool, luts: float, time: float, hottest: float, whole_biases: bool) -> Round:
    """The round at a `time` from 0 to 1 in an anneal. Rows without noise are fitted as closely as they can be."""
    return Round(
        luts=luts,
        rows=settings.first_rows * (settings.last_rows / settings.first_rows) ** time**1.5,
        temperature=hottest * (1 - time),
        whole_biases=whole_biases,
        z_score=settings.z_score * (1 + time) / 2 * (pool.noise > 0),
        robustness=settings.robustness * time,
    )


def anneal(network: VoteNetwork, pool: Pool, luts: float, rounds: int, after: Callable[[VoteNetwork], None]) -> None:
    """Refit at one size, while the temperature falls to zero and the minibatches grow."""
    settings = network.settings
    network.make_room(luts)
    hottest = settings.temperature * min(1, rounds * searches_a_round(luts, settings.visits) / luts / _VISITS_TO_COOL)
    measured = np.linspace(0, rounds, min(_MEASUREMENTS, rounds // 5) + 1, endpoint=False, dtype=int)[1:]
    for index, time in enumerate(np.linspace(0, 1, rounds).tolist()):
        if index in measured:
            network.measure()
        whole_biases = time > settings.whole_biases_from * min(1, rounds / 20)
        refit(network, pool, _aim(settings, pool, luts, time, hottest, whole_biases))
        after(network)


def settle(network: VoteNetwork, pool: Pool, luts: int, objective: Objective, rounds: int | None = None) -> VoteNetwork:
    """The best network within `luts` and the limit on depth that some cold `rounds` near that size pass through."""
    settings, goal, found = network.settings, float(luts), []
    if rounds is None:
        rounds = int(np.clip(_SETTLING_LUTS / luts * min(network.options.effort, 1), 2, 12))
    while True:
        candidate = objective.candidate(network)
        area, depth = candidate.measure()
        network.overhead, too_deep = candidate.overhead, depth > (network.options.depth or depth)
        if (area <= luts and not too_deep) or not candidate.units.sizes.any():  # a signal's control remains
            found.append((objective.merit(candidate), -area, candidate))
        if rounds <= 0 and found:
            return max(found, key=lambda entry: entry[:2])[2]
        if too_deep:
            goal = 0.9 * min(goal, area)
        else:
            goal = goal * 0.995 - 0.5 if area > luts else min(luts, goal * 1.005 + 0.5)
        rounds -= 1
        if rounds < -_PATIENCE:
            network.drop_lightest()
        else:
            refit(network, pool, _aim(settings, pool, goal, 1, 0, True)._replace(searches=0.5))
            objective.steer(network)


def shrink(network: VoteNetwork, pool: Pool, objective: Objective) -> VoteNetwork:
    """A network that answers every training row rightly, annealed ever smaller for as long as it still does."""
    failures = 0
    while objective.merit(network) == (0,) and failures < 2 and (area := network.measure()[0]) > 1:
        smaller, luts = network.copy(), int(area * (0.9 if failures else 0.7))
        anneal(smaller, pool, luts, 15, objective.steer)
        smaller = settle(smaller, pool, luts, objective)
        if objective.merit(smaller) == (0,):
            network = smaller
        else:
            failures += 1
    return network
