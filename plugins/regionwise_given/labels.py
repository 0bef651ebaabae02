"""Another model's hard labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import core
from regionwise_given.arrays import fitted_to, load_array

_GREY = 0x010101


def read_labels(
    photo: core.Photo, source: Any, name: str, classes: Sequence[core.Class], ids: dict[int, int]
) -> core.Runs:
    """A mask as class positions. `ids` gives the position of each id, and -1 for no answer."""
    positions = ids
    if isinstance(source, Path) and source.suffix.lower() in core.IMAGE_SUFFIXES:
        mask = core.read_mask(source)
        by_colour = {0: -1} | {int(core.pack_colour(it.colour)): k for k, it in enumerate(classes)}
        runs = mask.runs
        colours = _colours(mask)
        known = np.isin(colours, list(by_colour)).all() and colours.any()
        as_ids = np.isin(runs.values, list(ids)).all() and mask.kind != "palette"
        if mask.kind == "colour" or (known and not as_ids):
            runs, positions = runs.with_values(colours), by_colour
        values = runs.decode()
    else:
        array = load_array(source)
        values = array.reshape(array.shape[-2:]).astype(np.int64)
    runs = core.Runs.encode(fitted_to(values, photo, name))
    found, inverse = np.unique(runs.values, return_inverse=True)
    if unknown := [it for it in found.tolist() if it >= 0 and it not in positions]:
        raise core.DataError(
            f"{name}: its value {unknown[0]} is no class's id or colour. "
            f"If it means no answer, set features.void=[{unknown[0]}]."
        )
    return runs.with_values(np.array([positions.get(it, -1) for it in found.tolist()])[inverse])


def _colours(mask: core.Mask) -> np.ndarray:
    values = mask.runs.values
    if mask.palette is not None:
        return mask.palette[values]
    return values if mask.kind == "colour" else values * _GREY
