"""What each kind of front asks of the hardware around the voting logic."""

from ...construct.model import FrontKind
from .row import RowHardware
from .scan import FrameHardware, ScanHardware

FRONTS: dict[FrontKind, type[RowHardware]] = {"row": RowHardware, "scan": ScanHardware, "image": FrameHardware}
