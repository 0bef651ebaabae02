"""The classes in another model's output, where there is no data set to list them."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import core
from regionwise_given.arrays import attachment, is_picture, is_table, numbers_in
from regionwise_given.reading import fits

_FEWEST_GREYS = 64  # in one picture, from which it is a map of probabilities and not a mask


def find_classes(
    photos: Sequence[core.Photo], named: Sequence[core.Class], layout: str
) -> list[core.Class]:
    """A class for each channel of the first scores, or for each value in any of the masks."""
    found: dict[int, core.Class] = {}
    errors = []
    for photo in photos:
        source, name = attachment(photo, "scores")
        try:
            with core.reading(name, "as scores"):
                if is_table(source):
                    raise ValueError("it is a table, and there are no pixels in it to refine")
                array = numbers_in(source)
                if count := _channel_count(array, photo, len(named), layout):
                    return _channels(count, named)
                found = _values(source if is_picture(source) else array, named) | found
                if len(found) > core.MAX_CLASSES:
                    raise ValueError(f"it holds over {core.MAX_CLASSES:,} different values")
        except core.DataError as error:  # it is reported again in its photo's turn
            errors.append(error)
    if not found:
        raise errors[0]
    found |= {kind.id: kind for kind in named}
    if len(found) == 1:  # a model needs two
        spare = int(0 in found)
        found[spare] = core.Class(spare, str(spare))
    return [found[number] for number in sorted(found)]


def _channel_count(array: np.ndarray | None, photo: core.Photo, named: int, layout: str) -> int:
    """0 for a mask."""
    if array is None:
        return 0
    if array.ndim == 2:
        if array.dtype.kind == "f":
            return 2 * bool((array != np.rint(array)).any())
        return 2 * (named in (0, 2) and _is_shaded(array))
    if array.ndim != 3:
        raise ValueError(f"its shape {array.shape} is not one photo's scores")
    readings = {"chw": (len(array), array.shape[1:]), "hwc": (array.shape[2], array.shape[:2])}
    if layout in readings:
        return readings[layout][0]

    def doubt(reading: tuple[int, tuple[int, ...]]) -> tuple[bool, bool, int]:
        return reading[0] != named, not fits(reading[1], photo), reading[0]

    return min(readings.values(), key=doubt)[0]


def _is_shaded(array: np.ndarray) -> bool:
    """A map of probabilities changes at every pixel of a boundary, and a mask only once."""
    if array.max() <= 127:
        return False
    runs = core.Runs.encode(array)
    return len(np.unique(runs.values)) > _FEWEST_GREYS and bool(np.median(runs.lengths) <= 2)


def _channels(count: int, named: Sequence[core.Class]) -> list[core.Class]:
    if count > core.MAX_CLASSES:
        raise ValueError(f"its {count:,} channels are past the limit of {core.MAX_CLASSES:,}")
    if named and len(named) != count:
        raise ValueError(f"it has {count} channels, but `classes` names {len(named)}")
    ordered = sorted(named, key=lambda kind: kind.id)
    renumbered = [attrs.evolve(kind, id=number) for number, kind in enumerate(ordered)]
    return renumbered or [core.Class(number, str(number)) for number in range(count)]


def _values(source: Any, named: Sequence[core.Class]) -> dict[int, core.Class]:
    if isinstance(source, np.ndarray):
        values = np.unique(core.Runs.encode(source).values).astype(int)
    elif (mask := core.read_mask(source)).kind == "colour":
        if unknown := core.read_labels(source, {}, named)[1]:
            colour = core.unpack_colour(unknown[0])
            raise ValueError(
                f"it has the colour {colour}. List each class's colour in classes=FILE"
            )
        return {kind.id: kind for kind in named}
    else:
        values = np.unique(mask.runs.values)
    if not 0 <= values[0] <= values[-1] < 65536:
        raise ValueError("a mask's values must lie between 0 and 65,535")
    return {value: core.Class(value, str(value)) for value in values.tolist()}
