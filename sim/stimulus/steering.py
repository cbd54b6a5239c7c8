"""Editing rows until a unit sits on its threshold, or two classes tie."""

from itertools import chain

import numpy as np

from ...construct.model import Model
from ...construct.model.evaluator import fire, scores
from ...construct.support.arrays import Integers, Ports
from .thresholds import Wires, steer


class Steering:
    """Edits rows of one model. Rows are held column by column, as `Ports` in Fortran order."""

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        self.model, self.rng, self._wires = model, rng, Wires.of(model)
        members = [output.units or [0] for output in model.outputs]
        self._members = np.fromiter(chain.from_iterable(members), np.int64)
        self._member_starts = np.cumsum([0, *map(len, members)])

    def to_threshold(self, ports: Ports, units: Integers, short: Integers) -> Ports:
        """Edit each row in place so that its unit only just fires or, where `short` is 1, only just does not."""
        if self.model.units:
            steer(self._wires, ports.T, units, short, int(self.rng.integers(1 << 32)))
        return ports

    def nudged(self, ports: Ports, classes: Integers) -> Ports:
        """A copy in which one unit of each row's class is put on, or one short of, its threshold."""
        units = self._members[self.rng.integers(self._member_starts[classes], self._member_starts[classes + 1])]
        return self.to_threshold(np.array(ports, order="F"), units, self.rng.integers(2, size=len(ports)))

    def to_ties(self, ports: Ports, steps: int) -> tuple[Ports, Integers]:
        """Climb from each row towards one on which two chosen classes share the top score; return the classes too.

        In a cascade or a tree, every other row climbs instead towards a late pair of its first class, which decides
        only if all earlier ones tie. Random rows reach the k-th pair once in 2**k.
        """
        count, outputs = len(ports), self.model.outputs
        rows = np.arange(count)
        first = self.rng.permutation(len(outputs))[rows // 2 % len(outputs)]
        rivals = np.stack([first, (first + self.rng.integers(1, len(outputs), count)) % len(outputs)], axis=1)
        pairs = np.zeros((count, max(len(output.pairs) for output in outputs), 2), np.int64)
        passed = np.zeros(pairs.shape[:2], np.bool_)
        for row in rows[1::2]:
            if own := outputs[first[row]].pairs:
                pairs[row, : len(own)], rivals[row] = own, first[row]
                passed[row, : self.rng.integers(len(own)) + 1] = True

        def distance(trial: Ports) -> Integers:
            totals = scores(self.model, trial)
            gap = totals.max(axis=1) - np.take_along_axis(totals, rivals, axis=1).min(axis=1)
            if not passed.any():
                return gap
            fired = fire(self.model, trial)[rows[:, None, None], pairs]
            return np.where(passed[:, 0], (passed & (fired[..., 0] == fired[..., 1])).sum(axis=1), gap)

        ports = np.array(ports, order="F")
        best = distance(ports)
        for step in range(steps):
            if np.count_nonzero(best) <= count // 8:
                break
            trial = self.nudged(ports, rivals[:, step % 2])
            found = distance(trial)
            np.copyto(ports, trial, where=(found <= best)[:, None])
            best = np.minimum(found, best)
        return ports, rivals
