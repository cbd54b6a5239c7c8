"""Whether neighbouring rows of a table are alike, as in a log, and over how many rows.

Rows count as alike only beyond what their class explains, and beyond any column by which the table is sorted. So a
table of independent rows is found to be one whether it is shuffled, sorted by class or sorted by a measurement.
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from ..support.arrays import Float32s, Float64s, Indices, Ports

_MOST_CELLS = 4_000_000  # a larger table is judged by some of its columns, evenly spread
_COLUMNS = (8, 256)  # the fewest and the most of those
_MOST_PAIRS = 4000  # of rows compared at each lag; they show a correlation of 0.1 in a single column
_MOST_STREAMS = 16  # sources that take turns in one log, so that a row's neighbour is this many rows on
_SIGNIFICANT = 5.5  # standard errors. Chance reaches it in one test of 50 million, and a table takes up to 4,000.
_STRONG_IN_ONE, _STRONG_IN_ALL = 0.3, 0.05  # weaker autocorrelations do not tell one run from another
_SUGGESTIVE = 3  # standard errors at which a column of a log is counted among those that drift
_FADED = 0.05  # the share of the neighbours' likeness at which rows count as independent
_DRIFT = 0.15  # the mean correlation, across a change of class, that makes a neighbouring run mislead
_SORT_BINS = 32  # a column by which the table is sorted is taken as constant within each of so many quantiles
_SAME_ORDER = 0.9  # the rank correlation above which a column merely follows the one that is sorted


def _ranks(column: Ports) -> Float32s:
    """Each value's quantile, from 0 to 1, among a sample of the column."""
    sample = np.sort(column[:: max(1, len(column) // 1024)])
    values, codes = np.unique(column, return_inverse=True)
    places = np.searchsorted(sample, values) + np.searchsorted(sample, values, "right")
    return (places / (2 * len(sample) + 1)).astype(np.float32)[codes]


def _sorted_column(columns: Ports, cells: Indices) -> int | None:
    """The first of (columns, rows) that only rises or only falls among the rows of each cell, if any does."""
    order = np.argsort(cells, kind="stable")
    same = cells[order[1:]] == cells[order[:-1]]
    earlier, later = columns[:, order[:-1][same]], columns[:, order[1:][same]]
    monotonic = (later > earlier).any(axis=1) != (later < earlier).any(axis=1)
    return int(monotonic.argmax()) if monotonic.any() else None


def _residuals(ports: Ports, targets: Indices) -> Float32s:
    """(rows, some columns): ranks less their mean among rows of the same class and sort keys, at variance 1."""
    wanted = min(ports.shape[1], int(np.clip(_MOST_CELLS // len(ports), *_COLUMNS)))
    columns = ports.T[np.linspace(0, ports.shape[1] - 1, wanted).astype(np.intp)]
    columns = columns[columns.min(axis=1) < columns.max(axis=1)]
    ranks = np.array([_ranks(column) for column in columns], np.float32).reshape(columns.shape)
    cells = targets
    while (key := _sorted_column(columns, cells)) is not None:
        cells = np.unique(cells * _SORT_BINS + (ranks[key] * _SORT_BINS).astype(np.intp), return_inverse=True)[1]
        centred = ranks - ranks.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(centred, axis=1)
        others = np.abs(centred @ centred[key]) < _SAME_ORDER * lengths * lengths[key]
        columns, ranks = columns[others], ranks[others]
    sizes = np.maximum(np.bincount(cells), 1)
    for column in ranks:
        column -= (np.bincount(cells, column) / sizes)[cells]
        column *= 1 / spread if (spread := column.std()) > 1e-5 else 0
    return np.ascontiguousarray(ranks.T)


class _Pairs(NamedTuple):
    """Pairs of unequal rows of one class, a fixed number of rows apart."""

    products: Float32s
    """(pairs, columns): the product of the two rows' residuals, whose mean is the autocorrelation."""
    repeats: Indices
    """How often each pair of rows occurs among the pairs."""
    kappa: float
    """Cohen's kappa of the classes of all pairs at this lag: 0 if they agree only by chance, and 1 if always."""

    def z_scores(self) -> Float64s:
        """Each column's autocorrelation in standard errors, and last that of all the columns together."""
        products = np.column_stack([self.products, self.products.sum(axis=1)])
        return products.sum(axis=0) / np.sqrt(self.repeats @ products**2 + 1e-9)

    def alike(self) -> bool:
        """Whether the autocorrelation is certain, and strong enough in the columns and the labels to matter."""
        if self.kappa < _FADED or self.z_scores().max() <= _SIGNIFICANT:
            return False
        correlations = self.products.mean(axis=0)
        return bool(correlations.max() > _STRONG_IN_ONE or correlations.mean() > _STRONG_IN_ALL)


class Dependence(NamedTuple):
    """How the rows of a log are alike."""

    length: int
    """How many rows apart two rows must be for neither to give the other's label away."""
    drifts: bool
    """Whether rows that far apart are still alike across a change of class, as they are in one unbroken recording."""


def find_dependence(ports: Ports, targets: Indices, distinct: Indices) -> Dependence | None:
    """How neighbouring rows are alike, or None if they are not. `distinct` is the same number for equal rows.

    A neighbour gives a label away if it is alike *and* tends to have the same class. So the length is the lag at
    which `autocorrelation(lag) * kappa(lag)` has faded.
    """
    rows = len(targets)
    if rows <= 2 * _MOST_STREAMS:
        return None
    residuals, chance = _residuals(ports, targets), ((np.bincount(targets) / rows) ** 2).sum()

    def pairs(lag: int) -> _Pairs:
        first = np.random.default_rng(0).choice(rows - lag, min(rows - lag, _MOST_PAIRS), replace=False)
        same_class = targets[first] == targets[first + lag]
        first = first[same_class & (distinct[first] != distinct[first + lag])]
        keys = distinct[first] * rows + distinct[first + lag]
        _, which, repeats = np.unique(keys, return_inverse=True, return_counts=True)
        kappa = (same_class.mean() - chance) / max(1 - chance, 1e-9)
        return _Pairs(residuals[first] * residuals[first + lag], repeats[which], float(kappa))

    step = next((lag for lag in range(1, _MOST_STREAMS + 1) if pairs(lag).alike()), 0)
    if not step:
        return None
    z_scores = pairs(step).z_scores()[:-1]
    drifting = z_scores >= min(_SUGGESTIVE, z_scores.max() / 2)

    def leak(lag: int) -> float:
        found = pairs(lag)
        likeness = float(found.products[:, drifting].mean()) if len(found.products) else 0
        return max(likeness, 0) * max(found.kappa, 0)

    nearest = leak(step)
    lags = (step * round(2 * 1.2**power) for power in count())
    length = next(lag for lag in lags if 2 * lag >= rows or leak(lag) <= _FADED * nearest)
    first = np.flatnonzero(targets[:-length] != targets[length:])
    first = first[:: 1 + len(first) // _MOST_PAIRS]
    return Dependence(length, bool(len(first) and (residuals[first] * residuals[first + length]).mean() > _DRIFT))
