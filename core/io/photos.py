"""Opening image files, with errors that name the file."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from core.errors import DataError
from core.io import tiff
from core.io.output_folder import MANIFEST
from core.io.tiff import Box
from core.limits import MAX_PIXELS, too_large

IMAGE_SUFFIXES = frozenset({
    ".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff",
    ".webp",
})  # fmt: skip
_RESULTS = ("predictions", "overlays", "coco.json")  # of a run, which are never photos or truth

# Pillow warns from 89 megapixels; MAX_PIXELS is the limit here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def visible_files(folder: Path) -> list[Path]:
    """List the files under a folder, sorted, except hidden ones and the results of earlier runs."""
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        skipped = {"__MACOSX", *(_RESULTS if MANIFEST in names else ())}
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and name not in skipped and not _is_loop(Path(parent, name))
        ]
        files += [Path(parent, name) for name in names if name[0] != "." and name not in skipped]
    return sorted(files)


def _is_loop(folder: Path) -> bool:
    if not folder.is_symlink():
        return False
    target = os.path.realpath(folder)  # Path.resolve raises for a link that leads to itself
    return any(
        Path(os.path.realpath(up)).is_relative_to(target) for up in folder.absolute().parents
    )


@contextmanager
def open_image(source: Path | bytes, name: object = None) -> Iterator[Image.Image]:
    """Open a file or its bytes. A failure to decode inside the block becomes a `DataError`."""
    name = name or (source if isinstance(source, Path) else "image data")
    try:
        with Image.open(source if isinstance(source, Path) else io.BytesIO(source)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large(name)
            yield image
    except DataError:
        raise
    except Image.DecompressionBombError as error:
        raise too_large(name) from error
    except UnidentifiedImageError as error:
        raise DataError(f"{name}: not an image, or a damaged one.") from error
    except Exception as error:  # Pillow's decoders raise many types for a damaged file
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{name}: cannot be read ({cause}).") from error


def orientation(image: Image.Image | Path) -> int:
    """The EXIF orientation, 1 to 8. From 5 up, the stored frame has its sides swapped.

    Raises `DataError` for an unreadable file.
    """
    if isinstance(image, Path):
        if tiff.is_tiff(image):  # Pillow cannot open those with many bands
            return tiff.pages(image)[0].orientation
        with open_image(image) as opened:
            return orientation(opened)
    # Pillow would decode a whole PNG to look for EXIF data behind its pixels.
    value = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    return value if value in range(1, 9) else 1


def turn_upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """Apply an EXIF orientation to an (H, W) or (H, W, C) array."""
    turned = stored.swapaxes(0, 1) if orientation >= 5 else stored
    turned = turned[::-1] if orientation in (3, 4, 7, 8) else turned
    return turned[:, ::-1] if orientation in (2, 3, 6, 7) else turned


def page_count(path: Path) -> int:
    """Return how many pictures a file holds: 1, unless it is a TIFF stack.

    Raises `DataError` for a damaged TIFF.
    """
    return len(tiff.pages(path)) if tiff.is_tiff(path) else 1


def has_grey_pages(source: object) -> bool:
    """Whether this is a TIFF whose pages are all grey and of one size."""
    pages = tiff.pages(source) if tiff.is_tiff(source) else []
    return bool(pages) and all(page.is_grey and page.shape == pages[0].shape for page in pages)


def upright_shape(source: Path | bytes, page: int = 0) -> tuple[int, int]:
    """Return height and width as a viewer shows the photo. Raises `DataError` if unreadable."""
    if tiff.is_tiff(source):
        found = tiff.pages(source)[page]
        return found.shape[::-1] if found.orientation >= 5 else found.shape
    with open_image(source) as image:
        return image.size if orientation(image) >= 5 else image.size[::-1]


def has_windows(source: object, page: int = 0) -> bool:
    """Whether `read_values` can read a box of this file without the rest."""
    return tiff.is_tiff(source) and tiff.pages(source)[page].has_windows


def read_values(
    source: Path | bytes, page: int = 0, box: Box | None = None, *, alpha: bool = False
) -> np.ndarray:
    """Return a photo's upright (H, W, bands) values at their full depth, without transparency.

    `alpha` keeps the band that a TIFF calls so, which is often near infrared.
    """
    found = tiff.pages(source)[page] if tiff.is_tiff(source) else None
    if found and found.is_numeric and isinstance(source, Path):
        return turn_upright(
            tiff.read_bands(source, found, box, alpha=alpha, nan=True), found.orientation
        )
    with open_image(source) as image:
        image.seek(found.frame if found else image.tell())
        if (deep := deep_colour(image, source)) is not None:
            return turn_upright(deep[..., 2::-1], orientation(image))
        if orientation(image) > 1:
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return np.asarray(image)[..., None]
        shown = image.convert("RGBA") if image.mode == "P" else image
        return np.asarray(shown if shown.mode == "RGB" else shown.convert("RGB"))


def deep_colour(image: Any, source: Path | bytes) -> np.ndarray | None:
    """A 16-bit colour PNG as BGR or BGRA. Pillow would keep only each value's high byte."""
    tiles = image.tile if image.format == "PNG" and len(image.getbands()) > 1 else []
    if not any(";16" in str(tile[3]) for tile in tiles):
        return None
    import cv2

    image.load()  # raises for a damaged file, where OpenCV would only return None
    data = source.read_bytes() if isinstance(source, Path) else source
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
