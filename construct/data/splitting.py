"""Which rows may be held out without giving their labels away.

A held-out row tells how new rows will fare only if no training row is a copy or a close relative of it. So rows are
first gathered into *blocks*, and a fold holds out whole blocks. A block is one of the user's groups, a run of
neighbouring rows of a log, or else a row with its copies.

Held-out rows have two jobs. They give the figure that is reported, and they *tune* the model: they choose its size and
its noise. A doubt must lower the figure, but must not cost the model anything. So the figure is taken on blocks of all
rows that may be related, and tuning on blocks of those that certainly are. No table's order changes the latter.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..support.arrays import Flags, Float64s, Indices, Ports
from .autocorrelation import Dependence, find_dependence
from .copies import ALONE, Families, distinct_rows, exact_copies, joined_copies, near_copies
from .front import DataFront

_STRETCHES = 6  # into which an unbroken log is cut, one for each fold
_AMPLE_LENGTHS = 10  # correlation lengths in a stretch that loses only a fifth of its rows to margins
_FEWEST_TURNS = 4  # runs of each class, below which a slow drift cannot be told from the class
_MOST_UNTESTED = 0.25  # the share of rows whose classes may be missing from a held-out figure
_FEWEST_TO_TUNE = 4  # groups of each class; with fewer, one odd group would choose the size


@dataclass(frozen=True, eq=False)
class Blocks:
    """The sets of rows that stay on one side of a split. The arrays have one entry a row."""

    ids: Indices
    """For the figure."""
    tuning_ids: Indices
    scored: Flags
    """False for a row too near another run of its class. While its block is held out, it is on neither side."""
    kind: Literal["rows", "runs", "groups"] = "rows"
    honest: bool = True
    """False if there are too few blocks for their accuracy to say much about new rows."""

    def take(self, rows: Indices) -> Blocks:
        return replace(self, ids=self.ids[rows], tuning_ids=self.tuning_ids[rows], scored=self.scored[rows])

    def for_tuning(self) -> Blocks:
        return Blocks(self.tuning_ids, self.tuning_ids, np.ones_like(self.scored))

    @property
    def tune_alike(self) -> bool:
        """Whether the figure and tuning hold out the same blocks."""
        return np.array_equal(self.ids, self.tuning_ids)


def _runs(targets: Indices, length: int) -> Indices:
    """Each row's run. A run ends wherever no class has rows within `length` of each other on both sides.

    A long run is never cut, since its parts would share whatever is peculiar to that recording.
    """
    count = len(targets)
    by_class = np.argsort(targets, kind="stable")
    before, after = by_class[:-1], by_class[1:]
    near = (targets[before] == targets[after]) & (after - before <= length)
    opened, closed = (np.bincount(ends[near] + 1, minlength=count + 1)[:count] for ends in (before, after))
    is_start = np.cumsum(opened - closed) == 0  # no near pair reaches across the gap before this row
    return np.cumsum(is_start) - 1


def _covers_classes(ids: Indices, targets: Indices, least: int, scored: Flags | None = None) -> bool:
    """Whether most classes, with nearly all the rows, each have `scored` rows in at `least` so many blocks."""
    sizes = np.bincount(targets)
    cells = ids * len(sizes) + targets
    blocks = np.bincount(np.unique(cells if scored is None else cells[scored]) % len(sizes), minlength=len(sizes))
    untested = sizes[(blocks < least) & (sizes > 0)]
    return bool(untested.sum() <= _MOST_UNTESTED * len(targets) and 2 * len(untested) < np.count_nonzero(sizes))


def _stretches(count: int, pieces: int, margin: int) -> tuple[Indices, Flags]:
    """Equal stretches of a log, whatever their classes, and the rows that are more than `margin` from another."""
    rows = np.arange(count)
    before, ids, after = (np.clip(rows + shift, 0, count - 1) * pieces // count for shift in (-margin, 0, margin))
    return ids, before == after


def _parts_of_log(targets: Indices, dependence: Dependence) -> tuple[Indices, Flags]:
    """Each row's run or stretch of a log, and whether it may be scored."""
    runs = _runs(targets, dependence.length)
    turns = int((1 + np.count_nonzero(np.diff(targets))) // len(np.unique(targets)))  # runs of each class
    if turns < _FEWEST_TURNS or (_covers_classes(runs, targets, 2) and not dependence.drifts):
        return runs, np.full(len(targets), not dependence.drifts)
    # Under a drift, a run resembles the runs beside it, which have other classes, and would score far below chance.
    # A stretch in which every class takes its turn is fair to all.
    stretches = min(turns - 1, _STRETCHES)
    return _stretches(len(targets), stretches, min(dependence.length, len(targets) // (stretches * _AMPLE_LENGTHS)))


def _with_families(ids: Indices, families: Indices) -> Indices:
    """Each family joins the first of its blocks. Merging the blocks instead would chain a whole log into one."""
    related = families != ALONE
    first = np.full(len(ids), np.iinfo(np.intp).max)
    np.minimum.at(first, families[related], ids[related])
    return np.where(related, first[families], ids)


def find_blocks(
    ports: Ports, targets: Indices, front: DataFront, *, weights: Float64s | None, groups: Indices | None, ordered: bool
) -> Blocks:
    """The blocks of some examples. Runs are looked for if they are `ordered`.

    The runs of examples that are known to follow one another count as groups do.
    """
    distinct = distinct_rows(ports)
    singles = np.argsort(np.lexsort((targets, distinct) if weights is None else (weights, targets, distinct)))
    dependence = None
    if groups is None and ordered:
        dependence = find_dependence(front.likeness(ports), targets, distinct)
        if not dependence and front.in_order:
            dependence = Dependence(length=1, drifts=False)
    blocks = Blocks(singles, singles, np.ones(len(targets), np.bool_))
    if groups is not None:
        blocks = replace(blocks, ids=groups, kind="groups")
    elif dependence:
        ids, scored = _parts_of_log(targets, dependence)
        blocks = replace(blocks, ids=ids, scored=scored, kind="runs")
    if blocks.kind != "rows":
        blocks = replace(blocks, honest=_covers_classes(blocks.ids, targets, 2, blocks.scored))
    if (groups is not None or front.in_order) and _covers_classes(blocks.ids, targets, _FEWEST_TO_TUNE):
        blocks = replace(blocks, tuning_ids=blocks.ids)
    exact = Families(exact_copies(ports, targets, distinct), True)
    for families in filter(None, [exact, near_copies(ports, targets, distinct), joined_copies(ports, targets)]):
        ids = _with_families(blocks.ids, families.numbers)
        tuning_ids = _with_families(blocks.tuning_ids, families.numbers) if families.certain else blocks.tuning_ids
        scored = blocks.scored & ((ids == blocks.ids) | (blocks.kind == "rows"))
        blocks = replace(blocks, ids=ids, tuning_ids=tuning_ids, scored=scored)
    return blocks


def in_fold(ids: Indices, targets: Indices, share: float, seed: int, fold: int) -> Flags:
    """Whether each row's block is in a fold, which has about `share` of each class and never the whole of one.

    The blocks of each class are shuffled and laid end to end, as are those of mixed classes. A block belongs to the
    fold in which it starts, so that the first fold is not empty even where blocks are large.
    """
    _, first_rows, ids, lengths = np.unique(ids, return_index=True, return_inverse=True, return_counts=True)
    strata = targets[first_rows]
    strata[ids[targets != strata[ids]]] = targets.max(initial=0) + 1
    order = np.random.default_rng(seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    totals = np.bincount(strata, lengths)
    strata, lengths = strata[order], lengths[order]
    start = np.cumsum(lengths) - lengths - (np.cumsum(totals) - totals)[strata]
    total = totals[strata]
    low, high = np.round(total * share * fold), np.round(total * share * (fold + 1))
    chosen = np.empty(len(order), np.bool_)
    chosen[order] = (low <= start) & (start < high) & ((low > 0) | (start + lengths < total))
    for lost in np.setdiff1d(targets, targets[~chosen[ids]]):
        chosen[ids[targets == lost].min()] = False
    return chosen[ids]
