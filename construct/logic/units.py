"""The threshold units: XNOR, popcount and compare. Weights are constant, so each XNOR is only an inversion."""

from collections.abc import Sequence
from math import gcd
from typing import NamedTuple

from ..model import Unit
from .counting import add_up, positive, threshold_adder
from .netlist import Netlist, Operand, Part, Sum, Term


class Threshold(NamedTuple):
    """A literal that is 1 when a sum reaches its threshold, with the record that a proof checks.

    Each of `shared` is a count that stands for its terms, with the weight that they have here. `total` adds up those
    counts and the other terms, and its top bit is the literal; it is None where one gate is enough.
    """

    literal: int
    total: Sum | None = None
    shared: tuple[tuple[int, Sum], ...] = ()


def plan_units(
    net: Netlist, units: Sequence[Unit], inputs: Sequence[int | Operand], part: Part = "units"
) -> list[Threshold]:
    """Each unit in turn. After the encoder's `inputs`, a unit may read the units before it."""
    operands = [Operand.sign(source) if isinstance(source, int) else source for source in inputs]
    planned, groups = [], {}
    if any(len(unit.inputs) > 2 * net.lut_size for unit in units):
        from .sharing import shared_groups  # needs NumPy, which `info` can usually do without

        groups = shared_groups(units, [len(operand.terms) for operand in operands] + [1] * len(units), net.lut_size)
    counts: dict[tuple[Term, ...], Sum] = {}
    net.part = part
    for index, unit in enumerate(units):
        weights = {source: int(weight) for source, weight in sorted(zip(unit.inputs, unit.weights, strict=True))}
        threshold = int(unit.threshold) - sum(weight * operands[source].constant for source, weight in weights.items())
        terms: list[Term] = []
        shared = []
        net.unit = None
        for group in groups.get(index, ()):
            signed = [(bit, weights[source] * size) for source in group for bit, size in operands[source].terms]
            scale = gcd(*(size for _, size in signed)) * weights[group[0]]
            members, constant = positive([(bit, size // scale) for bit, size in signed], 0)
            if (key := tuple(members)) not in counts:
                counts[key] = add_up(net, members)
            terms += [(bit, scale << place) for place, bit in enumerate(counts[key].bits)]
            threshold -= scale * constant
            shared.append((scale, counts[key]))
            for source in group:
                del weights[source]
        terms += [(bit, weight * size) for source, weight in weights.items() for bit, size in operands[source].terms]
        net.unit = index
        adder = threshold_adder(net, terms, threshold, split=True)
        if isinstance(adder, int):
            planned.append(Threshold(adder, None, tuple(shared)))
        else:
            total = adder.build(adder.trees[0])
            planned.append(Threshold(total.bits[-1], total, tuple(shared)))
        operands.append(Operand.sign(planned[-1].literal))
    net.unit = None
    return planned
