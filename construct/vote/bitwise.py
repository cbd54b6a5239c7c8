"""Kernels on rows packed 64 to a word."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

kernel: Callable[[Callable[..., Any]], Any] = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
instruction: Callable[[Callable[..., Any]], Any] = intrinsic

ONES = np.uint64(2**64 - 1)
_BYTE_FLAGS = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)


@instruction
def popcount(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@kernel
def transpose_blocks(blocks: Any) -> None:
    """Transpose in place the 64 by 64 bit matrix that each column of `blocks` holds."""
    width, mask = 32, np.uint64(2**32 - 1)
    while width:
        shift = np.uint64(width)
        for row in range(64):
            if not row & width:
                upper, lower = blocks[row], blocks[row + width]
                for k in range(len(upper)):
                    swap = (upper[k] >> shift ^ lower[k]) & mask
                    upper[k] ^= swap << shift
                    lower[k] ^= swap
        width >>= 1
        mask ^= mask << np.uint64(width)


@kernel
def gather(packed: Any, rows: Any) -> Any:
    """Some rows of a row-major bit matrix, 64 at a time, turned column-major; `column` finds a bit in the result."""
    words, span = len(rows) // 64, packed.shape[1]
    blocks = np.empty((64, span * words), np.uint64)
    for lane in range(64):
        block = blocks[lane]
        for word in range(words):
            row = packed[rows[64 * word + lane]]
            for k in range(span):
                block[np.uint64(k * words + word)] = row[k]
    transpose_blocks(blocks)
    return blocks.reshape(64, span, words)


@kernel
def column(columns: Any, bit: int) -> Any:
    return columns[bit & 63, bit >> 6]


@kernel
def count_levels(columns: Any, literals: Any, size: int, levels: Any) -> None:
    """Set ``levels[k]`` to the rows in which at least `k` of the first `size` literals hold."""
    for k in range(len(levels)):
        level = levels[k]
        for word in range(len(level)):
            level[word] = ONES if k == 0 else np.uint64(0)
    for j in range(size):
        bits, flip = column(columns, literals[j] >> 1), ONES if literals[j] & 1 else np.uint64(0)
        for k in range(j + 1, 0, -1):
            level, below = levels[k], levels[k - 1]
            for word in range(len(bits)):
                level[word] |= below[word] & (bits[word] ^ flip)


@kernel
def fires(columns: Any, literals: Any, size: int, needed: int) -> Any:
    """One byte a row: whether at least `needed` of the first `size` literals hold."""
    levels = np.empty((size + 2, columns.shape[2]), np.uint64)
    count_levels(columns, literals, size, levels)
    packed = levels[needed].view(np.uint8)
    flags = np.empty(len(packed), np.uint64)
    for k in range(len(packed)):
        flags[k] = _BYTE_FLAGS[packed[k]]
    return flags.view(np.uint8)
