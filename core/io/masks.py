"""A mask file's values exactly as stored. What they mean is decided for a whole data set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import attrs
import numpy as np
from PIL import Image

from core.data import Runs
from core.errors import DataError
from core.io import tiff
from core.io.mask_arrays import ARRAY_SUFFIXES, read_array
from core.io.photos import deep_colour, open_image, orientation, turn_upright
from core.limits import MAX_PIXELS, too_large
from core.runtime import cached


@attrs.frozen(eq=False)
class Mask:
    """Values are ids, or for the kind `colour` packed RGB. Transparent pixels are -1."""

    kind: Literal["binary", "index", "palette", "grey", "colour"]  # grey is an id stored as RGB
    runs: Runs
    palette: np.ndarray | None = None  # (256,) packed colours
    turned: bool = False  # it had an EXIF orientation of its own, which has been applied
    lossy: bool = False  # it is a JPEG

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
def read_mask(
    path: Path, page: int | None = None, *, variable: str | None = None, lossy: bool = False
) -> Mask:
    """Return the values of an image, `.npy`, `.npz` or `.mat` file as stored.

    `page` chooses in a TIFF stack, and `variable` among several arrays. Raises `DataError` if the
    file is unreadable, or if it is a JPEG and `lossy` is not set.
    """
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return _mask(*_array_values(_without_one_hot(read_array(path, variable)), path))
    found = None
    if tiff.is_tiff(path):
        pages = tiff.pages(path)
        if page is None and len(pages) > 1:
            raise DataError(f"{path}: it is a stack of {len(pages)} masks, where one is needed.")
        found = pages[page or 0]
        if found.is_numeric:
            bands = tiff.read_bands(path, found, alpha=True)
            return _mask(*_array_values(bands, path), found.orientation)
    with open_image(path) as image:
        is_jpeg = image.format in ("JPEG", "MPO")
        if is_jpeg and not lossy:
            raise DataError(
                f"{path}: a JPEG cannot hold a mask, since its lossy compression invents colours. "
                "Export the masks as PNG."
            )
        image.seek(found.frame if found else image.tell())
        turn = 1 if found else orientation(image)  # Pillow turns a TIFF itself
        palette = None
        if image.mode == "P":
            colours = np.array(image.getpalette() or [], np.int32).reshape(-1, 3)
            palette = pack_colour(np.pad(colours, ((0, 256 - len(colours)), (0, 0))))
        mask = _mask(*_image_values(image, path), turn)
    turned = found.orientation > 1 if found else mask.turned
    return attrs.evolve(mask, palette=palette, turned=turned, lossy=is_jpeg)


def _mask(kind: str, values: np.ndarray, turn: int = 1) -> Mask:
    runs = Runs.encode(np.ascontiguousarray(turn_upright(values, turn)))
    values = runs.values.astype(np.int32)
    if kind == "colour" and ((values < 0) | (values == (values & 255) * 0x010101)).all():
        kind, values = "grey", np.where(values < 0, -1, values & 255).astype(np.int32)
    return Mask(kind, runs.with_values(values), None, turn > 1)  # type: ignore[arg-type]


def _image_values(image: Image.Image, path: Path) -> tuple[str, np.ndarray]:
    if image.mode in ("1", "P"):
        return "binary" if image.mode == "1" else "palette", np.asarray(image).astype(np.uint8)
    if len(image.getbands()) == 1:
        return _array_values(np.asarray(image), path)
    if (deep := deep_colour(image, path)) is not None:
        return _array_values(np.dstack([deep[..., 2::-1], deep[..., 3:]]), path)
    # As little-endian words, BGRA pixels are packed colours with alpha in the top byte.
    pixels = image.convert("RGBA").tobytes("raw", "BGRA")
    words = np.frombuffer(pixels, "<i4").reshape(image.size[::-1])
    return "colour", np.where(words >> 24 == 0, np.int32(-1), words & 0xFFFFFF)


def _without_one_hot(array: np.ndarray) -> np.ndarray:
    """Drop axes of length 1, and turn a plane for each class into ids."""
    array = np.squeeze(array) if array.ndim > 2 else array
    if array.ndim != 3 or array.dtype.kind not in "biuf" or not 0 < array.size <= 8 * MAX_PIXELS:
        return array
    planes = np.moveaxis(array, 0, -1) if array.shape[0] < array.shape[2] else array
    if (np.count_nonzero(planes, axis=2) == 1).all() and (planes.max(axis=2) == 1).all():
        return planes.argmax(axis=2)
    if planes.max() <= 1 and not (planes == planes[..., :1]).all():
        return planes[None]  # overlapping planes or scores, which must not pass for RGBA
    return planes


def _array_values(array: np.ndarray, path: Path) -> tuple[str, np.ndarray]:
    """Read (H, W) ids, or (H, W, bands) grey or RGB with or without alpha. NaN is void."""
    is_map = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not is_map or array.dtype.kind not in "biuf" or not array.size:
        raise DataError(
            f"{path}: it holds {array.dtype} of shape {np.squeeze(array).shape}, "
            "but a mask has one class id or colour for each pixel."
        )
    if array.shape[0] * array.shape[1] > MAX_PIXELS:
        raise too_large(path)
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), -1, np.maximum(array, -1))
        if (array != np.rint(array)).any():
            raise DataError(f"{path}: its values are not whole numbers, so they are no class ids.")
    if array.itemsize > 2 and float(array.max()) >= 2**31:
        raise DataError(f"{path}: its value {array.max()} is too large for a class id.")
    bands = np.atleast_3d(array)
    if bands.shape[2] == 1:
        return "binary" if array.dtype == bool else "index", bands[..., 0]
    bands = bands.astype(np.int32)
    has_alpha = bands.shape[2] in (2, 4)
    shown = bands[..., :-1] if has_alpha else bands
    is_grey = (shown == shown[..., :1]).all()
    if shown.max() > 255 and not (is_grey and (shown % 257).any()):  # 8-bit colours, widened
        shown = shown >> 8
    kind, values = ("grey", shown[..., 0]) if is_grey else ("colour", pack_colour(shown))
    return kind, np.where(bands[..., -1] == 0, -1, values) if has_alpha else values
