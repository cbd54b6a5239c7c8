"""Sequences of rounds: growing to a size, annealing at it, and landing within a budget."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from popgate.construct.model import Model
from popgate.construct.vote.network import Network, Round
from popgate.construct.vote.pool import Pool
from popgate.construct.vote.state import K


def growing(start: float, luts: float, rounds: int) -> Iterator[Round]:
    """A quick fit that reaches its size halfway."""
    for time in np.linspace(0, 1, rounds + 1)[1:]:
        size = start + (luts - start) * min(1, 2 * time)
        yield Round(float(size), float(1 - time), 0.5 * (start > 0 or time > 0.4), bool(time > 0.8), 0.5)


def annealing(luts: float, rounds: int) -> Iterator[Round]:
    """Grow past the size and prune back to it, while setbacks are taken less and less."""
    for time in np.linspace(0, 1, rounds):
        size = luts * np.interp(time, [0, 0.05, 0.15, 0.65], [1, K["over"], K["over"], 1])
        yield Round(
            float(size),
            float(1 - time),
            1.0,
            bool(time > K["whole"]),
            float(K.get("c0", 0.6) + K.get("c1", 0.9) * time),
        )


def run(network: Network, pool: Pool, rounds: Iterable[Round], bar: Any) -> None:
    for aim in rounds:
        network.refit(pool, aim)
        bar.set_postfix(luts=network.area, refresh=False)
        bar.update()


def land(network: Network, pool: Pool, luts: int, rounds: int, merit: Callable[[Model], float]) -> Model:
    """The best model whose estimate is at most `luts` that some rounds of refitting near that size pass through."""
    goal, found = float(luts), []
    while rounds > 0 or not found:
        if network.area <= luts:
            found.append(network.model())
        goal = goal * 0.98 - 0.3 if network.area > luts else min(luts, goal * 1.01 + 0.3)
        network.refit(pool, Round(max(goal, 0.1), 0.0, 1.0, rounds > -10, 1.5))
        rounds -= 1
        if rounds < -20 and network.area > luts:
            network.drop_lightest()
    return max(found, key=merit)
