"""Options that are declared once, as the fields of a dataclass.

A field's `option` says what it may be and what it means. Its check, its flag on the command line and its parameter in
an estimator or a sweep are all made from that. ``popgate --help`` reads this module, so it imports nothing heavy.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec

from ..support.errors import InputError


def number_or_word(text: str) -> int | float | str:
    for number in int, float:
        with suppress(ValueError):
            return number(text)
    return text


def share(text: str) -> int | float | str:
    """A percentage, such as ``5%``, or a share as it is."""
    number = number_or_word(text.removesuffix("%"))
    return number / 100 if text.endswith("%") and not isinstance(number, str) else number


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


@dataclass(frozen=True)
class Values:
    """What an option may be: as a type for msgspec to check, in `words` for an error, and as a `metavar` for help.

    `read` gives the value of a word on the command line. It leaves a bad word for `checked` to refuse.
    """

    type: Any
    words: str
    metavar: str = ""
    read: Callable[[str], Any] = number_or_word

    def checked(self, name: str, value: Any) -> Any:
        try:
            return msgspec.convert(_plain(value), self.type)
        except msgspec.ValidationError:
            raise InputError(f"{name} must be {self.words}, not {value!r}") from None

    def or_word(self, word: str) -> Values:
        either = self.type | Literal[word]
        return replace(self, type=either, words=f"{self.words}, or {word}", metavar=f"{self.metavar}|{word}")


class Several(NamedTuple):
    """A tuple of values, which may be given as one value or as any iterable."""

    each: Values

    def checked(self, name: str, value: Any) -> tuple[Any, ...]:
        value = _plain(value)
        items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        if not items:
            raise InputError(f"{name} needs at least one value")
        return tuple(self.each.checked(name, item) for item in items)


def one_of(choices: Any) -> Values:
    """Those of a `Literal`."""
    words = [str(choice) for choice in get_args(choices)]
    return Values(choices, f"one of {', '.join(words)}", "|".join(words))


FLAG = Values(bool, "True or False")
COUNT = Values(Annotated[int, msgspec.Meta(ge=1)], "a whole number of at least 1", "N")
WHOLE = Values(Annotated[int, msgspec.Meta(ge=0)], "a whole number of at least 0", "N")


class Option(NamedTuple):
    default: Any
    values: Values | Several
    help: str


def option(default: Any, values: Values | Several, help: str) -> Any:
    """A dataclass's field that users may set. If its default is None, so may its value be."""
    return field(default=default, metadata={"option": Option(default, values, help)})


def declared(options: Any) -> dict[str, Option]:
    """The options of a dataclass, by name. Its other fields are internal."""
    return {each.name: each.metadata["option"] for each in fields(options) if "option" in each.metadata}


def check(options: Any) -> None:
    """Refuse any value that its option does not allow, and store the others as plain Python values."""
    for name, (default, values, _) in declared(options).items():
        value = getattr(options, name)
        if value is not None or default is not None:
            object.__setattr__(options, name, values.checked(name, value))
