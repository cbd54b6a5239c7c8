"""The software model of a window: where its sliding units fire, and their counts."""

import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Ports
from ..support.runtime import in_parallel
from . import Encoder, Window

_CHUNK_SAMPLES = 1 << 17  # evaluated together, so that each test's results stay in cache


def tested_values(window: Window, ports: Ports) -> list[NDArray[np.integer]]:
    """For each field of `window.encoder`, its values (rows, samples read). A step is 0 at the first sample."""
    samples = ports.reshape(len(ports), window.length, len(window.channels))[:, :: window.stride]
    values = [np.ascontiguousarray(samples[:, :, channel]) for channel in range(len(window.channels))]
    for channel, shift in window.steps:
        top = np.right_shift(
            values[channel], shift, dtype=np.int32 if window.channels[channel].width < 31 else np.int64
        )
        values.append(np.diff(top, axis=1, prepend=top[:, :1]))
    return values


def slide(window: Window, ports: Ports) -> NDArray[np.bool_]:
    """Whether each unit fires: (units, rows, `window.counted`). Column j is sample ``(lead_in + j) * stride``."""
    values = tested_values(window, ports)
    held = [bit.holds(values[bit.field]) for bit in window.bits]
    fired = np.empty((len(window.units), len(ports), window.counted), np.bool_)
    for out, unit in zip(fired, window.units, strict=True):
        matches = np.full(out.shape, unit.weights.count(-1), np.min_scalar_type(len(unit.inputs) + 1))
        for tap, weight in zip(unit.inputs, unit.weights, strict=True):
            bit, delay = window.taps[tap]
            delayed = held[bit][:, window.lead_in - delay :][:, : window.counted].view(np.uint8)
            (np.add if weight > 0 else np.subtract)(matches, delayed, out=matches)
        np.greater_equal(matches, unit.matches, out=out)
    return fired


def counts(window: Window, encoder: Encoder, ports: Ports) -> Ports:
    """(rows, units): how often each unit fires in each window, up to the most that its field in `encoder` holds."""
    step, highest = max(_CHUNK_SAMPLES // window.length, 1), [field.high for field in encoder.fields]

    def count(first: int) -> Ports:
        return np.minimum(slide(window, ports[first : first + step]).sum(axis=2, dtype=np.int32).T, highest)

    return np.concatenate(in_parallel(count, range(0, max(len(ports), 1), step)))
