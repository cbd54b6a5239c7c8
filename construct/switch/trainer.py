"""Target switching: grow pairs of dichotomies until every row is stored."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from popgate.construct.cuts import candidate_bits
from popgate.construct.dataset import Dataset
from popgate.construct.errors import InputError
from popgate.construct.evaluate import accuracy, encode
from popgate.construct.logic.area import estimate_luts
from popgate.construct.model import Encoder, Model, Output, Pair, Unit, Vote
from popgate.construct.options import TrainOptions


def _dichotomy(keep: NDArray[np.float32], aim: NDArray[np.float32], most: int) -> tuple[NDArray[np.float32], float]:
    """Weights and a threshold that no row of `keep` reaches, and as many of `aim` as can be found do."""
    best, weights = -1, aim[0] * 0
    for centre in (aim.mean(axis=0), *aim[:: len(aim) // 8 + 1]):
        pull = centre - keep.mean(axis=0)
        rank = np.argsort(-abs(pull), kind="stable")
        for size in (2, 4, 8, 16, 32, most):
            trial = np.zeros_like(pull)
            trial[rank[: min(size, most)]] = np.where(pull >= 0, 1, -1)[rank[: min(size, most)]]
            stored = int((aim @ trial > (keep @ trial).max()).sum())
            if stored > best:
                best, weights = stored, trial
    return weights, float((keep @ weights).max()) + 2


def grow(fit: Dataset, held: Dataset | None, options: TrainOptions) -> Callable[[int | None], Model]:
    bits = candidate_bits(fit, options.cuts or 3)
    x = np.where(encode(bits, fit.ports).T, 1, -1).astype(np.float32)
    most = options.fan_in if isinstance(options.fan_in, int) else len(bits)
    owners = [1] if len(fit.classes) == 2 else range(len(fit.classes))
    grown: dict[int, list[Unit]] = {owner: [] for owner in owners}
    for owner, units in grown.items():
        member, left = fit.targets == owner, np.ones(len(fit), bool)
        while bits and (left & member).any() and (left & ~member).any() and len(units) < 120:
            before = left.copy()
            for sign, side in ((-1, ~member), (1, member)):
                keep = ~side if options.arch == "single" else ~side & before
                weights, threshold = _dichotomy(x[keep], x[side & before], most)
                left &= x @ weights < threshold
                inputs = np.flatnonzero(weights)
                signs = (sign * weights[inputs]).astype(int).tolist()
                units.append(Unit(tuple(inputs.tolist()), tuple(signs), int(threshold if sign > 0 else 2 - threshold)))
            if left.sum() == before.sum():
                break

    def first(pairs: int) -> Model:
        units: list[Unit] = []
        outputs = []
        for index, label in enumerate(fit.classes):
            own = grown.get(index, [])[: 2 * pairs]
            ids = range(len(units), len(units) + len(own))
            units += own
            if options.arch == "single":
                outputs.append(Output(label, -len(own) // 2, votes=tuple(Vote(unit, 1) for unit in ids)))
            else:
                outputs.append(Output(label, pairs=tuple(Pair(unit, unit + 1) for unit in ids[::2])))
        return Model(Encoder(fit.fields, bits), tuple(units), options.arch, tuple(outputs), fit.label).trimmed()

    def within(luts: int | None) -> Model:
        if luts is None and held is None:
            return first(60)
        models = [first(pairs) for pairs in (1, 2, 3, 5, 8, 13, 21, 34, 60)]
        fitting = [m for m in models if luts is None or estimate_luts(m, options.lut_size).total <= luts]
        if not fitting:
            raise InputError(f"the smallest network takes {estimate_luts(models[0], options.lut_size).total} LUTs")
        return max(fitting, key=lambda model: accuracy(model, held or fit))

    return within
