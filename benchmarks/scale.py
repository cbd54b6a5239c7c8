"""Time and peak memory of the commands, on a small table and at ten times the usual size.

Each command runs in its own process, and small ones also cold, with an empty Numba cache. `--shrink 10` divides the
large sizes by ten. Name sections, or give `--warm-only`, for a shorter run.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve()
POPGATE = [sys.executable, "-c", "from popgate.cli.main import main; main()"]
NAMED = "--prove", "--probabilities", "--like", "--shape", "--false-positive-rate", "--window", "axi-lite", "c"


def measure(command, cache):
    """Seconds, CPU seconds, peak megabytes and exit status."""
    with open("output.txt", "wb") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=output, stderr=subprocess.STDOUT, env={**os.environ, "NUMBA_CACHE_DIR": str(cache)}
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, process.returncode


def timed(args, case, words, cold=True):
    command = POPGATE + words.split()
    first = "-"
    if cold and not args.warm_only:
        with tempfile.TemporaryDirectory() as empty:
            first = f"{measure(command, empty)[0]:.2f}"
    before = set(args.cache.rglob("*.nbc"))
    wall, cpu, peak, status = measure(command, args.cache)
    if set(args.cache.rglob("*.nbc")) != before:  # it had to compile, so that run was not warm
        wall, cpu, peak, status = measure(command, args.cache)
    failure = f"  exit {status}: {Path('output.txt').read_text().splitlines()[-1]}" if status else ""
    name = " ".join([words.split()[0], *(word for word in words.split() if word in NAMED)])
    print(f"{case:<24}{name:<32}{first:>8}{wall:8.2f}{cpu:8.2f}{peak:9.0f}{failure}", flush=True)


def apart(function, *arguments):
    """Run a function of this file in another process, since a child's peak memory starts from its parent's."""
    code = f"import runpy; runpy.run_path({str(HERE)!r})[{function.__name__!r}](*{arguments!r})"
    subprocess.run([sys.executable, "-c", code], check=True)


def problem(rows, columns, seed=0):
    """Reals, of which twelve decide the class: ten add up and two multiply."""
    import numpy as np

    X = np.random.default_rng(seed).normal(size=(rows, columns)).round(4)
    return X, (X[:, :10] @ np.linspace(2, 0.2, 10) + X[:, 10] * X[:, 11] > 0).astype(int)


def write_table(path, rows, columns):
    import pyarrow as pa
    import pyarrow.csv

    X, y = problem(rows, columns)
    pyarrow.csv.write_csv(pa.table({**{f"x{i}": column for i, column in enumerate(X.T)}, "label": y}), path)


def write_network(path, table, units):
    """A random single layer of six-input units."""
    import numpy as np

    from popgate.construct import Encoder, Model, Unit, load_dataset, save_model
    from popgate.construct.model import Output, Vote
    from popgate.construct.trainers.cuts import candidate_bits

    data, rng = load_dataset(table), np.random.default_rng(0)
    bits = candidate_bits(data, 15)
    layer = tuple(
        Unit(tuple(rng.choice(len(bits), 6, replace=False).tolist()), tuple(rng.choice([-1, 1], 6).tolist()), 0)
        for _ in range(units)
    )
    outputs = tuple(Output(c, votes=tuple(Vote(u, 1) for u in range(i, units, 2))) for i, c in enumerate(data.classes))
    save_model(Model(Encoder(data.fields, bits), layer, "single", outputs), path)


def model_commands(args, case, cold):
    for words in (
        "predict model.json table.csv",
        "evaluate model.json table.csv",
        "info model.json",
        "export model.json -o core",
        "verify model.json table.csv",
        "explain model.json table.csv -o page.html",
    ):
        timed(args, case, words, cold)


def table_commands(args, rows, columns, cold=False):
    case = f"{rows:,} x {columns:,}"
    apart(write_table, "table.csv", rows, columns)
    timed(args, case, "train table.csv -o model.json", cold)
    model_commands(args, case, cold)
    return case


def start(args):
    timed(args, "", "--help", cold=False)
    timed(args, "", "doctor", cold=False)
    timed(args, "", "demo")


def small(args):
    case = table_commands(args, 1000, 20, cold=True)
    apart(write_table, "few.csv", 20, 20)
    for words in (
        "verify model.json --prove",
        "run model.json few.csv --simulate",
        "build model.json --board icebreaker -o board",
    ):
        timed(args, case, words, cold=False)


def rows(args):
    table_commands(args, 1_000_000 // args.shrink, 50)


def columns(args):
    table_commands(args, 2000, 5000 // args.shrink)


def write_onnx(path, units):
    """Two layers of random ±1 weights on the signs of 50 columns. Halves in the biases keep each sum off zero."""
    import numpy as np
    import onnx
    from onnx import helper, numpy_helper

    rng, nodes, constants, last = np.random.default_rng(0), [], [], "x"
    for layer, shape in enumerate([(50, units), (units, units), (units, 2)]):
        for name, value in (f"w{layer}", rng.choice([-1, 1], shape)), (f"b{layer}", np.full(shape[0], 1 / 2**15)):
            constants.append(numpy_helper.from_array(value.astype(np.float32), name))
        nodes.append(helper.make_node("Add", [last, f"b{layer}"], [f"a{layer}"]))
        nodes.append(helper.make_node("Sign", [f"a{layer}"], [f"s{layer}"]))
        nodes.append(helper.make_node("MatMul", [f"s{layer}", f"w{layer}"], [last := f"y{layer}"]))
    ends = [[helper.make_tensor_value_info(name, 1, ["rows", size])] for name, size in (("x", 50), (last, 2))]
    graph = helper.make_graph(nodes, "network", *ends, constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)


def options(args):
    """The other ways in and out, at the usual size and at ten times that."""
    for count, size in (10_000, 100), (100_000 // args.shrink, 320):
        case = f"{count:,} x 50"
        apart(write_table, "table.csv", count, 50)
        apart(write_onnx, "net.onnx", size)
        for words in (
            "train table.csv -o model.json --luts 200",
            "train table.csv -o other.json --luts 200 --like model.json",
            "train table.csv -o other.json --luts 200 --shape 5x10",
            "train table.csv -o other.json --luts 200 --positive 1 --false-positive-rate 0.01",
            "predict model.json table.csv --probabilities",
            "export model.json -o core --interface axi-lite",
            "verify model.json table.csv --sim c",
            "verify model.json --interface axi-lite --prove",
        ):
            timed(args, case, words, cold=False)
        timed(args, f"{case}, {2 * size} units", "import net.onnx --columns table.csv -o other.json", count == 10_000)


def write_signal(path, samples):
    sys.path.append(str(HERE.parent))
    from generated_signals import recordings

    recordings("radio", 0, samples // (128 * 40), 40).to_csv(path, index=False)


def signal(args):
    for samples in 100_000, 1_000_000 // args.shrink, 10_000_000 // args.shrink:
        case = f"{samples:,} samples"
        apart(write_signal, "table.csv", samples)
        timed(args, case, "train table.csv -o model.json --window 128 --group recording --luts 400", samples < 10**6)
        model_commands(args, case, cold=False)
    timed(args, case, "verify model.json --prove", cold=False)


def units(args):
    apart(write_table, "table.csv", 10_000, 50)
    apart(write_network, "model.json", "table.csv", 5000 // args.shrink)
    model_commands(args, f"{5000 // args.shrink:,} units", cold=False)


def race(count):
    """From an array of reals to labels, against the quickest XGBoost tried that is as accurate."""
    import timeit

    from xgboost import XGBClassifier

    from popgate.construct import make_dataset, predict, train

    def best_time(answer):
        return min(timeit.repeat(lambda: answer(X), number=1, repeat=3))

    fit, (X, y) = problem(max(count // 20, 200), 50, seed=1), problem(count, 50)
    model = train(make_dataset(*fit)).model
    ours = (predict(model, X).astype(int) == y).mean()
    rivals = []
    for depth in (2, 4, 6):
        boosted = XGBClassifier(n_estimators=400, max_depth=depth).fit(*fit).get_booster()
        for rounds in sorted({round(1.25**step) for step in range(27)}):
            right = ((boosted[:rounds].inplace_predict(X[:100_000]) > 0.5) == y[:100_000]).mean()
            if right >= ours:
                break
        rivals.append((right < ours, best_time(boosted[:rounds].inplace_predict), right, rounds, depth))
    short, theirs, right, rounds, depth = min(rivals)
    seconds = best_time(lambda X: predict(model, X))
    print(f"predict, {count:,} x 50 in memory: popgate {seconds:.3f} s at {ours:.2%} ({len(model.units)} units)")
    print(f"XGBoost {theirs:.3f} s at {right:.2%} ({rounds} rounds of depth {depth}){', less accurate' * int(short)}")
    print(f"popgate is {theirs / seconds:.1f} times as fast")


def xgboost(args):
    apart(race, 1_000_000 // args.shrink)


def main():
    sections = {section.__name__: section for section in (start, small, rows, columns, units, options, signal, xgboost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(sections)}; by default all")
    parser.add_argument("--shrink", type=int, default=1, help="divide the large sizes by this")
    parser.add_argument("--warm-only", action="store_true")
    parser.add_argument("--cache", type=Path, help="keep the warm Numba cache in this folder")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(sections):
        parser.error(f"no section {', '.join(unknown)}")
    cache = args.cache and args.cache.resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        args.cache = cache or Path(folder, "cache")
        print(f"{'case':<24}{'command':<32}{'cold s':>8}{'warm s':>8}{'CPU s':>8}{'peak MB':>9}", flush=True)
        for name in args.sections or sections:
            sections[name](args)


if __name__ == "__main__":
    main()
