"""Vote growth on scanned images: short trials choose how to read them, and the rest is as for a table."""

from functools import partial

from ...data.dataset import Dataset
from ...support.errors import InputError
from ...trainers.grown import Grown
from ...trainers.options import TrainOptions
from ...vote.trainer import HEADS
from .candidates import ImageCandidates, View
from .settings import VOTE_SETTINGS, ImageSettings
from .source import ImageSource, Warps

FEWEST_LUTS = 60  # the control and the line buffers take about 30


def require_suitable(data: Dataset, options: TrainOptions) -> None:
    if options.trainer != "vote":
        raise InputError("--convolve is learned by vote growth alone; leave out target switching's options")
    if options.luts is not None and options.luts < FEWEST_LUTS:
        raise InputError(f"a frame's control takes about 30 LUTs, so give a budget of at least {FEWEST_LUTS}")


def prepare(data: Dataset, options: TrainOptions) -> Dataset:
    return data


def grow(data: Dataset, options: TrainOptions) -> Grown:
    own = ImageSettings()
    sources = partial(ImageSource, ImageCandidates(data, View(1, 4), options, own), Warps(True, False), own)
    return HEADS[options.head].grow(data, options, VOTE_SETTINGS, sources)
