"""The time to train, beside an earlier release and beside XGBoost, each with all the threads.

DATA holds SET/train.csv.gz and SET/test.csv.gz. With --earlier, whole `train` commands are timed for each case,
reading the file included. Without it, MNIST is trained in this process at several efforts, and so is XGBoost.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from popgate.construct import TrainOptions, estimate_luts, load_dataset, load_labelled, train
from popgate.construct.evaluation.metrics import accuracy
from popgate.construct.support.runtime import thread_count


def timed(function, *arguments, **keywords):
    """A call's result, its wall time, and its processor time with that of its children."""
    processor, wall = sum(os.times()[:4]), time.perf_counter()
    result = function(*arguments, **keywords)
    return result, time.perf_counter() - wall, sum(os.times()[:4]) - processor


def against_release(data, earlier, cases):
    for name, luts in (case.split(":") for case in cases):
        with tempfile.TemporaryDirectory() as folder:
            words = ["train", data / name / "train.csv.gz", "--label", "label", "--luts", luts, "-o", f"{folder}/m"]
            (_, *new), (_, *old) = (
                timed(subprocess.run, [command, *words], check=True, capture_output=True)
                for command in ("popgate", earlier)
            )
        pairs = zip(("wall", "processor"), new, old, strict=True)
        figures = (f"{kind} {ours:5.1f} s of {theirs:5.1f} s ({ours / theirs:.2f})" for kind, ours, theirs in pairs)
        print(f"{name:10} {luts:>5} LUTs: {', '.join(figures)}", flush=True)


def against_xgboost(data, luts, efforts):
    from xgboost import XGBClassifier

    rows = load_dataset(data / "mnist" / "train.csv.gz")
    test = load_labelled(rows, data / "mnist" / "test.csv.gz")
    train(rows.sample(500, 0), TrainOptions(luts=50, effort=0.05))  # loads the compiled kernels
    rival = XGBClassifier(n_estimators=30, max_depth=5, learning_rate=0.8, n_jobs=thread_count())
    _, *times = timed(rival.fit, rows.ports >= 128, rows.targets)
    results = [("XGBoost, 30 rounds of depth 5", rival.score(test.ports >= 128, test.targets), *times)]
    for effort in efforts:
        run, *times = timed(train, rows, TrainOptions(luts=luts, effort=effort))
        name = f"popgate, effort {effort:g}, {estimate_luts(run.model).total} LUTs"
        results.append((name, accuracy(run.model, test), *times))
    for name, right, wall, processor in results:
        print(f"{name:36} {right:7.2%}  wall {wall:5.1f} s  processor {processor:5.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--earlier", metavar="COMMAND", help="the popgate command of an earlier release")
    parser.add_argument("--cases", nargs="+", default=["mnist:491"], metavar="SET:LUTS")
    parser.add_argument("--luts", type=int, default=1500, help="the budget beside XGBoost")
    parser.add_argument("--efforts", type=float, nargs="+", default=[0.05, 0.1])
    args = parser.parse_args()
    if args.earlier:
        against_release(args.data, args.earlier, args.cases)
    else:
        against_xgboost(args.data, args.luts, args.efforts)


if __name__ == "__main__":
    main()
