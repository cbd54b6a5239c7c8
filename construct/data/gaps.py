"""Telling gaps that say something about the class from gaps that fall at random.

A reserved code lies above every value, so each cut reads a gap as a very large number. That costs little where the
model has a use for the gap. Where it has none, the median is the better stand-in.
"""

from dataclasses import replace

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from ..support.arrays import Flags
from .dataset import Dataset

_FEWEST_GAPS = 10  # with fewer, a pattern could not be seen, and the reserved code spoils few rows
_MOST_PARTNERS = 64  # columns that a gap is tried together with, which bounds the work
_MARGIN = 2.0  # standard errors


def _stands_out(z: NDArray[np.floating], tests: int) -> Flags:
    """For each row of z-scores, whether one passes sqrt(2 ln tests), which chance alone reaches, by the margin."""
    return np.abs(z).max(axis=1) > np.sqrt(2 * np.log(max(tests, 1))) + _MARGIN


def _telling(data: Dataset, gaps: Flags) -> Flags:
    """For each column of `gaps` (rows, columns), whether it goes with a class, or within one with another column."""
    partners = np.arange(0, len(data.fields), -(-len(data.fields) // _MOST_PARTNERS))
    values = data.ports[:, partners]
    present = values <= np.array([data.fields[k].highest_value for k in partners])
    high, share = present & (values > np.median(values, axis=0)), gaps.mean(axis=0)
    spread = np.sqrt(share * (1 - share))[:, None] + 1e-9
    alone, together = [], []
    for target in np.unique(data.targets):
        rows = data.targets == target
        excess = (gaps[rows] - share).astype(np.float32)
        alone.append(excess.sum(axis=0)[:, None] / spread / np.sqrt(rows.sum() * (1 - rows.mean()) + 1e-9))
        usual = high[rows].sum(axis=0) / np.maximum(present[rows].sum(axis=0), 1)
        centred = (present[rows] * (high[rows] - usual)).astype(np.float32)
        together.append(excess.T @ centred / spread / (np.linalg.norm(centred, axis=0) + 1e-9))
    classes = len(alone)
    return _stands_out(np.hstack(alone), classes - 1) | _stands_out(np.hstack(together), classes * len(partners))


def fill_random_gaps(data: Dataset) -> Dataset:
    """The same rows, in which a field whose gaps seem to fall at random carries its median for them.

    The field keeps its width, so the port's layout does not depend on this test.
    """
    reserving = [k for k, field in enumerate(data.fields) if field.reserves_missing]
    if not reserving:
        return data
    gaps = data.ports[:, reserving] == np.array([data.fields[k].missing for k in reserving], data.ports.dtype)
    fields, ports = list(data.fields), data.ports.copy(order="K")
    for k, own, telling in zip(reserving, gaps.T, _telling(data, gaps), strict=True):
        if not telling and min(own.sum(), (~own).sum()) >= _FEWEST_GAPS:
            ports[own, k] = median = np.quantile(ports[~own, k], 0.5, method="lower")
            fields[k] = structs.replace(fields[k], missing=int(median), reserves_missing=False)
    return replace(data, fields=tuple(fields), ports=ports)
