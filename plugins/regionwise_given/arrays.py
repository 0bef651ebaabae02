"""An attachment as an array."""

from pathlib import Path
from typing import Any

import numpy as np

import core


def attachment(photo: core.Photo, name: str) -> tuple[Any, str]:
    """The attachment, and what messages call it."""
    if name not in photo.attachments:
        raise core.DataError(
            f"{photo.name} has no '{name}' attachment. Set attachments.{name}=DIR."
        )
    source = photo.attachments[name]
    return source, str(source) if isinstance(source, Path) else f"the {name} of {photo.name}"


def is_picture(source: Any) -> bool:
    return isinstance(source, Path) and source.suffix.lower() in core.IMAGE_SUFFIXES


def is_table(source: Any) -> bool:
    return isinstance(source, Path) and source.suffix.lower() in (".csv", ".tsv")


def numbers_in(source: Any) -> np.ndarray | None:
    """An array without its axes of 1, or a grey picture's values. None for a picture in colour."""
    array = _grey_values(source) if is_picture(source) else core.load_array(source)
    if array is None:
        return None
    if array.dtype.kind not in "biuf" or array.ndim < 2 or not array.size:
        raise ValueError(f"it holds {array.dtype} of shape {array.shape}, not a map of numbers")
    while array.ndim > 2 and 1 in (len(array), array.shape[-1]):
        array = array[0] if len(array) == 1 else array[..., 0]
    if not np.isfinite(array).all():
        raise ValueError("it holds NaN or infinite values")
    array = array.squeeze() if array.ndim > 3 else array
    return array.astype(np.uint8) if array.dtype == bool else array


def _grey_values(path: Path) -> np.ndarray | None:
    with core.open_image(path) as image:
        if image.mode not in ("1", "L", "LA", "RGB", "RGBA", "F") and image.mode[0] != "I":
            return None
        turn = core.orientation(image) if image.format != "TIFF" else 1
        values = np.atleast_3d(np.asarray(image))
    if values.shape[2] > 2 and (values[..., 1:3] != values[..., :1]).any():
        return None
    return core.turn_upright(values[..., 0], turn)
