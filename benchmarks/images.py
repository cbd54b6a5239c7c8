"""Test accuracy, synthesised area and training time of convolutional models.

TRAIN and TEST are whatever `popgate train --convolve` reads. The time includes reading them.
"""

import argparse
import time

from popgate.construct import TrainOptions, evaluate, load_dataset, load_labelled, train
from popgate.hdl import Design, synthesise


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--shape", type=int, nargs="+", help="of the images in a table")
    parser.add_argument("--luts", type=int, nargs="+", default=[500])
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    shape = args.shape and tuple(args.shape)
    for luts in args.luts:
        for seed in range(args.seeds):
            start, rows = time.perf_counter(), load_dataset(args.train, shape=shape, convolve=True)
            model = train(rows, TrainOptions(luts=luts, seed=seed, convolve=True)).model
            seconds, accuracy = time.perf_counter() - start, evaluate(model, load_labelled(rows, args.test)).accuracy
            area, ram = synthesise(model), Design(model).datapath.schedule.ram_bits
            size = f"{area.luts} LUT6, {area.registers} registers and {ram} bits of RAM"
            print(f"--luts {luts} --seed {seed}: {accuracy:.2%} in {size}; {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    main()
