"""What a model remembers of how its training table was read, so that later tables are read in the same way."""

from .parts import Frozen
from .values import require, store, wholes


class Reading(Frozen, frozen=True):
    """The options of reading that describe the data, and not just one file.

    Attributes:
        group: The column that names each row's recording, subject or device.
        missing: The user's own spellings of a missing value, such as ``-999``.
        shape: The height, width and channels of an example, if it is an image.
        resizes: Whether image files of another size are scaled to that shape, and not refused.
    """

    group: str | None = None
    missing: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()
    resizes: bool = False

    def __post_init__(self) -> None:
        store(self, group=None if self.group is None else str(self.group), missing=tuple(map(str, self.missing)))
        store(self, shape=wholes(self.shape, "an image's side"), resizes=bool(self.resizes))
        known = len(self.shape) == 3 and min(self.shape) > 0
        require(known or not (self.shape or self.resizes), "an image's shape is its height, width and channels")
