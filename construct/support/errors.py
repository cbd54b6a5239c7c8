"""The two ways in which popgate says no."""


class InputError(ValueError):
    """Bad input or a missing tool. The message is one line that names the cause; commands exit 2."""


class CheckFailed(RuntimeError):
    """A check ran and failed: a mismatch, a design that does not fit, missed timing. Commands exit 1."""


def extra_advice(extra: str) -> str:
    """By path: the package is installed from its source, and a registry's `popgate` could be anyone's."""
    return f'in the folder of popgate\'s source, run pip install ".[{extra}]"'
