"""A mask file's values exactly as stored. What they mean is decided for a whole data set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import attrs
import numpy as np
from PIL import Image

from core.data import Runs
from core.errors import DataError
from core.io.photos import open_image, orientation, turn_upright
from core.runtime import cached


@attrs.frozen(eq=False)
class Mask:
    """Values are ids, or for the kind `colour` packed RGB. Transparent pixels are -1."""

    kind: Literal["binary", "index", "palette", "grey", "colour"]  # grey is an id stored as RGB
    runs: Runs
    palette: np.ndarray | None = None  # (256,) packed colours
    turned: bool = False  # it had an EXIF orientation of its own, which has been applied

    def colours(self, values: np.ndarray) -> np.ndarray:
        """The packed colour that each of these values shows in this mask."""
        if self.palette is not None:
            return self.palette[values]
        scale = {"colour": 1, "binary": 0xFFFFFF}.get(self.kind, 0x010101)
        return np.where(values < 0, -1, values.astype(np.int64) * scale)


def pack_colour(rgb: np.ndarray | Sequence[int]) -> np.ndarray:
    """Return (..., 3) RGB values as (...) integers, 0xRRGGBB."""
    rgb = np.asarray(rgb)
    return rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]


def unpack_colour(packed: int) -> tuple[int, int, int]:
    return int(packed) >> 16, int(packed) >> 8 & 255, int(packed) & 255


@cached
def read_mask(path: Path) -> Mask:
    """Return a mask file's values as stored. Raises `DataError` if it is unreadable or lossy."""
    with open_image(path) as image:
        if image.format in ("JPEG", "MPO"):
            raise DataError(
                f"{path}: a JPEG cannot hold a mask, since its lossy compression invents colours. "
                "Export the masks as PNG."
            )
        turn = orientation(image) if image.format != "TIFF" else 1
        palette = None
        if image.mode == "P":
            colours = np.array(image.getpalette() or [], np.int32).reshape(-1, 3)
            palette = pack_colour(np.pad(colours, ((0, 256 - len(colours)), (0, 0))))
        kind, values = _values(image, path)
    runs = Runs.encode(np.ascontiguousarray(turn_upright(values, turn)))
    values = runs.values.astype(np.int32)
    if kind == "colour" and ((values < 0) | (values == (values & 255) * 0x010101)).all():
        kind, values = "grey", np.where(values < 0, -1, values & 255).astype(np.int32)
    return Mask(kind, runs.with_values(values), palette, turn > 1)  # type: ignore[arg-type]


def _values(image: Image.Image, path: Path) -> tuple[str, np.ndarray]:
    if image.mode in ("1", "P"):
        return "binary" if image.mode == "1" else "palette", np.asarray(image).astype(np.uint8)
    if len(image.getbands()) == 1:
        values = np.asarray(image)
        if image.mode == "F" and not (values == np.rint(values)).all():
            raise DataError(f"{path}: its values are not whole numbers, so they are no class ids.")
        return "index", values
    if any(";16" in str(tile[3]) for tile in getattr(image, "tile", [])):
        import cv2  # Pillow keeps only the high byte of 16-bit colour

        deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        grey = deep is not None and (deep[..., :3] == deep[..., :1]).all()
        if deep is not None and grey and (deep[..., 0] % 257).any():
            return "grey", np.where(deep[..., 3:].all(axis=2), deep[..., 0].astype(np.int32), -1)
    # As little-endian words, BGRA pixels are packed colours with alpha in the top byte.
    pixels = image.convert("RGBA").tobytes("raw", "BGRA")
    words = np.frombuffer(pixels, "<i4").reshape(image.size[::-1])
    return "colour", np.where(words >> 24 == 0, np.int32(-1), words & 0xFFFFFF)
