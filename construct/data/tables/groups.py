"""The groups of rows that are held out whole: the user's, or those of a column that names where the rows came from.

A model can tell the subjects that it was trained on apart. If they are on both sides of a split, it scores far higher
than it will on new ones.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from msgspec import structs

from ...model import Reading
from ...support.errors import InputError
from ...support.wording import log
from ..dataset import Dataset
from .cells import words
from .labels import read_groups
from .roles import is_constant_in, names_groups, names_people, names_things
from .table import Column

_FEWEST_GROUPS = 4  # fewer would choose the model's size badly, so popgate does not take them unasked


def with_sources(data: Dataset, left_out: Iterable[Column], from_file: bool = True) -> Dataset:
    """The rows in the widest groups that the columns which are not features name. Each has a cell for every row."""
    named = {
        column: words(column).codes for column in left_out if names_groups(column.name) or names_things(column.name)
    }
    for column in sorted(named, key=lambda column: (not names_people(column.name), named[column].max())):
        values, groups = named[column], np.arange(len(data)) if data.groups is None else data.groups
        if not values.any() or is_constant_in(values, groups):  # none of its values lies in two groups
            continue
        gathers = is_constant_in(groups, values)
        if gathers and values.max() + 1 >= _FEWEST_GROUPS:
            log.warning("The groups of %r are held out whole, so the figure is for new ones.", column.name)
            reading = structs.replace(data.reading or Reading(), group=column.name)
            data = replace(data, groups=read_groups(column), reading=reading)
        elif names_people(column.name) or (gathers and names_things(column.name)):
            doubt = (
                f"{column.name!r} says where the rows came from, and each source would be on both sides of the split; "
                f"give --group {column.name!r} for a figure on new ones, or --ignore {column.name!r} for known ones"
            )
            if from_file:
                raise InputError(f"column {doubt}")
            log.warning("The column %s.", doubt)
    return data
