"""Labels as pictures: masks of the user's class ids, and overlays."""

import io
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from core.data import Class, resized

_OPACITY = 0.55


def paint_smaller_on_top(
    shape: tuple[int, int], masks: Iterable[tuple[int, np.ndarray]], unpainted: int
) -> np.ndarray:
    """Return an (H, W) map that has each value where its boolean mask is, smaller ones on top."""
    values = np.full(shape, unpainted, np.int32)
    smallest = np.full(shape, np.iinfo(np.int32).max, np.int32)
    for value, covered in masks:
        rows = np.flatnonzero(covered.any(axis=1))
        band = slice(rows[0], rows[-1] + 1) if len(rows) else slice(0)
        area = np.count_nonzero(covered[band])
        on_top = covered[band] & (smallest[band] >= area)
        values[band][on_top], smallest[band][on_top] = value, area
    return values


def colour_table(classes: Sequence[Class]) -> np.ndarray:
    """Return (K + 1, 3) colours by class position. The last row, for -1, is black."""
    return np.array([*(kind.colour for kind in classes), (0, 0, 0)], np.uint8)


def palette(classes: Sequence[Class]) -> np.ndarray:
    """(256, 3) colours by class id."""
    colours = np.zeros((256, 3), np.uint8)
    colours[[kind.id for kind in classes]] = colour_table(classes)[:-1]
    return colours


def mask_png(mask: np.ndarray, classes: Sequence[Class]) -> bytes:
    """A palette PNG, or a 16-bit one where ids pass 255."""
    image = Image.fromarray(mask)
    if mask.dtype == np.uint8:
        image.putpalette(palette(classes).tobytes())
    return encoded(image, "PNG", compress_level=1)


def encoded(image: Image.Image, kind: str, **options: int) -> bytes:
    """Return the bytes of an image file, such as a PNG."""
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def thumbnail(pixels: np.ndarray, side: int) -> Image.Image:
    """Return (H, W, 3) pixels as an image whose long side is at most `side`."""
    image = Image.fromarray(pixels)
    image.thumbnail((side, side), Image.Resampling.BILINEAR)
    if 0 in image.size:  # Pillow may round a thin photo's short side down to nothing
        return Image.fromarray(pixels).resize((max(1, image.width), max(1, image.height)))
    return image


def overlay(photo: Image.Image, labels: np.ndarray, classes: Sequence[Class]) -> Image.Image:
    """Return the photo, which may be reduced, tinted by an (H, W) map of class positions."""
    colours = colour_table(classes).take(resized(labels, photo.size[::-1]), axis=0)
    return Image.blend(photo, Image.fromarray(colours), _OPACITY)
