"""Weighted sums and thresholds, as trees of counters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from math import gcd

from .compressors import Tree, trees
from .netlist import Addition, Netlist, Sum, Term, truth_table

_XOR = truth_table(2, lambda a, b: a ^ b)
_CARRY = truth_table(3, lambda differ, same, third: third if differ else same)


def positive(terms: Iterable[Term], constant: int) -> tuple[list[Term], int]:
    """The same sum with each signal once, no constant among the terms, and every weight above zero."""
    weights: dict[int, int] = defaultdict(int)
    for literal, weight in terms:
        if literal & 1:
            constant, weight = constant + weight, -weight
        weights[literal & ~1] += weight
    weights.pop(0, None)
    constant += sum(weight for weight in weights.values() if weight < 0)
    return [(literal | (weight < 0), abs(weight)) for literal, weight in weights.items() if weight], constant


@cache
def _sum_tables(weights: tuple[int, ...], constant: int) -> tuple[int, ...]:
    return tuple(
        truth_table(len(weights), lambda *v, j=j: constant + sum(map(int.__mul__, v, weights)) >> j & 1)
        for j in range((sum(weights) + constant).bit_length())
    )


@cache
def _threshold_table(weights: tuple[int, ...], threshold: int) -> int:
    return truth_table(len(weights), lambda *v: sum(map(int.__mul__, v, weights)) >= threshold)


def _counter(net: Netlist, literals: list[int], weights: tuple[int, ...], constant: int) -> tuple[int, ...]:
    """The bits of a small sum.

    In LUT4s, a full adder is built on the XOR of its latest input and its earliest. The mapper can then fold one
    adder's sum into the next, so that three adders take five LUTs.
    """
    if net.lut_size == 4 and weights == (1, 1, 1) and not constant:
        early, middle, late = literals
        differ = net.gate([late, early], _XOR)
        return net.gate([differ, middle], _XOR), net.gate([differ, early, middle], _CARRY)
    return tuple([net.gate(literals, table) for table in _sum_tables(weights, constant)])


class Adder:
    """``constant + terms``, where no weight and not the constant is negative, and the `trees` that could add it up.

    With `top_only`, only the sum's top bit will be read.
    """

    def __init__(self, net: Netlist, terms: Sequence[Term], constant: int, top_only: bool = False) -> None:
        self.net, self.terms, self.constant = net, tuple(terms), constant
        width = (constant + sum(weight for _, weight in terms)).bit_length()
        self._columns: list[list[int]] = [[] for _ in range(width)]
        for literal, weight in sorted(terms, key=lambda term: net.level(term[0])):
            for place in range(weight.bit_length()):
                if weight >> place & 1:
                    self._columns[place].append(literal)
        arrivals = tuple(tuple(map(net.level, column)) for column in self._columns)
        self.trees = trees(arrivals, constant, net.lut_size, top_only)

    def within(self, depth: int) -> Tree:
        """The smallest tree whose last bit arrives by a level, or else the shallowest."""
        return next((tree for tree in self.trees if tree.depth <= depth), self.trees[-1])

    def build(self, tree: Tree) -> Sum:
        literals, steps = [0, 1, *(literal for column in self._columns for literal in column)], []
        for column, inputs, constant in tree.counters:
            taken, weights = [literals[bit] for bit, _ in inputs], tuple([weight for _, weight in inputs])
            outputs = _counter(self.net, taken, weights, constant)
            steps.append(Addition(column, tuple(zip(taken, weights, strict=True)), constant, outputs))
            literals += outputs
        return Sum(self.terms, self.constant, tuple(steps), tuple(literals[bit] for bit in tree.bits))


def add_up(net: Netlist, terms: Sequence[Term], constant: int = 0) -> Sum:
    """The binary value of a sum that `Adder` can take, in the fewest LUTs."""
    adder = Adder(net, terms, constant)
    return adder.build(adder.trees[0])


@cache
def _split_tables(size: int, threshold: int) -> tuple[tuple[int, ...], int]:
    """The tables of the LUTs on the first four of `size` bits, and of the one on those LUTs and the other bits."""
    least = max(threshold - (size - 4) - 1, 0)  # the last of the counts from which the threshold is out of reach
    span = min(threshold, 4) - least
    codes = [
        truth_table(4, lambda *v, j=j: min(max(sum(v) - least, 0), span) >> j & 1) for j in range(span.bit_length())
    ]
    return tuple(codes), truth_table(
        len(codes) + size - 4,
        lambda *v: least + sum(bit << j for j, bit in enumerate(v[: len(codes)])) + sum(v[len(codes) :]) >= threshold,
    )


def split_threshold(net: Netlist, literals: Sequence[int], threshold: int) -> int:
    """Whether `threshold` of five or six literals hold, in three LUT4s at most, where a sum would take four or five.

    Beside the last two literals, only four counts of the first four can matter, and two bits tell those apart.
    """
    codes, last = _split_tables(len(literals), threshold)
    return net.gate([*(net.gate(literals[:4], table) for table in codes), *literals[4:]], last)


def threshold_adder(net: Netlist, terms: Iterable[Term], threshold: int, split: bool = False) -> Adder | int:
    """A sum whose top bit is whether `terms` reach `threshold`, or that literal itself if a gate or a `split` will do.

    The sum is ``terms + 2**k - threshold``, for the least k at which it has just k + 1 bits.
    """
    terms, constant = positive(terms, 0)
    scale = gcd(*(weight for _, weight in terms)) or 1
    terms, threshold = [(literal, weight // scale) for literal, weight in terms], -((constant - threshold) // scale)
    total = sum(weight for _, weight in terms)
    if not 0 < threshold <= total:
        return int(threshold <= 0)
    if len(terms) <= net.lut_size:
        table = _threshold_table(tuple(weight for _, weight in terms), threshold)
        return net.gate([literal for literal, _ in terms], table)
    if split and total == len(terms) <= 6:
        return split_threshold(net, sorted((literal for literal, _ in terms), key=net.level), threshold)
    top = (max(threshold, total - threshold + 1) - 1).bit_length()
    return Adder(net, terms, (1 << top) - threshold, top_only=True)
