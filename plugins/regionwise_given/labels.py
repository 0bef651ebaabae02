"""Another model's hard labels, and telling them from a two-class model's map of scores."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

import core
from regionwise_given.arrays import is_picture

_MARKS = {1, 255, 65535}  # of the second class in a two-class mask
_WHITE = (255, 255, 255)


def read_labels(
    source: Any, classes: Sequence[core.Class], ids: dict[int, int]
) -> tuple[np.ndarray, list[int]]:
    """Return a mask as class positions, and its unknown values, which follow the classes in it.

    `ids` gives each id's position, and -1 for no answer.
    """
    source = source if is_picture(source) else core.load_array(source)
    runs, unknown = core.read_labels(source, ids, classes)
    if unknown := unknown[: core.MAX_CLASSES]:
        ids = ids | {value: len(classes) + at for at, value in enumerate(unknown)}
        others = [core.Class(value, "", core.unpack_colour(value)) for value in unknown]
        runs, _ = core.read_labels(source, ids, [*classes, *others])
    return runs.decode(), unknown


def full_scale(values: set[float], labels: Collection[int], forced: bool) -> int:
    """What a two-class set's one-channel maps are divided by to give scores. 0 for hard labels."""
    negative = {value for value in values if value < 0}
    unknown = values - negative - {0, *_MARKS, *labels}
    if len(negative) > 1 or (negative and unknown) or any(value % 1 for value in values):
        return 1
    top = max(values, default=0)
    scale = 255 if top <= 255 else 65535
    # A map that never passes a half could as well be ids or percentages.
    if max(unknown, default=0) > scale / 2 or (forced and top > 1):
        return scale
    return int(forced)


def marks(values: set[float], classes: Sequence[core.Class]) -> dict[int, int]:
    """Which of two classes each value is, for masks that are 0 and 1, or black and white."""
    marked = values - {0}
    if len(marked) != 1 or not marked <= _MARKS or (marked == {1} and classes[0].id):
        return {}
    first = int(classes[0].colour == _WHITE and marked != {1} and not any(classes[1].colour))
    return {0: first, int(marked.pop()): 1 - first}
