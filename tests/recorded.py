"""A small recorded signal: tones that differ only in pitch, so that no single sample tells the class."""

import numpy as np
import pandas as pd

PERIODS = {"high": 4, "low": 14}


def tones(seed=0, recordings=16, samples=170):
    rng, time, tables = np.random.default_rng(seed), np.arange(samples), []
    for recording in range(recordings):
        label = list(PERIODS)[recording % 2]
        wave = rng.uniform(20, 40) * np.sin(2 * np.pi * (time / PERIODS[label] + rng.random()))
        sound, hiss = np.rint([wave + rng.normal(0, 3, samples), rng.normal(0, 9, samples)]).astype(int)
        columns = {"take": f"r{recording}", "time": time / 50, "sound": sound, "hiss": hiss, "label": label}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)
