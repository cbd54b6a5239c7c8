"""The front that scans an image, in baselines, in sweeps and on its model's page."""

from typing import Any, cast

import numpy as np

from ...construct.model import Frame, Model
from ...construct.model.rules import sliding_conditions
from ...construct.support.arrays import Indices, Ports
from .patches import firing_maps, patches, picture
from .row import Words
from .scan import ScanFront

_BASELINE_VALUES = 4096  # of an image; a larger one is thinned, since a baseline keeps only the best few hundred


class ImageFront(ScanFront):
    nouns = Frame.nouns
    template = "explain_image.html"
    words = Words(
        example_of="frames of {length:,} pixels of ",
        latency=" Clocks are counted from a frame's last pixel.",
        baseline=" on pixels",
        baselines_read=" They hold the whole frame, and read the pixels that best tell the classes apart.",
        feature_value="count",
        typical="Every pixel is 0.",
    )

    def baseline_table(self, ports: Ports, length: int) -> Ports:
        step = -(-ports.shape[1] // _BASELINE_VALUES) | 1  # odd, so as not to keep to a few places in each line
        return ports.reshape(len(ports), length, -1)[:, ::step].reshape(len(ports), -1)

    def regrouped(self, model: Model) -> Model:
        return model

    def interest(self, model: Model, features: Ports) -> Indices:
        return np.zeros(len(features), np.intp)

    def page_context(self, model: Model, example: Ports | None) -> dict[str, Any]:
        frame = cast(Frame, model.front)
        return {
            "sliding_rules": [(unit, sliding_conditions(frame, unit)) for unit in frame.units],
            "patches": patches(frame),
            "picture": None if example is None else picture(frame, example),
            "firings": None if example is None else firing_maps(frame, example),
        }
