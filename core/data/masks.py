"""Labellings as pictures: masks of the user's class ids, and overlays."""

import io
from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from core.data.regions import Regions
from core.data.samples import Class

_OPACITY = 0.55


def void_id(classes: Sequence[Class]) -> int:
    """The id of pixels in no region: the highest that fits the mask's depth and is no class's."""
    ids = {it.id for it in classes}
    depth = 256 if max(ids) < 256 and len(ids) < 256 else 65536
    return next(free for free in reversed(range(depth)) if free not in ids)


def id_mask(regions: Regions, labels: np.ndarray, classes: Sequence[Class]) -> np.ndarray:
    void = void_id(classes)
    ids = np.array([it.id for it in classes], np.uint8 if void < 256 else np.uint16)
    return regions.paint(ids[labels], void)


def paint_smaller_on_top(
    shape: tuple[int, int], masks: Iterable[tuple[int, np.ndarray]], unpainted: int
) -> np.ndarray:
    """An (H, W) map from values with boolean masks, of which only one is in memory at a time."""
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
    """(K + 1, 3) colours by class position; the last row, which -1 picks, is black."""
    return np.array([*(it.colour for it in classes), (0, 0, 0)], np.uint8)


def mask_png(mask: np.ndarray, classes: Sequence[Class]) -> bytes:
    """A palette PNG, or a 16-bit one where ids pass 255."""
    image = Image.fromarray(mask)
    if mask.dtype == np.uint8:
        palette = np.zeros((256, 3), np.uint8)
        palette[[it.id for it in classes]] = colour_table(classes)[:-1]
        image.putpalette(palette.tobytes())
    return encoded(image, "PNG", compress_level=1)


def encoded(image: Image.Image, kind: str, **options: int) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def thumbnail(pixels: np.ndarray, side: int) -> Image.Image:
    image = Image.fromarray(pixels)
    image.thumbnail((side, side), Image.Resampling.BILINEAR)
    return image


def overlay(photo: Image.Image, labels: np.ndarray, classes: Sequence[Class]) -> Image.Image:
    """The photo, which may be reduced, tinted by an (H, W) map of class positions."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for new, old in zip(photo.size[::-1], labels.shape)
    )
    colours = colour_table(classes).take(labels.take(rows, 0).take(columns, 1), axis=0)
    return Image.blend(photo, Image.fromarray(colours), _OPACITY)
