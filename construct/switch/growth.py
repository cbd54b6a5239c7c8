"""Growing units until the rows are stored: sections 2.1 and 2.2 of Campbell and Perez Vicente."""

from collections.abc import Callable

import numpy as np

from popgate.construct.dataset import Dataset
from popgate.construct.errors import InputError
from popgate.construct.evaluate import Flags
from popgate.construct.model import Arch
from popgate.construct.options import TrainOptions
from popgate.construct.runtime import in_parallel, progress
from popgate.construct.switch.dichotomy import Dichotomy, Search
from popgate.construct.switch.inputs import Inputs, Rows
from popgate.construct.switch.network import ALWAYS, NEVER, Branch, Network, Stage, negated, owners, tidied

MOST_LITERAL_ROWS = 5_000
MOST_UNITS = 20_000
_SMALL = 250  # rows up to which the paper's procedure is the default
_ROUNDS_BEFORE_PRUNING = 24
_ROUNDS_A_FORECAST = 64

Finder = Callable[[Rows, Rows], Dichotomy | None]


class _Grower:
    """Grows one class against the rest, a ⊕ and a ⊖ dichotomy at a time."""

    def __init__(self, search: Search, arch: Arch, rows: Rows, member: Flags) -> None:
        self.search, self.arch = search, arch
        self.sides = [rows[~member], rows[member]]
        self.left = list(self.sides)
        self.stages: list[Stage] = []
        self.bias = 0
        self.growing = all(map(len, self.sides))

    @property
    def unstored(self) -> int:
        return sum(map(len, self.left))

    def step(self) -> None:
        before = self.unstored
        for find in (self.search.find, self.search.isolate):
            (self._add_voters if self.arch == "single" else self._add_pair)(find)
            if self.unstored < before:
                break
        self.growing = 0 < self.unstored < before and (self.arch == "single" or all(map(len, self.left)))

    def _store(self, side: int, found: Dichotomy) -> None:
        self.left[side] = self.left[side][~found.fired[self.left[side]]]

    def _add_voters(self, find: Finder) -> None:
        """Each unit is right on the whole of one side, and on rows of the other that no earlier unit stored."""
        for side in (0, 1):
            if len(self.left[side]) and (found := find(self.left[side], self.sides[1 - side])):
                self._store(side, found)
                self.stages.append((found.unit if side else negated(found.unit),))
                self.bias -= not side

    def _add_pair(self, find: Finder) -> None:
        """Rows on which the pair agrees are never seen again. A unit that separates all that is left ends the list."""
        pair, left = [ALWAYS, NEVER], list(self.left)
        for side in (0, 1):
            if found := find(left[side], left[1 - side]):
                self._store(side, found)
                pair[side] = found.unit if side else negated(found.unit)
                if not len(self.left[side]):
                    self.stages.append((pair[side],))
                    self.left = [left[0][:0]] * 2
                    return
        self.stages.append(tuple(pair))

    def branch(self, only: bool) -> Branch:
        """The finished branch. If it is the `only` one, its rival scores 0 and wins ties."""
        if self.arch == "single":
            # Rows that no unit stores tie. The paper calls them +1, which is wrong if only -1 rows were left out.
            return Branch(
                tuple(self.stages), self.bias + self._mostly_members() if only else self.bias - (not len(self.sides[1]))
            )
        return tidied(Branch((*self.stages, (ALWAYS if self._mostly_members() else NEVER,))), self.arch)

    def _mostly_members(self) -> bool:
        others, members = (self.search.mass[rows].sum() for rows in self.left)
        return bool(members >= others)


def _literal(options: TrainOptions, rows: int, limited: bool) -> bool:
    if options.search == "paper" and rows > MOST_LITERAL_ROWS:
        raise InputError(
            f"the paper's search takes at most {MOST_LITERAL_ROWS:,} rows, not {rows:,}; use --search fast"
        )
    return options.search == "paper" or (options.search == "auto" and rows <= _SMALL and not limited)


def grow_network(inputs: Inputs, data: Dataset, options: TrainOptions, fan_in: int) -> tuple[Network, Rows]:
    """A network, and the rows that it set out to store. Ahead of pruning, it stops short on a noisy table."""
    rows, weights = inputs.distinct(data)
    mass = np.zeros(len(data))
    mass[rows] = weights
    literal = _literal(options, len(rows), fan_in < len(inputs.bits))
    growers = {
        owner: _Grower(
            Search(inputs, mass, fan_in, literal, np.random.default_rng([options.seed, owner])),
            options.arch,
            rows,
            data.targets[rows] == owner,
        )
        for owner in owners(data)
    }
    unstored = [sum(grower.unstored for grower in growers.values())]
    with progress("storing rows", unstored[0], "row") as bar:
        while active := [grower for grower in growers.values() if grower.growing]:
            in_parallel(_Grower.step, active)
            unstored.append(sum(grower.unstored for grower in growers.values()))
            bar.update(unstored[-2] - unstored[-1])
            if options.prune and len(unstored) > _ROUNDS_BEFORE_PRUNING:
                break
            if len(unstored) > _ROUNDS_A_FORECAST:
                rate = (unstored[-1 - _ROUNDS_A_FORECAST] - unstored[-1]) / _ROUNDS_A_FORECAST
                grown = sum(len(stage) for grower in growers.values() for stage in grower.stages)
                if grown + len(active) * unstored[-1] / rate > MOST_UNITS:
                    raise InputError(
                        f"storing every row would take more than {MOST_UNITS:,} units; "
                        "drop --no-prune, or train on fewer rows"
                    )
    only = len(growers) == 1
    return tuple(growers[c].branch(only) if c in growers else Branch() for c in range(len(data.classes))), rows
