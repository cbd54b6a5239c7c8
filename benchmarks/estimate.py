"""The area estimate against Yosys's count, for the model files given."""

import argparse
from pathlib import Path

from popgate.construct import estimate_luts, load_model
from popgate.hdl import count_luts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--lut-size", type=int, choices=(4, 6), default=6)
    args = parser.parse_args()
    for path in args.models:
        model = load_model(path)
        estimate, count = estimate_luts(model, args.lut_size).total, count_luts(model, args.lut_size)
        print(f"{path.stem:24} estimated {estimate:5}, synthesised {count:5}: {estimate / max(count, 1) - 1:+.1%}")


if __name__ == "__main__":
    main()
