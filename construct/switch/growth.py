"""Growing units until the rows are stored: sections 2.1 and 2.2 of Campbell and Perez Vicente."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..model import Arch
from ..support.arrays import Flags, Indices
from ..support.errors import InputError
from ..support.runtime import in_parallel, progress
from ..trainers.options import TrainOptions
from .branches import ALWAYS, NEVER, Branch, Branches, Stage, grown_classes, negated, simplified
from .dichotomy import Dichotomy, DichotomySearch
from .inputs import EncodedRows

MOST_PAPER_ROWS = 5_000  # the paper's search holds a matrix of rows by rows
MOST_UNITS = 20_000
MOST_UNITS_TIMES_ROWS = 2 * 10**9
_PAPER_DEFAULT_ROWS = 250  # rows up to which the paper's procedure is the default
_ROUNDS_BEFORE_PRUNING = 24  # later rounds mostly store noise, which pruning would remove
_ROUNDS_A_FORECAST = 12  # over which the rate of storing rows is measured

Finder = Callable[[Indices, Indices], Dichotomy | None]


class _Grower:
    """Grows one class against the rest, a ⊕ and a ⊖ dichotomy at a time.

    `sides` holds the rows of the other classes and then those of this one, and `unstored_rows` what remains of each.
    """

    def __init__(self, search: DichotomySearch, arch: Arch, rows: Indices, member: Flags) -> None:
        self.search, self.arch = search, arch
        self.sides = [rows[~member], rows[member]]
        self.unstored_rows = list(self.sides)
        self.stages: list[Stage] = []
        self.bias = 0
        self.growing = all(map(len, self.sides))

    @property
    def unstored(self) -> int:
        return sum(map(len, self.unstored_rows))

    def step(self) -> None:
        """One round, which stores at least one row or is the last."""
        before = self.unstored
        for find in (self.search.find, self.search.isolate):
            (self._add_voters if self.arch == "single" else self._add_pair)(find)
            if self.unstored < before:
                break
        self.growing = 0 < self.unstored < before and (self.arch == "single" or all(map(len, self.unstored_rows)))

    def _store(self, side: int, found: Dichotomy) -> None:
        self.unstored_rows[side] = self.unstored_rows[side][~found.fired[self.unstored_rows[side]]]

    def _add_voters(self, find: Finder) -> None:
        """Each unit is right on the whole of one side, and on rows of the other that no earlier unit stored."""
        for side in (0, 1):
            if len(self.unstored_rows[side]) and (found := find(self.unstored_rows[side], self.sides[1 - side])):
                self._store(side, found)
                self.stages.append((found.unit if side else negated(found.unit),))
                if not side:
                    self.bias -= 1

    def _add_pair(self, find: Finder) -> None:
        """Rows on which the pair agrees are never seen again. A unit that separates all that is left ends the list."""
        pair, unstored_rows = [ALWAYS, NEVER], list(self.unstored_rows)
        for side in (0, 1):
            if found := find(unstored_rows[side], unstored_rows[1 - side]):
                self._store(side, found)
                pair[side] = found.unit if side else negated(found.unit)
                if not len(self.unstored_rows[side]):
                    self.stages.append((pair[side],))
                    self.unstored_rows = [unstored_rows[0][:0]] * 2
                    return
        self.stages.append(tuple(pair))

    def branch(self, is_only_branch: bool) -> Branch:
        """The finished branch. If it is the only one, the other class scores 0 and wins ties."""
        if self.arch != "single":
            return simplified(Branch((*self.stages, (ALWAYS if self._mostly_members() else NEVER,))), self.arch)
        if is_only_branch:
            # Rows that no unit stores tie. The paper calls them +1, which is wrong if only -1 rows were left out.
            return Branch(tuple(self.stages), self.bias + 1 if self._mostly_members() else self.bias)
        return Branch(tuple(self.stages), self.bias if len(self.sides[1]) else self.bias - 1)

    def _mostly_members(self) -> bool:
        others, members = (self.search.row_weights[rows].sum() for rows in self.unstored_rows)
        return bool(members >= others)


class _Progress(NamedTuple):
    units: int
    unstored: int

    @classmethod
    def of(cls, growers: Collection[_Grower]) -> "_Progress":
        units = sum(len(stage) for grower in growers for stage in grower.stages)
        return cls(units, sum(grower.unstored for grower in growers))


def _check_forecast(earlier: _Progress, now: _Progress, rows: int) -> None:
    """Stop early if storing the rest at the present rate, which tends only to fall, would take too many units."""
    most = min(MOST_UNITS, MOST_UNITS_TIMES_ROWS // rows)
    if now.units + now.unstored * (now.units - earlier.units) / (earlier.unstored - now.unstored) > most:
        raise InputError(
            f"storing all {rows:,} rows would take more than {most:,} units; drop --no-prune, or train on fewer rows"
        )


def _follows_paper(options: TrainOptions, rows: int, limited: bool) -> bool:
    """Whether to search as the paper does. By default, only on a short table with no limit on fan-in."""
    if options.search == "paper" and rows > MOST_PAPER_ROWS:
        raise InputError(f"the paper's search takes at most {MOST_PAPER_ROWS:,} rows, not {rows:,}; use --search fast")
    return options.search == "paper" or (options.search == "auto" and rows <= _PAPER_DEFAULT_ROWS and not limited)


def grow_network(inputs: EncodedRows, data: Dataset, options: TrainOptions, fan_in: int) -> tuple[Branches, Indices]:
    """A network, and the rows that it set out to store. Ahead of pruning, it stops short on a noisy table."""
    rows, weights = inputs.distinct(data)
    row_weights = np.zeros(len(data))
    row_weights[rows] = weights
    by_paper = _follows_paper(options, len(rows), fan_in < len(inputs.bits))
    growers = {}
    for output in grown_classes(data):
        search = DichotomySearch(inputs, row_weights, fan_in, by_paper, np.random.default_rng([options.seed, output]))
        growers[output] = _Grower(search, options.arch, rows, data.targets[rows] == output)
    history = [_Progress.of(growers.values())]
    with progress("storing rows", history[0].unstored, "row") as bar:
        while active := [grower for grower in growers.values() if grower.growing]:
            in_parallel(_Grower.step, active)
            history.append(_Progress.of(growers.values()))
            bar.update(history[-2].unstored - history[-1].unstored)
            if options.prune and len(history) > _ROUNDS_BEFORE_PRUNING:
                break
            if not options.prune and len(history) > _ROUNDS_A_FORECAST:
                _check_forecast(history[-1 - _ROUNDS_A_FORECAST], history[-1], len(data))
    branches = {output: grower.branch(is_only_branch=len(growers) == 1) for output, grower in growers.items()}
    return tuple(branches.get(output, Branch()) for output in range(len(data.classes))), rows
