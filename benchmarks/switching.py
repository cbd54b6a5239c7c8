"""Time target switching, warm: a 100-row paper problem, then tables in FOLDER/NAME/{train,test}.csv.gz."""

import argparse
import resource
import statistics
import time
from pathlib import Path

import numpy as np

from popgate.construct import TrainOptions, estimate_luts, load_dataset, load_labelled, train
from popgate.construct.evaluation.metrics import accuracy
from popgate.explore.papers.campbell import mirror_symmetry, shift_detection


def report(name, draws, **choices):
    """One line of medians over the draws, and the process's peak memory so far."""
    options, figures = TrainOptions(method="switch", **choices), []
    for fit, test in draws:
        wall, cpu = time.perf_counter(), time.process_time()
        model = train(fit, options).model
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        figures.append((wall, cpu, 100 * accuracy(model, test), len(model.units), estimate_luts(model).total))
    wall, cpu, right, units, luts = map(statistics.median, zip(*figures, strict=True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    kind = "pruned" if options.prune else "all rows"
    print(
        f"{name:10} {options.arch:8} {kind:9} {wall:8.3f} {cpu:8.3f}",
        f"{right:7.1f} {units:6.0f} {luts:10.0f} {peak:8.0f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--sets", nargs="+", default=["spambase", "pendigits"])
    parser.add_argument("--draws", type=int, default=15, help="of each paper problem")
    arguments = parser.parse_args()
    train(shift_detection(np.random.default_rng(0))[0], TrainOptions(method="switch"))
    print("problem    wiring   network     wall s    CPU s  test %  units  est. LUTs  peak MB")
    for name, problem in (("shift", shift_detection), ("mirror", mirror_symmetry)):
        draws = [problem(np.random.default_rng(seed)) for seed in range(arguments.draws)]
        for arch, prune in (("single", False), ("cascade", False), ("single", True)):
            report(name, draws, arch=arch, prune=prune)
    for name in arguments.sets if arguments.folder else ():
        fit = load_dataset(arguments.folder / name / "train.csv.gz")
        test = load_labelled(fit, arguments.folder / name / "test.csv.gz")
        for arch in ("single", "cascade"):
            for prune in (False, True):
                report(name, [(fit, test)], arch=arch, prune=prune)


if __name__ == "__main__":
    main()
