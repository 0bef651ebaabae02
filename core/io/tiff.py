"""TIFF files, through tifffile: any depth, any number of bands, and stacks of pages."""

import math
from pathlib import Path
from typing import Any, TypeGuard

import attrs
import numpy as np

from core.io.text import reading
from core.limits import MAX_PIXELS, MAX_TILED_PIXELS, too_large
from core.runtime import remembered

Box = tuple[int, int, int, int]  # top, left, bottom and right; the last two are exclusive

_MOST_VALUES = 8 * MAX_PIXELS  # over all bands of a page
_MOST_BANDS = 16  # pages this narrow are the rows of one picture


@attrs.frozen
class Page:
    """One picture in a TIFF file."""

    shape: tuple[int, int]  # as stored
    orientation: int
    is_numeric: bool  # False for a palette, CMYK and the like, whose values are not brightness
    is_grey: bool  # it has one numeric band
    series: int
    keys: tuple[int, ...]  # in its series: one, or in a microscope's file one for each channel
    frame: int  # the first one's number in the file
    has_windows: bool  # it is stored in tiles, so a part of it can be read alone


def is_tiff(source: object) -> TypeGuard[Path]:
    """By its first bytes, since extensions lie. Whoever opens an unreadable file reports it."""
    if not isinstance(source, Path):
        return False
    try:
        with source.open("rb") as file:
            return file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
    except OSError:
        return False


@remembered
def pages(path: Path) -> list[Page]:
    """A file's pictures, without its thumbnails and the reduced levels of a pyramid."""
    import tifffile

    found = []
    with reading(path, "as a TIFF"), tifffile.TiffFile(path) as file:
        every_series: list[Any] = file.series
        for number, series in enumerate(every_series):
            first = series.keyframe
            if first.is_reduced or first.is_mask:
                continue
            shape = (
                series.shape[:2]
                if _has_a_page_a_row(series)
                else (first.imagelength, first.imagewidth)
            )
            turn = int(first.tags.valueof("Orientation", 1))
            is_numeric = first.photometric in (1, 2) and first.bitspersample > 1  # grey, or RGB
            is_numeric |= first.is_tiled and (first.photometric, first.compression) == (
                6,
                7,
            )  # JPEG
            has_windows = is_numeric and turn == 1 and first.is_tiled
            if _is_too_large(shape, first) and not (
                has_windows
                and shape[0] * shape[1] <= MAX_TILED_PIXELS
                and math.prod(first.chunks) <= MAX_PIXELS
            ):
                raise too_large(path)
            for keys in _pictures(series):
                frame = series[keys[0]].index
                is_grey = is_numeric and first.samplesperpixel == len(keys) == 1
                place = number, tuple(keys), frame
                found.append(Page(shape, turn, is_numeric, is_grey, *place, has_windows))
        if not found:
            raise ValueError("it holds no picture")
    return found


def _is_too_large(shape: tuple[int, int], page: Any) -> bool:
    pixels = shape[0] * shape[1]
    return pixels > MAX_PIXELS or pixels * page.samplesperpixel * page.imagedepth > _MOST_VALUES


def _has_a_page_a_row(series: Any) -> bool:
    """By default, tifffile and scikit-image save an (H, W, 5) array as H pages of (W, 5)."""
    return series.axes == "QYX" and series.shape[2] <= _MOST_BANDS < min(series.shape[:2])


def _pictures(series: Any) -> list[list[int]]:
    """The pages of each picture. Channels are bands; depth, time and the rest are pictures."""
    if _has_a_page_a_row(series):
        return [list(range(len(series)))]
    between = [axis for axis in series.axes if axis not in "YXS"]
    sizes = [size for axis, size in zip(series.axes, series.shape) if axis in between]
    if np.prod(sizes) != len(series):  # the other axes lie inside a page
        return [[key] for key in range(len(series))]
    keys = np.arange(len(series)).reshape(sizes)
    keys = np.moveaxis(keys, between.index("C"), -1) if "C" in between else keys[..., None]
    return keys.reshape(-1, keys.shape[-1]).tolist()


def read_bands(
    path: Path, page: Page, box: Box | None = None, *, alpha: bool = False, nan: bool = False
) -> np.ndarray:
    """A numeric page or a box of it, as (H, W, bands). `nan` replaces a deep one's no-data."""
    import tifffile

    with reading(path, "as a TIFF"), tifffile.TiffFile(path) as file:
        series: Any = file.series[page.series]
        first, planes = series.keyframe, []
        shape = (box[2] - box[0], box[3] - box[1]) if box else page.shape
        if _is_too_large(shape, first):
            raise too_large(path)
        for key in page.keys:
            plane = read_box(series[key], box) if box else series[key].asarray(maxworkers=1)
            is_planar = first.samplesperpixel > 1 and first.planarconfig == 2 and not box
            planes.append(np.moveaxis(plane, 0, -1) if is_planar else plane)
        values = np.stack(planes) if _has_a_page_a_row(series) else np.dstack(planes)
        if values.shape[:2] != shape or values.dtype.kind not in "iuf":
            raise ValueError(f"a page holds {values.dtype} of shape {values.shape}")
        if not alpha and tuple(first.extrasamples) in ((1,), (2,)) and not _is_a_band(values):
            values = values[..., :-1]
        if nan and "GDAL_NODATA" in first.tags and values.itemsize > 1:
            values = np.where(values == first.nodata, np.float32("nan"), values)
    return values


def read_box(page: Any, box: Box) -> np.ndarray:
    """(H, W, bands) from only those tiles or strips of an open page that the box touches."""
    first, (top, left, bottom, right) = page.keyframe, box
    planes, _, height, width, samples = first.shaped
    rows = first.tilelength or min(first.rowsperstrip, height)
    columns = first.tilewidth or width
    numbers = np.arange(len(page.dataoffsets)).reshape(planes, -1, math.ceil(width / columns))
    numbers = numbers[:, top // rows : math.ceil(bottom / rows)]
    touched = numbers[:, :, left // columns : math.ceil(right / columns)].ravel().tolist()
    places = ([table[at] for at in touched] for table in (page.dataoffsets, page.databytecounts))
    values = np.full((bottom - top, right - left, planes, samples), first.nodata, first.dtype)
    for data, number in page.parent.filehandle.read_segments(*places, touched):
        segment, (plane, _, y, x, _), _ = first.decode(data, number, jpegtables=first.jpegtables)
        if segment is not None:  # a sparse file leaves out its empty tiles
            part = segment[0, max(top - y, 0) : bottom - y, max(left - x, 0) : right - x]
            y, x = max(y - top, 0), max(x - left, 0)
            values[y : y + part.shape[0], x : x + part.shape[1], plane] = part
    return values.reshape(*values.shape[:2], -1)


def _is_a_band(values: np.ndarray) -> bool:
    """Writers call any fourth band alpha. A deep one that varies and is never opaque is not."""
    if values.shape[2] != 4 or values.itemsize == 1:
        return False
    last = values[..., 3]
    low, high = last.min(), last.max()
    opaque = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
    return high != opaque and bool(((last != low) & (last != high)).any())
