"""Another model's masks, as positions in a class list at the photo's size."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from core.data import Class, Runs, resized
from core.errors import DataError
from core.io.masks import pack_colour, read_mask
from core.io.photos import IMAGE_SUFFIXES
from core.io.saved_arrays import load_array
from core.io.text import reading


def read_labels(
    source: Path | np.ndarray, positions: Mapping[int, int], by_colour: Sequence[Class] = ()
) -> tuple[Runs, list[int]]:
    """Return a mask's class positions, and its values that are no class's, which become -1.

    `positions` gives the position for each id. A picture in the colours of the classes `by_colour`
    or of their members is read by colour instead. Raises `DataError` for an unreadable file.
    """
    if isinstance(source, Path) and source.suffix.lower() in IMAGE_SUFFIXES:
        mask = read_mask(source)
        table = {0: -1} | {
            int(pack_colour(member.colour)): k
            for k, kind in enumerate(by_colour)
            for member in (kind, *kind.members)
        }
        colours = mask.colours(mask.runs.values)
        are_ids = np.isin(mask.runs.values, list(positions)).all() and mask.kind != "palette"
        are_colours = np.isin(colours, list(table)).all() and colours.any()
        if mask.kind == "colour" or (are_colours and not are_ids):
            return mask.runs.with_values(colours).renumbered(table)
        return mask.runs.renumbered(positions)
    with reading(source if isinstance(source, Path) else "the labels", "as an array of class ids"):
        array = load_array(source)
        while array.ndim > 2 and 1 in array.shape:
            array = array.squeeze(array.shape.index(1))
        if array.ndim != 2:
            raise ValueError(f"its shape is {array.shape}, not (H, W)")
        if (array % 1).any():
            raise ValueError("its values are not whole numbers")
        return Runs.encode(array.astype(np.int64)).renumbered(positions)


def same_aspect(shape: tuple[int, ...], full: tuple[int, int]) -> bool:
    """Return whether an (h, w) map could be the photo resized, with rounded sides."""
    (height, width), (full_height, full_width) = shape, full
    slack = max(full_height, full_width) + 0.03 * height * full_width
    return min(shape) > 0 and abs(height * full_width - width * full_height) <= slack


def fitted_to(labels: np.ndarray, shape: tuple[int, int], name: object) -> np.ndarray:
    """Return a 2-D map at a photo's shape. Raises `DataError` if it has another aspect."""
    if labels.ndim != 2 or not same_aspect(labels.shape, shape):
        raise DataError(f"{name}: its shape {labels.shape} does not fit the photo's {shape}.")
    return resized(labels, shape)
