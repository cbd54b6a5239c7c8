"""What commands print of the front that scans an image."""

from typing import cast

from ....construct.model import Frame, Model
from ....construct.support.wording import plural
from ..layout import line
from .row import RowText


class ImageText(RowText):
    def examples(self, length: int) -> str:
        return f" frames of {length:,} pixels"

    def size_lines(self, model: Model, columns: str) -> list[str]:
        frame = cast(Frame, model.front)
        read = "every pixel read" if frame.stride == 1 else "read as {}x{}".format(*frame.grid)
        sliding = f"{plural(len(frame.units), 'sliding unit')} on {plural(len(frame.bits), 'test')} of {columns}"
        return [line("Frame", "{}x{}, ".format(*frame.shape) + f"{read}; {sliding}")]

    def features(self, columns: str) -> str:
        return "their counts"
