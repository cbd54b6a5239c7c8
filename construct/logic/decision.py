"""The index of the highest score."""

from collections.abc import Sequence
from functools import cache

from popgate.construct.logic.netlist import Netlist, truth_table

Word = Sequence[int]

_SELECT = truth_table(3, lambda choice, first, second: second if choice else first)


@cache
def _greater_table(size: int, carried: bool) -> int:
    def greater(*v: int) -> bool:
        first, second = v[:size][::-1], v[size : 2 * size][::-1]
        return first > second or (first == second and carried and bool(v[-1]))

    return truth_table(2 * size + carried, greater)


def _greater(net: Netlist, first: Word, second: Word) -> int:
    size = min(net.lut_size // 2, len(first))
    result = net.gate([*first[:size], *second[:size]], _greater_table(size, False))
    step = (net.lut_size - 1) // 2
    for low in range(size, len(first), step):
        a, b = first[low : low + step], second[low : low + step]
        result = net.gate([*a, *b, result], _greater_table(len(a), True))
    return result


def argmax(net: Netlist, scores: Sequence[Word]) -> list[int]:
    """The index, lowest bit first, of the first of the highest of equally wide unsigned scores."""
    entries: list[tuple[Word, list[int]]] = [(score, []) for score in scores]
    while len(entries) > 1:
        winners = []
        for (first, first_index), (second, second_index) in zip(entries[::2], entries[1::2], strict=False):
            later = _greater(net, second, first)
            score = [net.gate([later, a, b], _SELECT) for a, b in zip(first, second, strict=True)]
            index = [net.gate([later, a, b], _SELECT) for a, b in zip(first_index, second_index, strict=True)]
            winners.append((score, [*index, later]))
        if len(entries) % 2:
            winners.append((list(entries[-1][0]), [*entries[-1][1], 0]))
        entries = list(winners)
    return entries[0][1]
