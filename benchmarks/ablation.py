"""What each technique of vote growth is worth: train without it, and score on rows cut from the training table.

A case is FOLDER:LUTS, where the folder holds train.csv.gz. Test rows are never read. For each variant, the change in
the error rate and in the Brier score is given as a share of the default's, averaged over the cases and the seeds,
with its standard error. Above zero, the technique helps.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from popgate.construct import TrainOptions, calibrate, load_dataset, scores
from popgate.construct.evaluation.calibration import probabilities
from popgate.construct.vote.settings import Settings
from popgate.construct.vote.trainer import grow_votes

VARIANTS = {
    "label-cuts": {"label_cuts": False},
    "noise": {"noise_level": 0.0},
    "margin": {"margin": 0.0},
    "robust-loss": {"robustness": 0.0},
    "temperature": {"temperature": 0.0},
    "z-score": {"z_score": 0.0},
    "growing-minibatches": {"first_rows": 1.2, "last_rows": 1.2},
    "random-starts": {"random_start_share": 0.0},
    "bias-moves": {"bias_move_share": 0.0},
}


def measure(fit, held, options, settings):
    """The logarithms of the error rate, the Brier score and the processor time."""
    start = time.process_time()
    model = grow_votes(fit, options, settings).model
    seconds, table = time.process_time() - start, scores(model, held.ports)
    misses = probabilities(calibrate(model, held), table) - np.eye(len(held.classes))[held.targets]
    errors = np.count_nonzero(table.argmax(axis=1) != held.targets) + 1
    return np.log([errors / len(held), (misses**2).sum(axis=1).mean(), seconds])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", metavar="FOLDER:LUTS")
    parser.add_argument("--without", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--effort", type=float, default=1.0)
    args = parser.parse_args()
    runs = []
    for folder, luts in (case.rsplit(":", 1) for case in args.cases):
        rows = load_dataset(Path(folder, "train.csv.gz"), shuffle=True)
        for seed in range(args.seeds):
            options = TrainOptions(luts=int(luts), effort=args.effort, seed=seed)
            runs.append((*rows.split(0.25, 0, seed % 4), options))
    measure(*runs[0], Settings(rounds=4))  # loads the compiled kernels
    usual = np.array([measure(*run, Settings()) for run in runs])
    print(f"{'without':22}{'errors':>16}{'Brier score':>16}{'time':>16}")
    for name in args.without:
        changes = 100 * (np.array([measure(*run, Settings(**VARIANTS[name])) for run in runs]) - usual)
        pairs = zip(changes.mean(axis=0), changes.std(axis=0, ddof=1) / len(runs) ** 0.5, strict=True)
        print(f"{name:22}" + "".join(f"{f'{mean:+.1f}% ± {error:.1f}':>16}" for mean, error in pairs), flush=True)


if __name__ == "__main__":
    main()
