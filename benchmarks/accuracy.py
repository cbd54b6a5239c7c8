"""Accuracy against LUTs, beside a rival's points, with default settings and a budget.

DATA holds SET/train.csv.gz and SET/test.csv.gz. RIVAL is a CSV with the columns set, accuracy, luts and goal_ratio;
popgate is given each of its points' LUTs divided by the ratio. Finished points in the output folder are kept, and the
plot shows the mean over their seeds.
"""

import argparse
import json
import time
from pathlib import Path

import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter, ScalarFormatter

from popgate.construct import TrainOptions, estimate_luts, load_dataset, load_labelled, save_model, train
from popgate.construct.evaluation.metrics import accuracy
from popgate.explore.plots import new_figure, save_figure


def measure(folder, budget, out, seed, shape=None):
    name = "-".join(filter(None, [folder.name, str(budget), shape, f"seed{seed}"]))
    record = out / f"{name}.result.json"
    if not record.exists():
        rows, start = load_dataset(folder / "train.csv.gz"), time.process_time()
        options = TrainOptions(luts=budget, seed=seed, shape=shape and tuple(map(int, shape.split("x"))))
        model = train(rows, options).model
        result = {
            "set": folder.name,
            "budget": budget,
            "shape": shape or "",
            "seed": seed,
            "processor_seconds": round(time.process_time() - start, 1),
            "accuracy": round(100 * accuracy(model, load_labelled(model, folder / "test.csv.gz")), 2),
            "luts": estimate_luts(model).total,
        }
        save_model(model, out / f"{name}.json")
        record.write_text(json.dumps(result))
    return json.loads(record.read_text())


def plot(ours, rival, name, path):
    ours = ours.groupby(["set", "budget", "shape"], as_index=False).mean()
    plain, warped = ours[ours["shape"] == ""], ours[ours["shape"] != ""]
    sets = list(dict.fromkeys(rival["set"]))
    figure, panels = new_figure(-(-len(sets) // 4), 4, size=(11, 5.6))
    for panel, title in zip(panels, sets, strict=False):
        for table, label, marker in (plain, "popgate", "o"), (rival, name, "s"), (warped, "popgate with --shape", "^"):
            points = table[table["set"] == title].sort_values("luts")
            panel.plot(points["luts"], points["accuracy"], marker=marker, label=label)
        panel.set(title=title, xscale="log")
        panel.xaxis.set(
            major_locator=LogLocator(subs=(1, 3)), major_formatter=ScalarFormatter(), minor_formatter=NullFormatter()
        )
    for panel in panels[len(sets) :]:
        panel.axis("off")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("LUT6, encoder and argmax included")
    figure.supylabel("Test accuracy, %")
    save_figure(figure, [path])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("rival", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--name", default="TreeLUT", help="the rival's name in the plot")
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--ratio", type=float, help="use this in place of each set's goal_ratio")
    parser.add_argument("--also", nargs="+", default=[], metavar="SET:LUTS[:HxW]", help="further budgets")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    rival = pd.read_csv(args.rival)
    rival = rival[rival["set"].isin(args.sets or rival["set"])]
    for name, points in rival.groupby("set", sort=False):
        budgets = (points["luts"] / (args.ratio or points["goal_ratio"])).astype(int).tolist()
        ours = pd.DataFrame(
            measure(args.data / name, budget, args.output, seed) for seed in range(args.seeds) for budget in budgets
        )
        print(ours.groupby("budget")[["accuracy", "luts", "processor_seconds"]].agg(["mean", "std"]).round(2))
        gains = ours.groupby("seed")["accuracy"].mean() - points["accuracy"].mean()
        print(f"{name}: {gains.mean():+.2f} points on {args.name}; by seed {gains.round(2).tolist()}", flush=True)
    for name, budget, *shape in (extra.split(":") for extra in args.also):
        for seed in range(args.seeds):
            print(measure(args.data / name, int(budget), args.output, seed, *shape), flush=True)
    results = pd.DataFrame(json.loads(path.read_text()) for path in sorted(args.output.glob("*.result.json")))
    plot(results, rival, args.name, args.output / "accuracy.png")


if __name__ == "__main__":
    main()
