"""The drawings of a frame's sliding units."""

import base64
from io import BytesIO

import numpy as np
from PIL import Image

from popgate.construct import Bit, Field, Frame, Region, Tap, Unit
from popgate.explore.kinds.patches import firing_maps, patches, picture


def drawn(address):
    return np.asarray(Image.open(BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGBA"))


def test_a_unit_is_drawn_where_it_reads_and_fires():
    """It fires on a bright pixel that has a dark one a line up and two to the left."""
    taps, units = (Tap(0, 0), Tap(0, 7)), (Unit((0, 1), (1, -1), 2),)
    gray, bright = Field("gray", "integer", 8), Bit(0, ">=", 128)
    frame = Frame(20, (gray,), (), (bright,), taps, units, regions=(Region(1, 2, 3, 5),), width=5)
    image = np.full((4, 5), 9)
    image[[0, 1, 2], [1, 3, 4]] = 200
    assert patches(frame) == (2, 3, [{(1, 2): [1], (0, 0): [2]}])
    assert (drawn(picture(frame, image.ravel()))[..., 0] == image).all()
    assert (drawn(firing_maps(frame, image.ravel())[0])[..., 3] > 0).tolist() == [[0, 0, 0], [0, 0, 1]]
