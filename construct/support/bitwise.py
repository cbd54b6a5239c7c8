"""Kernels on matrices of bits."""

from typing import Any

import numpy as np
from numba import types

from .arrays import Words
from .simd import aligned, instruction, kernel


@instruction
def popcount(typing: Any, word: Any) -> Any:
    """The number of bits that are set."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@instruction
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest bit that is set, or 64 if none is."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), emit


@kernel
def transposed(matrix: Words) -> Words:
    """The transpose of a bit matrix: (64 m, n) words give (64 n, m).

    All the 64 by 64 blocks of a band are transposed together, by swapping ever smaller off-diagonal squares.
    """
    height, width = len(matrix) // 64, matrix.shape[1]
    result = aligned(64 * width * height, np.uint64).reshape(64 * width, height)
    for first in range(0, height, 8):  # eight words fill a cache line of the result
        for lane in range(64):
            for k in range(width):
                for word in range(first, min(first + 8, height)):
                    result[np.uint64(64 * k + lane), np.uint64(word)] = matrix[
                        np.uint64(64 * word + lane), np.uint64(k)
                    ]
    for band in range(0, 64 * width, 64):
        size, mask = 32, np.uint64(2**32 - 1)
        while size:
            shift = np.uint64(size)
            for lane in range(64):
                if not lane & size:
                    upper, lower = result[band + lane], result[band + lane + size]
                    for k in range(height):
                        swap = (upper[k] >> shift ^ lower[k]) & mask
                        upper[k] ^= swap << shift
                        lower[k] ^= swap
            size >>= 1
            mask ^= mask << np.uint64(size)
    return result
