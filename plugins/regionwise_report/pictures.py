"""Images inside the page, and the two charts that must stay small with many classes."""

import base64

import numpy as np
from PIL import Image

import core

_INK = np.array([23, 78, 166])
# Row and column of each direction in a 3 x 3 block whose centre is the other class.
_COMPASS = dict(
    zip(core.DIRECTIONS, [(0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0), (0, 0)])
)


def data_url(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def photo_url(image: Image.Image) -> str:
    return data_url(core.encoded(image, "JPEG", quality=80), "jpeg")


def heat_url(values: np.ndarray) -> str:
    """One pixel for each value in 0..1, which the page enlarges."""
    shades = 255 + np.sqrt(np.nan_to_num(values))[..., None] * (_INK - 255)
    return data_url(core.encoded(Image.fromarray(shades.astype(np.uint8)), "PNG"), "png")


def direction_blocks(statistics: core.ContextStatistics, shown: np.ndarray) -> np.ndarray | None:
    """A 3 x 3 compass for each pair of the shown classes, or None if the relations are others."""
    if set(statistics.names) != set(_COMPASS):
        return None
    pairs = np.ix_(shown, shown)
    mean = statistics.mean[pairs] * (statistics.pair_counts[pairs] > 0)[..., None]
    blocks = np.zeros((len(shown), 3, len(shown), 3))
    for index, name in enumerate(statistics.names):
        row, column = _COMPASS[name]
        blocks[:, row, :, column] = mean[..., index] ** 2
    return blocks.reshape(3 * len(shown), -1)
