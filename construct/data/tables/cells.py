"""What the cells of a column say: numbers, words, or nothing."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...support.arrays import Indices
from ...support.errors import InputError
from .table import Column

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null"})
MISSING_NUMBER = MISSING | {"none", "-nan", "-", "."}
NUMBER = r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)"
_DIGITS = r"(\d{1,3}([.,' \xa0\u202f]\d{3})+|\d+)([.,]\d*)?|[.,]\d+"  # with any thousands and decimal marks
_ADDRESS = r"([12]?\d?\d\.){3}[12]?\d?\d$"  # such as 192.168.100.200
_NUMBER_LIKE = re.compile(rf"(?i)(?!{_ADDRESS})[-+−]?(({_DIGITS})(e[-+]?\d+)?|inf|infinity)|true|false|0x[\da-f]+")
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/., ]+\d\d(\d\d)?|[a-z]{3,9} \d\d?,? \d{4}"
TIME = re.compile(rf"(?i)([a-z]{{3}},? )?({_DATE}|\d{{4}}-\d\d|\d\d?:\d\d)([ t,:.+-][\d:.,+\- ]*)?(z|[ap]m|utc|gmt)?")
_ELAPSED = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d*)?)")
_EXACT_IN_FLOAT = 2**53


class Numbers(NamedTuple):
    """Integers with no gaps, or floats in which NaN is a missing value."""

    values: NDArray[Any]
    exact: dict[int, int]
    """By row, the whole numbers that a float would have rounded."""


class Vocabulary(NamedTuple):
    """The distinct cells of a column, without stray spaces; each row's index among them; and the rows of each."""

    words: list[str]
    codes: NDArray[np.int32]
    counts: Indices


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number in any convention."""
    return _NUMBER_LIKE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBER and not looks_numeric(cell)


def is_missing(word: str, column: Column) -> bool:
    return word.lower() in MISSING or word in column.missing


def as_text(column: Column) -> Any:
    cells = pa.array(column.cells, from_pandas=True) if isinstance(column.cells, np.ndarray) else column.cells
    try:
        text = pc.cast(cells, pa.large_string())
    except pa.ArrowException:
        raise InputError(
            f"column {column.name!r} holds {cells.type}, neither numbers nor text; leave it out with --ignore"
        ) from None
    if pa.types.is_boolean(cells.type):
        text = pc.utf8_capitalize(text)
    text = pc.utf8_trim_whitespace(text.fill_null("") if text.null_count else text)
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def words(column: Column) -> Vocabulary:
    encoded = as_text(column).dictionary_encode()
    places: dict[str, int] = {}
    merged = [places.setdefault(unicodedata.normalize("NFC", w), len(places)) for w in encoded.dictionary.to_pylist()]
    codes = np.array(merged, np.int32)[encoded.indices.to_numpy()]
    return Vocabulary(list(places), codes, np.bincount(codes))


def _with_exact(values: NDArray[Any], source: Any) -> Numbers:
    """`source` holds the same cells before any became a float."""
    rows = np.flatnonzero(np.abs(values) >= _EXACT_IN_FLOAT) if values.dtype == np.float64 else ()
    found = {int(row): re.fullmatch(r"([-+]?\d{1,300})(\.0*)?", str(source[row])) for row in rows}
    return Numbers(values, {row: int(match[1]) for row, match in found.items() if match})


def _plain(text: Any) -> Numbers | None:
    """Numbers from text that Arrow reads as it stands. A failing cast is slow, so the first cells are tried first."""
    for kind in pa.int64(), pa.float64():
        with suppress(pa.ArrowInvalid):
            pc.cast(text[:64], kind)
            cells = pc.cast(text, kind)
            return _with_exact(np.asarray(cells), cells if kind == pa.int64() else text)
    return None


def _respelled(text: Any, marks: str) -> Any:
    """Text with ASCII digits and signs, none of the thousands `marks`, and 1 and 0 for true and false."""
    text = pc.replace_substring(pc.utf8_lower(pc.utf8_normalize(text, "NFKC")), "−", "-")
    grouped = pc.match_substring_regex(text, rf"^[-+]?[1-9]\d{{0,2}}({marks}\d{{3}})+(\.\d*)?$")
    text = pc.if_else(grouped, pc.replace_substring_regex(text, marks, ""), text)
    return pc.replace_substring_regex(pc.replace_substring_regex(text, "^true$", "1"), "^false$", "0")


def _spelled_out(cell: str, times: bool, minutes_first: bool) -> str:
    """A hexadecimal number in decimal; an ISO date in seconds since 1970 UTC, and a time of day since midnight."""
    with suppress(ValueError):
        if cell.startswith("0x"):
            return str(int(cell, 16))
        if times and (match := _ELAPSED.fullmatch(cell)):
            seconds = 60 * int(match[2]) + float(match[3]) + 3600 * int(match[1] or 0)
            return repr(seconds if match[1] or minutes_first else 60 * seconds)
        if times and re.search(r"\d[-:]\d\d", cell):
            moment = datetime.fromisoformat(("1970-01-01T" if cell[2] == ":" else "") + cell.upper())
            return repr(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return cell


def _any_matches(text: Any, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _from_text(column: Column, times: bool) -> Numbers:
    given = as_text(column)
    marked = pc.is_in(given, pa.array(column.missing, given.type))
    blank = pc.is_in(pc.ascii_lower(given), pa.array(sorted(MISSING_NUMBER), given.type))
    text = pc.if_else(pc.or_(blank, marked), None, given)
    if column.decimal == ",":  # 1.234,5 becomes 1'234.5
        text = pc.replace_substring(pc.replace_substring(text, ".", "'"), ",", ".")
    if found := _plain(text):
        return found
    encoded = text.dictionary_encode()
    respelled = _respelled(encoded.dictionary, "[,' ]" if column.decimal == "." else "[' ]")
    if _any_matches(respelled, r"^0x|\d[-:]\d" if times else "^0x"):
        minutes_first = _any_matches(respelled, r"^\d+:\d\d\.\d")  # 12:30.5 is no time of day
        respelled = pa.array([_spelled_out(cell, times, minutes_first) for cell in respelled.to_pylist()], text.type)
    if found := _plain(respelled.take(encoded.indices)):
        return found
    row = pc.index(pc.match_substring_regex(respelled, f"^({NUMBER})$").take(encoded.indices), False).as_py()
    word, fix = given[row].as_py(), "correct it, or name it with --missing"
    if looks_numeric(word):
        fix = "correct it, or give the decimal mark with --decimal . or --decimal ,"
    elif times and TIME.fullmatch(word):
        fix = "write dates as 2024-12-31"
    row = 1 + (row if column.origin is None else column.origin[row])
    raise InputError(f"column {column.name!r} holds numbers, but data row {row} has {word[:40]!r}; {fix}")


def numbers(column: Column, times: bool = True) -> Numbers:
    """The column as numbers, which with `times` may be ISO dates. Any other word is an error that names it."""
    cells = column.cells
    if not (isinstance(cells, np.ndarray) or pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
        quick = pa.types.is_string(cells.type) and not column.missing and column.decimal != ","
        values, exact = (_plain(cells) if quick else None) or _from_text(column, times)
    elif np.asarray(cells[:0]).dtype.kind in "iu":  # integers, which a gap makes floats
        values, exact = _with_exact(np.asarray(cells), cells)
    else:
        values, exact = np.asarray(cells), {}
    marks = [float(word) for word in column.missing if re.fullmatch(NUMBER, word)]
    if marks and (marked := np.isin(values, marks)).any():  # by value, so that -999 is also -999.0
        source, values = values, np.where(marked, np.nan, values)
        exact = {row: value for row, value in (exact or _with_exact(values, source).exact).items() if not marked[row]}
    return Numbers(values.view(np.uint8) if values.dtype == np.bool_ else values, exact)
