"""Where a photo lies in a square map: stretched over it, or padded to fill it."""

import functools
import logging

import numpy as np

import core

WAYS = {
    "stretched": "stretched",
    "padded": "padded at the bottom and right",
    "centred": "padded on both sides",
}
_MARGINS = {"padded": 0.0, "centred": 0.5}  # the share of the padding that comes before the photo
SETTING = "features.square=padded or features.square=centred"


def is_misfit(shape: tuple[int, ...], full: tuple[int, int]) -> bool:
    """Whether this is a square map for a photo that is not square."""
    return shape[0] == shape[1] and not core.same_aspect(shape, full)


def window(shape: tuple[int, ...], full: tuple[int, int], way: str) -> np.ndarray:
    """(2, 2) the photo's start and extent, in the map's rows and then in its columns."""
    if shape[0] != shape[1] or way not in _MARGINS:
        return np.array([[0.0, side] for side in shape])
    extents = np.array(full) * shape[0] / max(full)
    return np.stack([_MARGINS[way] * (shape[0] - extents), extents], axis=1)


def nearest(labels: np.ndarray, place: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A window of a map at this shape, by nearest neighbour."""
    for axis, ((start, extent), count) in enumerate(zip(place, shape)):
        cells = start + (2 * np.arange(count) + 1) * extent / (2 * count)
        labels = labels.take(cells.astype(int), axis)
    return labels


def bilinear(channel: np.ndarray, place: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """A window of a map at this shape. Cells that hold only padding have no say."""
    import cv2

    starts, extents = place.T
    if (extents == channel.shape).all():
        return cv2.resize(channel, shape[::-1], interpolation=cv2.INTER_LINEAR)
    (top, left), (bottom, right) = starts.astype(int), np.ceil(starts + extents).astype(int)
    steps = extents / shape
    down, across = starts % 1 + steps / 2 - 0.5
    return cv2.warpAffine(
        channel[top:bottom, left:right],
        np.array([[steps[1], 0, across], [0, steps[0], down]]),
        shape[::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )


@functools.cache  # once, however many photos there are
def say_stretched() -> None:
    logging.getLogger(__name__).warning(
        "notice: square scores for photos of another aspect are taken as stretched, since no "
        "training photo showed how they were made. If they were padded, train with %s.",
        SETTING,
    )
