"""A truth table as a Verilog expression."""

from functools import cache


@cache
def expression(table: int, size: int) -> str:
    """A format string over ``{0}``, ``{1}``, ..., which stand for a gate's inputs."""
    full = (1 << (1 << size)) - 1
    if table in (0, full):
        return "1'b1" if table else "1'b0"
    half = 1 << size - 1
    ones = (1 << half) - 1
    low, high, top = table & ones, table >> half, f"{{{size - 1}}}"
    if low == high:
        return expression(low, size - 1)
    if (low, high) in ((0, ones), (ones, 0)):
        return top if high else f"~{top}"
    off, on = expression(low, size - 1), expression(high, size - 1)
    if low == 0:
        return f"({top} & {on})"
    if high == 0:
        return f"(~{top} & {off})"
    if low == ones:
        return f"(~{top} | {on})"
    if high == ones:
        return f"({top} | {off})"
    return f"({top} ^ {off})" if low ^ high == ones else f"({top} ? {on} : {off})"
