"""Finding one unit that fires on some of the positive rows and on none of the negative ones.

The positives on which it fires are *stored*, in the word of Campbell and Perez Vicente. This is their ⊖ dichotomy when
the positives are a class. Their ⊕ dichotomy is the negation of such a unit whose positives are all the other classes.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model import Unit
from ..support.arrays import Flags, Float64s, Indices
from .climb import Prices, climb
from .inputs import EncodedRows
from .minover import switch_targets

_SAMPLE_ROWS = 2048  # rows of each side that one search looks at
_TEMPERATURES = (1.0, 0.6, 0.3)  # of successive climbs, in matches: a smooth objective first, then a sharp one
_INPUT_COST = 0.02  # in rows: enough to drop the connections that do nothing
_RETRY_BELOW_ROWS = 8  # a search that stores fewer rows is tried again from a single row
_ISOLATION_TRIES = 64  # rows to try isolating before giving up
_CONJUNCTION_ROWS = 256  # of each side, on which a conjunction's next bit is chosen
_LEAST_GAP = 1e-9  # relative; real sums that are closer may differ by rounding alone
_PAPER_GAP_PARTS = 1024  # the paper's threshold lies "just under" a sum: one such part of the way to the next
_BIAS_INPUT = 10.0  # large, so that the ridge penalty hardly bears on the bias
_REGRESSION_EVALUATIONS = 50  # only the order of the sums matters, which settles long before the weights do


class Dichotomy(NamedTuple):
    """A unit, whether it fires on each row of the table, and the total weight of the positives that it stores."""

    unit: Unit
    fired: Flags
    stored: float


class DichotomySearch:
    """Finds dichotomies among the rows of `inputs`, by the paper's procedure if `by_paper`."""

    def __init__(
        self, inputs: EncodedRows, row_weights: Float64s, fan_in: int, by_paper: bool, rng: np.random.Generator
    ) -> None:
        self.inputs, self.row_weights, self.fan_in, self.by_paper, self.rng = inputs, row_weights, fan_in, by_paper, rng

    def find(self, positives: Indices, negatives: Indices) -> Dichotomy | None:
        """The dichotomy that stores most of `positives`, or None if none was found that stores any."""
        if not self.fan_in:
            return None
        if self.by_paper:
            rows, is_positive = _joined(positives, negatives)
            vectors, clip = self.inputs.vectors(rows), not self.inputs.real
            weights = switch_targets(vectors, is_positive, self.row_weights[rows], clip, self.fan_in)
            found = self._best([self.inputs.unscaled(weights)], positives, negatives)
        elif self.inputs.real:
            found = self._best(self._regress(positives, negatives), positives, negatives)
        else:
            climbed = self._climb(np.zeros(len(self.inputs.bits)), _TEMPERATURES, positives, negatives)
            found = self._best(climbed, positives, negatives)
            if found is None or found.fired[positives].sum() < min(_RETRY_BELOW_ROWS, len(positives)):
                start = self._conjunction(self.rng.choice(positives), positives, negatives)
                climbed = self._climb(start, _TEMPERATURES[-1:], positives, negatives)
                found = self._best([start, *climbed], positives, negatives, found)
        return found or self._tangent(positives, negatives)

    def isolate(self, positives: Indices, negatives: Indices) -> Dichotomy | None:
        """The last resort, which only a limit on fan-in can defeat: a few bits that tell one row from the negatives."""
        for row in self.rng.permutation(positives)[:_ISOLATION_TRIES]:
            if found := self._best([self._conjunction(row, positives, negatives)], positives, negatives):
                return found
        return None

    def _best(
        self, candidates: Iterable[Float64s], positives: Indices, negatives: Indices, best: Dichotomy | None = None
    ) -> Dichotomy | None:
        """Give each set of weights a threshold that silences `negatives` (step 2), and keep what stores most.

        The paper puts the threshold just under the last row stored; the fast search puts it midway to `negatives`.
        """
        for weights in candidates:
            sums = self.inputs.sums(weights)
            highest = sums[negatives].max()
            stored = positives[sums[positives] > highest + _LEAST_GAP * abs(highest)]
            weight = self.row_weights[stored].sum()
            if len(stored) and (best is None or weight > best.stored):
                lowest = sums[stored].min()
                if not self.inputs.real:  # sums step by 2; the threshold lies between two of them
                    threshold = lowest - 1 - (0 if self.by_paper else (lowest - highest - 2) // 4 * 2)
                else:
                    threshold = lowest - (lowest - highest) / (_PAPER_GAP_PARTS if self.by_paper else 2)
                best = Dichotomy(self.inputs.unit(weights, threshold), sums >= threshold, weight)
        return best

    def _sample(self, rows: Indices, sums: NDArray[np.number] | None = None) -> tuple[Indices, Float64s]:
        """Some rows, weighted to stand for all. Given `sums`, half are the rows on which those are highest."""
        if len(rows) <= _SAMPLE_ROWS:
            return rows, self.row_weights[rows]
        hardest = rows[:0]
        if sums is not None:
            ties = np.linspace(0, 1e-3, len(rows))
            top = np.sort(np.argpartition(ties - sums[rows], _SAMPLE_ROWS // 2)[: _SAMPLE_ROWS // 2])
            hardest, rows = rows[top], np.delete(rows, top)
        drawn = self.rng.choice(rows, _SAMPLE_ROWS - len(hardest), replace=False, shuffle=False)
        weights = self.row_weights[hardest], self.row_weights[drawn] * len(rows) / len(drawn)
        return np.concatenate([hardest, drawn]), np.concatenate(weights)

    def _climb(
        self, weights: Float64s, temperatures: tuple[float, ...], positives: Indices, negatives: Indices
    ) -> Iterator[Float64s]:
        """Ever sharper local searches, each against the rows of `negatives` that came nearest to firing in the last."""
        prices = Prices(_INPUT_COST * np.arange(self.fan_in + 1.0), np.zeros(len(weights)))
        sampled = max(len(positives), len(negatives)) > _SAMPLE_ROWS
        for temperature in temperatures:
            sums = self.inputs.sums(weights) if sampled and weights.any() else None
            (wanted, gains), (unwanted, losses) = self._sample(positives, sums), self._sample(negatives, sums)
            flags, gains = self.inputs.flags(np.concatenate([wanted, unwanted])), np.concatenate([gains, -losses])
            pocket, weights = climb(flags, gains, weights, temperature, prices, strict=True)
            yield pocket

    def _regress(self, positives: Indices, negatives: Indices) -> Iterator[Float64s]:
        """Real weights by logistic regression, switching the worse half of the unstored targets between fits."""
        sums, most = None, 0
        while len(positives) > most:
            (wanted, gains), (unwanted, losses) = self._sample(positives), self._sample(negatives, sums)
            rows, is_positive = _joined(wanted, unwanted)
            weights = _logistic(self.inputs.vectors(rows), is_positive, np.concatenate([gains, losses]), self.fan_in)
            yield (weights := self.inputs.unscaled(weights))
            sums = self.inputs.sums(weights)
            missed = int(np.count_nonzero(sums[positives] <= sums[negatives].max()))
            most = max(most, len(positives) - missed)
            positives = positives[np.argsort(sums[positives], kind="stable")[-(-missed // 2) :]]

    def _tangent(self, positives: Indices, negatives: Indices) -> Dichotomy | None:
        """The plane tangent to the longest positive row, which isolates it unless a negative row is longer."""
        if not (self.by_paper or self.inputs.analogue.any()) or self.fan_in < np.count_nonzero(self.inputs.scales):
            return None
        vectors = self.inputs.vectors(positives)
        longest = vectors[np.square(vectors).sum(axis=1).argmax()]
        return self._best([self.inputs.unscaled(longest)], positives, negatives)

    def _conjunction(self, row: int, positives: Indices, negatives: Indices) -> Float64s:
        """Weights for an AND of one row's bits, each chosen to exclude many negatives and few positives."""
        own = self.inputs.flags(np.array([row]))[0]
        weights = np.zeros(len(own))
        for _ in range(self.fan_in):
            excluded, lost = (
                (self.inputs.flags(rows[:: len(rows) // _CONJUNCTION_ROWS + 1]) != own).mean(axis=0)
                for rows in (negatives, positives)
            )
            quality = np.where(self.inputs.analogue, 0, excluded * (2 - lost))
            bit = int(quality.argmax())
            if not quality[bit]:
                break
            weights[bit] = 2.0 * own[bit] - 1
            positives, negatives = (rows[self.inputs.flag(bit, rows) == own[bit]] for rows in (positives, negatives))
            if not len(negatives):
                break
        return weights


def _joined(positives: Indices, negatives: Indices) -> tuple[Indices, Flags]:
    """Both sides' rows, and which belong to the first."""
    return np.concatenate([positives, negatives]), np.arange(len(positives) + len(negatives)) < len(positives)


def _logistic(vectors: Float64s, is_positive: Flags, row_weights: Float64s, fan_in: int) -> Float64s:
    """Ridge logistic regression on at most `fan_in` inputs. No BLAS, whose rounding depends on its threads."""
    from scipy.optimize import minimize
    from scipy.special import expit

    signed = np.column_stack([vectors, np.full(len(is_positive), _BIAS_INPUT)]) * np.where(is_positive, 1, -1)[:, None]

    def loss(weights: Float64s) -> tuple[float, Float64s]:
        margins = np.einsum("rj,j->r", signed, weights)
        slope = np.einsum("rj,r->j", signed, row_weights * expit(-margins))
        return (row_weights * np.logaddexp(0, -margins)).sum() + np.square(weights).sum() / 2, weights - slope

    start = np.zeros(signed.shape[1])
    weights = minimize(loss, start, jac=True, method="TNC", options={"maxfun": _REGRESSION_EVALUATIONS}).x[:-1]
    if len(weights) > fan_in:
        kept = np.argsort(-abs(weights), kind="stable")[:fan_in]
        weights[:] = 0
        weights[kept] = _logistic(vectors[:, kept], is_positive, row_weights, fan_in)
    return weights
