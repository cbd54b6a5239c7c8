"""The packages that only boards need."""

from importlib.util import find_spec

from popgate.construct.errors import InputError


def require_extra(*modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f'{module} is not installed; in the folder of popgate\'s source, run pip install ".[boards]"'
            )
