"""What a model remembers of how its training table was read, so that later tables are read in the same way."""

from .parts import Frozen
from .values import store


class Reading(Frozen, frozen=True):
    """The options of reading that describe the data, and not just one file.

    Attributes:
        group: The column that names each row's recording, subject or device.
        missing: The user's own spellings of a missing value, such as ``-999``.
    """

    group: str | None = None
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        store(self, group=None if self.group is None else str(self.group), missing=tuple(map(str, self.missing)))
