"""An attachment as an array."""

from pathlib import Path
from typing import Any

import numpy as np

import core

_MOST_VALUES = 2_000_000_000
_USUAL_NAMES = ("scores", "logits", "probabilities", "probs", "masks", "labels")


def attachment(photo: core.Photo, name: str) -> tuple[Any, str]:
    """The attachment, and what messages call it."""
    if name not in photo.attachments:
        raise core.DataError(
            f"{photo.name} has no '{name}' attachment. Set attachments.{name}=DIR."
        )
    source = photo.attachments[name]
    return source, str(source) if isinstance(source, Path) else f"the {name} of {photo.name}"


def load_array(source: Any) -> np.ndarray:
    """From an array, a .npy file, or a .npz file with one array or one of a usual name."""
    if not isinstance(source, Path):
        return np.asarray(source)
    with core.reading(source, "as a numpy array"):
        if source.suffix.lower() == ".npy":
            return np.load(source, mmap_mode="r")
        with np.load(source) as archive:
            names = [name for name in archive if len(archive) == 1 or name in _USUAL_NAMES]
            if len(names) != 1:
                raise ValueError(
                    f"it holds the arrays {', '.join(archive)}: keep one, or call one 'scores'"
                )
            if archive.zip.infolist()[list(archive).index(names[0])].file_size > 4 * _MOST_VALUES:
                raise ValueError("it is past the limit of 8 GB unpacked")
            return archive[names[0]]
