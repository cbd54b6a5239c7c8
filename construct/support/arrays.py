"""Names for the types of arrays."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Integers = NDArray[np.int64]
Words = NDArray[np.uint64]
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]

Ports = NDArray[np.integer]
"""Port integers, in any type that fits int64: a row for each example and a column for each field, or one column."""
