"""Compare the area and depth of the three wirings on one table.

    python examples/compare_wirings.py [DATA] [-o DIR]

Target switching grows a network for each wiring from the same rows, with six inputs a unit and no pruning. Yosys
synthesises each circuit, which is also checked against its model. A cascade and a tree compute one function from the
same pairs of units, so they differ only in the circuit: as wired (estimated_depth), the cascade is as deep as it
has pairs, and the tree as their logarithm. Yosys can rebalance a short cascade, which the column depth shows.

Without DATA, the table is the handwritten digits that ship with scikit-learn (Alpaydin and Kaynak), as odd or even.
"""

import argparse

from popgate.explore import sweep


def odd_or_even():
    from sklearn.datasets import load_digits

    digits = load_digits(as_frame=True)
    return digits.data.assign(label=(digits.target % 2).map({0: "even", 1: "odd"}))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?")
    parser.add_argument("-o", "--output", default="wirings")
    arguments = parser.parse_args()
    results = sweep(
        arguments.data or odd_or_even(),
        arguments.output,
        method="switch",
        arch=["single", "cascade", "tree"],
        luts="auto",
        fan_in=6,
        prune=False,
        every_point=True,
    )
    columns = ["arch", "units", "synthesised_luts", "estimated_depth", "depth", "validation_accuracy", "test_accuracy"]
    print(results[columns].to_string(index=False, float_format="{:.1%}".format))
    print(f"\nThe plots, and where the area goes, are in {arguments.output}/report.html")


if __name__ == "__main__":
    main()
