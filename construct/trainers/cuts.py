"""Cuts that spread values evenly, whatever their labels: those of target switching, and of a scan's points."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..model import Bit


def roundest(low: int, high: int, origin: int) -> int:
    """The number from `low` to `high` with the most trailing zeros when counted from `origin`: the cheapest cut."""
    place = ((low - origin - 1) ^ (high - origin)).bit_length() - 1
    return ((high - origin) >> place << place) + origin


def even_cuts(column: NDArray[np.integer], origin: int, most: int) -> list[int]:
    """Up to `most` cuts that spread the rows evenly, each the roundest near its quantile."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= most + 1:
        return [roundest(int(a) + 1, int(b), origin) for a, b in pairwise(values)]
    share = np.cumsum(np.minimum(counts, len(column) / (most + 1)))  # one common value must not use up the cuts
    centres = np.arange(1, most + 1)[:, None] + np.array([-1, 1]) * (0.5 if most > 1 else 0.9)
    ends = np.minimum(np.searchsorted(share / share[-1], centres / (most + 1)), len(values) - 2)
    return sorted({roundest(int(values[a]) + 1, int(values[b + 1]), origin) for a, b in ends})


def candidate_bits(data: Dataset, cuts: int) -> tuple[Bit, ...]:
    """Up to `cuts` cuts for each numeric column, and a test for each category that some but not all rows have."""
    bits: list[Bit] = []
    for index, field in enumerate(data.fields):
        column = data.ports[:, index]
        if field.kind == "category":
            seen = np.unique(column)
            bits += [Bit(index, "==", int(code)) for code in (seen[1:] if len(seen) < 3 else seen)]
        else:
            present = column[column <= field.highest_value] if field.reserves_missing else column
            bits += [Bit(index, ">=", cut) for cut in even_cuts(present, field.low, cuts)]
            if 0 < len(present) < len(column):
                bits.append(Bit(index, ">=", field.missing))
    return tuple(bits)
