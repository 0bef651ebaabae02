"""Another model's hard labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import core
from regionwise_given.arrays import load_array


def read_labels(
    photo: core.Photo, source: Any, name: str, classes: Sequence[core.Class], ids: dict[int, int]
) -> core.Runs:
    """Return a mask as class positions. `ids` gives each id's position, and -1 for no answer."""
    is_picture = isinstance(source, Path) and source.suffix.lower() in core.IMAGE_SUFFIXES
    runs, unknown = core.read_labels(source if is_picture else load_array(source), ids, classes)
    if unknown:
        raise core.DataError(
            f"{name}: its value {unknown[0]} is no class's id or colour. "
            f"If it means no answer, set features.void=[{unknown[0]}]."
        )
    return core.Runs.encode(core.fitted_to(runs.decode(), photo.shape, name))
