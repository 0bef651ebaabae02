"""Opening image files, with errors that name the file."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from core.errors import DataError
from core.io.output_folder import MANIFEST
from core.limits import MAX_PIXELS

IMAGE_SUFFIXES = frozenset({
    ".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff",
    ".webp",
})  # fmt: skip

# Pillow warns from 89 megapixels; MAX_PIXELS is the limit here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def visible_files(folder: Path) -> list[Path]:
    """List the files under a folder, sorted, except hidden ones and earlier runs' pictures."""
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        skipped = ["__MACOSX", *(["predictions", "overlays"] if MANIFEST in names else [])]
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and name not in skipped and not _is_loop(Path(parent, name))
        ]
        files += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(files)


def _is_loop(folder: Path) -> bool:
    above = (parent.resolve() for parent in folder.absolute().parents)
    return folder.is_symlink() and any(up.is_relative_to(folder.resolve()) for up in above)


@contextmanager
def open_image(source: Path | bytes, name: object = None) -> Iterator[Image.Image]:
    """Open a file or its bytes. A failure to decode inside the block becomes a `DataError`."""
    name = name or (source if isinstance(source, Path) else "image data")
    too_large = f"{name}: larger than the limit of {MAX_PIXELS:,} pixels."
    try:
        with Image.open(source if isinstance(source, Path) else io.BytesIO(source)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise DataError(too_large)
            yield image
    except DataError:
        raise
    except Image.DecompressionBombError as error:
        raise DataError(too_large) from error
    except UnidentifiedImageError as error:
        raise DataError(f"{name}: not an image, or a damaged one.") from error
    except Exception as error:  # Pillow's decoders raise many types for a damaged file
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{name}: cannot be read ({cause}).") from error


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8. From 5 up, the stored frame has its sides swapped."""
    # Pillow would decode a whole PNG to look for EXIF data behind its pixels.
    value = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    return value if value in range(1, 9) else 1


def upright_shape(source: Path | bytes) -> tuple[int, int]:
    """Return height and width as a viewer shows the photo. Raises `DataError` if unreadable."""
    with open_image(source) as image:
        swapped = orientation(image) >= 5 and image.format != "TIFF"  # Pillow turns TIFFs itself
        return (image.width, image.height) if swapped else (image.height, image.width)


def read_photo(source: Path | bytes) -> np.ndarray:
    """Return a photo as upright (H, W, 3) uint8 RGB. Raises `DataError` if it is unreadable."""
    with open_image(source) as image:
        if orientation(image) > 1:
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):  # Pillow's convert would clip these to white
            grey = np.nan_to_num(np.asarray(image, np.float32))
            white = 65535 if image.mode != "F" else 1 if grey.max() <= 1 else max(255, grey.max())
            return np.dstack([np.rint(grey * (255 / white)).clip(0, 255).astype(np.uint8)] * 3)
        if image.mode == "P":
            return np.asarray(image.convert("RGBA").convert("RGB"))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
