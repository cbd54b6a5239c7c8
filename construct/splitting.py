"""Which rows may be held out without giving their labels away.

A held-out row tells how new rows will fare only if no training row is a copy or a close relative of it. So rows are
first gathered into *blocks*, and a fold holds out whole blocks. A block is one of the user's groups, a run of
neighbouring rows of a log, or else a row with its copies.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .autocorrelation import Dependence, find_dependence
from .signals.recordings import Signal

Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]

_COMMON = 3  # a row that chance alone would put in the table this often will come again in new data
_POOLED = 0.1  # the say of all rows in a class's frequencies, so that a class made of one row's copies is seen as such
_RUN_LENGTHS = 3  # correlation lengths in the shortest run: one for each margin, and one to score
_AMPLE_LENGTHS = 10  # correlation lengths in a run that loses only a fifth of its rows to margins
_PIECES = (6, 30)  # a long run is cut into enough pieces for six folds, and into more only if they are ample
_LONG_RUN = 1 / 3  # a run with more than this share of a class leaves too few others to take turns with
_FEWEST_TURNS = 4  # runs of each class, below which a slow drift cannot be told from the class
_MOST_UNTESTED = 0.25  # the share of rows whose classes may be missing from a held-out figure


@dataclass(frozen=True, eq=False)
class Blocks:
    """The sets of rows that stay on one side of every split. Both arrays have one entry a row."""

    ids: Indices
    scored: Flags
    """False for a row too near another run of its class. While its block is held out, it is on neither side."""
    kind: Literal["rows", "runs", "groups"] = "rows"
    honest: bool = True
    """False if held-out blocks can guide growth, but their accuracy says little about new rows."""

    def take(self, rows: Indices) -> Blocks:
        return replace(self, ids=self.ids[rows], scored=self.scored[rows])


def row_hashes(ports: NDArray[np.integer]) -> NDArray[np.uint64]:
    """A multiplicative hash of each row of a (rows, fields) array. Rows with equal hashes are taken to be equal."""
    hashes = np.zeros(len(ports), np.uint64)
    for column in ports.T:
        hashes += column.astype(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def distinct_rows(ports: NDArray[np.integer]) -> Indices:
    """A number for each row, from 0, that is the same for equal rows."""
    return np.unique(row_hashes(ports), return_inverse=True)[1]


def _copies(ports: NDArray[np.integer], targets: Indices, distinct: Indices) -> Flags:
    """The rows that have an equal, other than by chance. `distinct` is the same number for equal rows.

    A table of a few coarse columns repeats its rows because few are possible, and new data will repeat them too.
    Chance gives a row of class c `n_c * prod_j P(column j has the row's value | c)` times.
    """
    repeated = np.bincount(distinct)[distinct] > 1
    sizes = np.bincount(targets)
    rows = np.flatnonzero(repeated)
    expected = sizes[targets[rows]].astype(np.float64)
    for column in ports.T:
        if not len(rows):
            break
        _, values, overall = np.unique(column, return_inverse=True, return_counts=True)
        _, cells, in_class = np.unique(values * len(sizes) + targets, return_inverse=True, return_counts=True)
        own, pooled = in_class[cells[rows]] / sizes[targets[rows]], overall[values[rows]] / len(targets)
        expected *= (1 - _POOLED) * own + _POOLED * pooled
        rows, expected = rows[expected >= _COMMON], expected[expected >= _COMMON]
    return repeated & ~np.isin(distinct, distinct[rows])


def count_copies(ports: NDArray[np.integer], targets: Indices, known: int) -> int:
    """How many of the rows after the first `known` are equal to one of those, other than by chance."""
    distinct = distinct_rows(ports)
    return int(np.sum(_copies(ports, targets, distinct)[known:] & np.isin(distinct[known:], distinct[:known])))


def _runs(targets: Indices, length: int) -> tuple[Indices, Flags]:
    """Each row's run, and whether it is more than `length` rows from every other run's rows of its class.

    A run ends wherever no class has rows within `length` of each other on both sides. Long runs are then cut evenly.
    """
    count, sizes = len(targets), np.bincount(targets)
    by_class = np.argsort(targets, kind="stable")
    before, after = by_class[:-1], by_class[1:]
    near = (targets[before] == targets[after]) & (after - before <= length)
    opened, closed = (np.bincount(ends[near] + 1, minlength=count + 1)[:count] for ends in (before, after))
    is_start = np.cumsum(opened - closed) == 0  # no near pair reaches across the gap before this row
    starts = np.flatnonzero(is_start)
    lengths = np.diff(starts, append=count)
    for start, rows in zip(*(part[lengths >= 2 * _RUN_LENGTHS * length] for part in (starts, lengths)), strict=True):
        counts = np.bincount(targets[start : start + rows])
        if counts.max() > _LONG_RUN * sizes[counts.argmax()]:
            pieces = min(rows // (_RUN_LENGTHS * length), np.clip(rows // (_AMPLE_LENGTHS * length), *_PIECES))
            is_start[start + np.arange(pieces) * rows // pieces] = True
    runs = np.cumsum(is_start) - 1
    places = targets[by_class] * (count + length + 1) + by_class  # rows of different classes are never near
    first = by_class[np.searchsorted(places, places - length)]
    last = by_class[np.searchsorted(places, places + length, "right") - 1]
    scored = np.empty(count, np.bool_)
    scored[by_class] = runs[first] == runs[last]
    return runs, scored


def _tests_most_classes(ids: Indices, scored: Flags, targets: Indices) -> bool:
    """Whether most classes, with nearly all the rows, lie in two blocks or more: one to learn and one to score."""
    sizes = np.bincount(targets)
    blocks = np.bincount(np.unique((ids * len(sizes) + targets)[scored]) % len(sizes), minlength=len(sizes))
    untested = sizes[(blocks < 2) & (sizes > 0)]
    return bool(untested.sum() <= _MOST_UNTESTED * len(targets) and 2 * len(untested) < np.count_nonzero(sizes))


def _stretches(count: int, pieces: int, margin: int) -> tuple[Indices, Flags]:
    """Equal stretches of a log, whatever their classes, and the rows that are more than `margin` from another."""
    rows = np.arange(count)
    before, ids, after = (np.clip(rows + shift, 0, count - 1) * pieces // count for shift in (-margin, 0, margin))
    return ids, before == after


def _blocks_of_log(targets: Indices, dependence: Dependence) -> Blocks:
    """The runs of a log, or if too few can be had, blocks that are fit only to guide growth."""
    sizes, pieces = np.bincount(targets), _PIECES[0]
    turns = int((1 + np.count_nonzero(np.diff(targets))) // np.count_nonzero(sizes))  # runs of each class
    ids, scored = _runs(targets, dependence.length)
    if (dependence.drifts and turns > 1) or not _tests_most_classes(ids, scored, targets):
        # Under a drift, a run resembles the runs beside it, which have other classes, and would score far below
        # chance. A stretch in which every class takes its turn is fair to all.
        stretches = min(turns - 1, pieces) if turns >= _FEWEST_TURNS else 1
        margin = min(dependence.length, len(targets) // (stretches * _AMPLE_LENGTHS))
        ids, scored = _stretches(len(targets), stretches, margin)
    if _tests_most_classes(ids, scored, targets):
        return Blocks(ids, scored, "runs")
    rank = np.argsort(np.argsort(targets, kind="stable")) - (np.cumsum(sizes) - sizes)[targets]
    return Blocks(targets * pieces + rank * pieces // sizes[targets], np.ones_like(scored), "runs", honest=False)


def find_blocks(
    ports: NDArray[np.integer],
    targets: Indices,
    weights: NDArray[np.float64] | None = None,
    groups: Indices | None = None,
    ordered: bool = True,
) -> Blocks:
    """The blocks of a table's rows. Runs are looked for if it is `ordered`; no other blocks depend on the order."""
    distinct = distinct_rows(ports)
    everywhere = np.ones(len(targets), np.bool_)
    if groups is not None:
        blocks = Blocks(groups, everywhere, "groups", _tests_most_classes(groups, everywhere, targets))
    elif ordered and (dependence := find_dependence(ports, targets, distinct)):
        blocks = _blocks_of_log(targets, dependence)
    else:
        order = np.lexsort((targets, distinct) if weights is None else (weights, targets, distinct))
        blocks = Blocks(np.argsort(order), everywhere)
    # Copies join the first of their blocks. Merging the blocks instead would chain a whole log into one.
    copies = _copies(ports, targets, distinct)
    first = np.full(len(targets), np.iinfo(np.intp).max)
    np.minimum.at(first, distinct[copies], blocks.ids[copies])
    ids = np.where(copies, first[distinct], blocks.ids)
    return replace(blocks, ids=ids, scored=blocks.scored & ((ids == blocks.ids) | (blocks.kind == "rows")))


def find_window_blocks(
    signal: Signal, targets: Indices, weights: NDArray[np.float64] | None, groups: Indices | None
) -> Blocks:
    """The blocks of a signal's windows: its groups, or else runs, which are found from the channels' moments.

    Windows that follow one another are always held out in runs. So are those of groups too few to hold out, but then
    the runs only guide growth.
    """
    moments = np.rint(256 * np.hstack(signal.moments())).astype(np.int64)
    blocks = find_blocks(moments, targets, weights, groups)
    if blocks.kind == "rows" and signal.in_order:
        return _blocks_of_log(targets, Dependence(1, False))
    if blocks.kind == "groups" and not blocks.honest:
        return replace(_blocks_of_log(targets, Dependence(1, False)), kind="groups", honest=False)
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
