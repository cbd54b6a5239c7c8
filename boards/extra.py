"""The packages that only boards need."""

from importlib.util import find_spec

from ..construct.support.errors import InputError, extra_advice


def require_extra(*modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(f"{module} is not installed; {extra_advice('boards')}")
