"""Pruning: a path of ever smaller networks, made by raising the price of a LUT.

At each price every unit is revisited with the rest held still. It sheds the connections that cost more than they
gain on the training rows, may trade them for better ones, and goes altogether if it no longer pays. Held-out rows
then choose among the networks on the path, so they decide the price and nothing finer.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..support.arrays import Flags
from ..support.runtime import progress
from ..trainers.options import TrainOptions
from .branches import Branch, Branches, grown_classes, simplified
from .inputs import EncodedRows, row_weights_of
from .refit import Refitter

_FIRST_PRICE = 0.05  # in nats of training loss for each LUT
_FIRST_PRICE_ROWS = 4000  # a longer table starts at a price higher in proportion
_PRICE_STEP = 1.4  # the price's factor from one pass over the units to the next
_SIZE_STEP = 0.93  # a network joins the path each time the size has fallen to this share
_LOGIT_SCALE = 1.3  # logits for each point of score

Scores = NDArray[np.int32]


class Pruner:
    """Takes one network down the path, keeping every class's scores on the training rows up to date."""

    def __init__(
        self, network: Branches, inputs: EncodedRows, data: Dataset, options: TrainOptions, fan_in: int
    ) -> None:
        self.network, self.inputs, self.data, self.arch = list(network), inputs, data, options.arch
        self.row_weights = row_weights_of(data)
        units = [unit for branch in network for stage in branch.stages for unit in stage]
        self.refitter = Refitter(inputs, data.fields, units, fan_in, options)
        self.scores = np.array([self._scores(branch, self._fired(branch))[0] for branch in network])

    def path(self) -> Iterator[tuple[Branches, float]]:
        """Networks with their rough size in LUTs, down to one with no units."""
        price, last_size = _FIRST_PRICE * max(1, len(self.data) / _FIRST_PRICE_ROWS), self.refitter.size
        yield (last := self._snapshot()), last_size
        with progress("pruning", unit="unit") as bar:
            while self.refitter.size > 0:
                for output in grown_classes(self.data):
                    for _ in self._refit_branch(output, price):
                        bar.update()
                        if self.refitter.size < _SIZE_STEP * last_size:
                            yield (last := self._snapshot()), (last_size := self.refitter.size)
                if self._snapshot() != last:
                    yield (last := self._snapshot()), (last_size := self.refitter.size)
                price *= _PRICE_STEP

    def _snapshot(self) -> Branches:
        return tuple(simplified(branch, self.arch) for branch in self.network)

    def _fired(self, branch: Branch) -> list[list[Flags]]:
        """Where each unit of each stage fires."""
        return [[self.inputs.fires(unit) for unit in stage] for stage in branch.stages]

    def _scores(self, branch: Branch, fired: list[list[Flags]]) -> list[Scores]:
        """In a single layer, the score. Otherwise the score that the pairs from each stage onwards would give."""
        scores = [np.full(len(self.data), branch.bias, np.int32)]
        if self.arch == "single":
            return [sum((stage[0].astype(np.int32) for stage in fired), scores[0])]
        for stage in reversed(fired):
            scores.append(_pair_scores(stage, scores[-1]))
        return scores[::-1]

    def _refit_branch(self, output: int, price: float) -> Iterator[None]:
        """Refit each unit of one class in turn, and yield after each. A pair sees only the undecided rows."""
        branch = self.network[output]
        stages, fired = list(branch.stages), self._fired(branch)
        scores = self._scores(branch, fired)
        score, loss = scores[0], self._loss(output)
        undecided = self.row_weights
        for place, firings in enumerate(fired):
            for member, unit in enumerate(stages[place]):
                if self.arch == "single":
                    score = score - firings[0]
                    off, on = score, score + 1
                else:
                    off, on = (
                        _pair_scores([*firings[:member], np.array(value), *firings[member + 1 :]], scores[place + 1])
                        for value in (False, True)
                    )
                gains = undecided * (loss(off) - loss(on))
                unit, firings[member] = self.refitter.refit(unit, firings[member], gains, price)
                stages[place] = (*stages[place][:member], unit, *stages[place][member + 1 :])
                if self.arch == "single":
                    score = score + firings[0]
                    shift = min((0, -1, 1), key=lambda shift: (self.row_weights * loss(score + shift)).sum())
                    score, branch = score + shift, branch._replace(bias=branch.bias + shift)
                self.network[output] = Branch(tuple(stages), branch.bias)
                yield
            if self.arch != "single":
                undecided = undecided * (firings[0] != firings[-1])
        kept = simplified(self.network[output], self.arch)
        self.refitter.recount(self.network[output], kept)
        self.network[output], self.scores[output] = kept, self._scores(kept, self._fired(kept))[0]

    def _loss(self, output: int) -> Callable[[Scores], NDArray[np.float32]]:
        """Each row's softmax loss, less a constant, as a function of one class's score."""
        tie_breaks = np.linspace(0, -0.5, len(self.scores))  # the first class wins a tie
        rivals = _LOGIT_SCALE * np.delete(self.scores + (tie_breaks - tie_breaks[output])[:, None], output, axis=0)
        top = rivals.max(axis=0)
        rival_logit = top + np.log(np.exp(rivals - top).sum(axis=0))
        sign = np.where(self.data.targets == output, -1.0, 1.0)
        slope, offset = (sign * _LOGIT_SCALE).astype(np.float32), (sign * rival_logit).astype(np.float32)

        def loss(score: Scores) -> NDArray[np.float32]:
            logit = slope * score.astype(np.float32) - offset
            return np.maximum(logit, 0) + np.log1p(np.exp(-abs(logit)))

        return loss


def _pair_scores(pair: list[Flags], otherwise: Scores) -> Scores:
    """+1 where both units fire, -1 where neither does, and `otherwise` where they disagree."""
    return np.where(pair[0] == pair[-1], 2 * pair[0].astype(np.int32) - 1, otherwise)
