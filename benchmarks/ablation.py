"""What each technique of vote growth is worth, on rows cut from the training table. Test rows are never read.

A case is FOLDER:LUTS or FOLDER:LUTS:SHAPE, where the folder holds train.csv.gz. For each case and seed, the runs share
one split, and each switches off some of the techniques, in a fractional factorial design of resolution IV. So every
run tells of every technique, and no effect is confounded with the interaction of two others.

The table gives the rise in the error rate, the Brier score and the processor time when a technique is switched off,
with its standard error. Above zero, the technique helps. Runs that are already in the results file are not repeated.
"""

import argparse
import json
import time
from functools import cache
from pathlib import Path

import numpy as np
from scipy.linalg import hadamard

from popgate.construct import TrainOptions, calibrate, load_dataset, scores
from popgate.construct.evaluation.calibration import probabilities
from popgate.construct.vote.fitting import Fitting
from popgate.construct.vote.settings import IMAGE_SETTINGS, Settings
from popgate.construct.vote.table import TableSource
from popgate.construct.vote.trials import Trials

WITHOUT = {
    "label-cuts": {"label_cuts": False},
    "margin": {"margin": 0.0},
    "robust-loss": {"robustness": 0.0},
    "temperature": {"temperature": 0.0},
    "z-score": {"z_score": 0.0},
    "growing-minibatches": {"first_rows": 1.2, "last_rows": 1.2},
    "random-starts": {"random_start_share": 0.0},
    "bias-moves": {"bias_move_share": 0.0},
    "near-pixels": {"distance_cost": 0.0},
    "noise": {"noise_level": 0.0},
}
MEASURES = "errors", "Brier score", "time"
MOST_FITTED, MOST_HELD = 12_000, 30_000


def design(techniques):
    """For each run, the techniques that are off. A Hadamard matrix with its negative under it has resolution IV."""
    signs = hadamard(1 << (len(techniques) - 1).bit_length())
    return [[name for name, sign in zip(techniques, row, strict=False) if sign < 0] for row in [*signs, *-signs]]


@cache
def table(folder):
    return load_dataset(Path(folder, "train.csv.gz"), shuffle=True)


@cache
def split(folder, seed):
    """A quarter of the rows is held out, and more where the rest would be slow to fit."""
    rows = table(folder)
    share = max(0.25, 1 - MOST_FITTED / len(rows))
    fitted, held = rows.split(share, seed // 4, seed % 4) if share < 0.3 else rows.split(share, seed)
    return fitted, held.sample(MOST_HELD, seed)


def measure(case, seed, effort, off):
    """The error rate, the Brier score and the processor time of one run."""
    folder, luts, *image = case.split(":")
    shape = tuple(map(int, image[0].split("x"))) if image else None
    options = TrainOptions(luts=int(luts), effort=effort, seed=seed, shape=shape)
    settings = IMAGE_SETTINGS if shape else Settings()
    for name in off:
        for field, value in WITHOUT[name].items():
            if field in Settings._fields:
                settings = settings._replace(**{field: value})
            else:
                settings = settings._replace(moves=settings.moves._replace(**{field: value}))
    fitted, held = split(folder, seed)
    start = time.process_time()
    trials = Trials(fitted, options, settings, TableSource)
    model = Fitting(trials, trials.best()[0]).final().model()
    seconds, points = time.process_time() - start, scores(model, held.ports)
    misses = probabilities(calibrate(model, held), points) - np.eye(len(held.classes))[held.targets]
    errors = np.count_nonzero(points.argmax(axis=1) != held.targets) + 1
    return errors / len(held), float((misses**2).sum(axis=1).mean()), seconds


def recorded(path, *run):
    """The measures of a run, from the file at `path` if it has them. It has one run a line."""
    for line in path.read_text().splitlines():
        known, measures = json.loads(line)
        if known == list(run):
            return measures
    measures = measure(*run)
    with path.open("a") as file:
        print(json.dumps([run, measures]), file=file)
    return measures


def effects(measures, off):
    """Least-squares effects (techniques, 3) on the logarithms of `measures` (seeds, runs, 3), and their errors (3,).

    `off` (runs, techniques) is 1 where a technique is off. The errors come from what is left unexplained.
    """
    logs, centred = np.log(measures), off - 0.5
    logs -= logs.mean(axis=1, keepdims=True)
    slopes = 4 * centred.T @ logs.mean(axis=0) / len(off)
    freedom = len(logs) * (len(off) - 1) - len(slopes)
    variance = ((logs - centred @ slopes) ** 2).sum(axis=(0, 1)) / freedom
    return slopes, 2 * np.sqrt(variance / len(logs) / len(off))


def show(title, techniques, slopes, errors):
    print(f"{title}\n  {'without':22}" + "".join(f"{name:>16}" for name in MEASURES))
    for name, rises in zip(techniques, slopes, strict=True):
        cells = (f"{100 * rise:+.1f}% ± {100 * error:.1f}" for rise, error in zip(rises, errors, strict=True))
        print(f"  {name:22}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", metavar="CASE")
    parser.add_argument("--without", nargs="+", choices=WITHOUT, default=list(WITHOUT)[:8])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--effort", type=float, default=0.5)
    parser.add_argument("--results", type=Path, default=Path("ablation.jsonl"))
    args = parser.parse_args()
    args.results.touch()
    runs, found = design(args.without), []
    off = np.array([[name in run for name in args.without] for run in runs])
    measure(args.cases[0], 0, 0.01, [])  # loads the compiled kernels
    for case in args.cases:
        measures = [
            [recorded(args.results, case, seed, args.effort, run) for run in runs] for seed in range(args.seeds)
        ]
        found.append(effects(measures, off))
        show(case, args.without, *found[-1])
    slopes, errors = zip(*found, strict=True)
    show("Mean of the cases", args.without, np.mean(slopes, axis=0), np.linalg.norm(errors, axis=0) / len(found))


if __name__ == "__main__":
    main()
