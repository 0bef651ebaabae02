"""A photo's place on the map and its missing data, and masks that keep both."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from core.data import Class, Photo, Runs, id_table, mask_of
from core.io import tiff
from core.io.pictures import palette
from core.io.text import reading

# Pixel scale, tie points, transform, the three tables of keys, and a camera's polynomials.
_PLACE_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_NO_DATA_TAG = 42113  # GDAL's
_TILE = 256


def place_tags(photo: Photo) -> list[tuple[Any, ...]]:
    """The tags that put a GeoTIFF on the map. Any other photo has none."""
    import tifffile

    if not (tiff.is_tiff(photo.source) and _page(photo).orientation == 1):
        return []
    with reading(photo.source, "as a TIFF"), tifffile.TiffFile(photo.source) as file:
        tags = filter(None, map(file.series[_page(photo).series].keyframe.tags.get, _PLACE_TAGS))
        return [(tag.code, tag.dtype, tag.count, _stored(tag, file), True) for tag in tags]


def _stored(tag: Any, file: Any) -> Any:
    """Text is copied as it is stored, since the keys point into it."""
    if not isinstance(tag.value, str):
        return np.ravel(tag.value).tolist()
    file.filehandle.seek(tag.valueoffset)
    return file.filehandle.read(tag.count)


def _page(photo: Photo) -> tiff.Page:
    return tiff.pages(Path(str(photo.source)))[photo.page or 0]


def without_no_data(labels: Runs, photo: Photo) -> Runs:
    """The labels, with -1 where a GeoTIFF has no data."""
    import tifffile

    if not (isinstance(photo.source, Path) and place_tags(photo)):
        return labels
    bands, (height, width) = [], labels.shape
    with reading(photo.source, "as a TIFF"), tifffile.TiffFile(photo.source) as file:
        step = max(_TILE, file.series[_page(photo).series].keyframe.chunks[-2] % height)
        for top in range(0, height, step):
            band = labels.rows(top, top + step)
            missing = _missing(file, _page(photo), (top, 0, top + band.shape[0], width))
            bands.append(
                Runs.encode(np.where(missing, -1, band.decode())) if missing.any() else band
            )
    return Runs.concatenate(bands)


def _missing(file: Any, page: tiff.Page, box: tiff.Box) -> np.ndarray:
    """As GDAL decides it: by a mask, or else by the no-data value, or else by transparency."""
    series = file.series[page.series]
    first = series.keyframe
    for other in (other.keyframe for other in file.series):
        if other.is_mask and other.shape == page.shape:
            return tiff.read_box(other, box)[..., 0] == 0
    is_marked = _NO_DATA_TAG in first.tags or first.dtype.kind == "f"
    if not (is_marked or tuple(first.extrasamples) in ((1,), (2,))):
        return np.zeros(1, bool)
    values = np.dstack([tiff.read_box(series[key], box) for key in page.keys])
    if not is_marked:
        return values[..., -1] == 0
    marked = (values == first.nodata) & (_NO_DATA_TAG in first.tags)
    return (marked | np.isnan(values)).all(axis=2)


def mask_tiff(labels: Runs, classes: Sequence[Class], tags: list[tuple[Any, ...]]) -> bytes:
    """A tiled TIFF of class ids, written a row of tiles at a time."""
    import tifffile

    ids, file = id_table(classes), io.BytesIO()

    def tiles() -> Iterator[np.ndarray]:
        for top in range(0, labels.shape[0], _TILE):
            mask = mask_of(labels.rows(top, top + _TILE), classes)
            yield from (mask[:, left : left + _TILE] for left in range(0, mask.shape[1], _TILE))

    colours = palette(classes).T * np.uint16(257) if ids.dtype == np.uint8 else None
    tifffile.imwrite(
        file,
        tiles(),
        shape=labels.shape,
        dtype=ids.dtype,
        tile=(_TILE, _TILE),
        compression="zlib",
        compressionargs={"level": 1},
        colormap=colours,
        metadata=None,
        extratags=[*tags, (_NO_DATA_TAG, "s", 0, str(ids[-1]), True)],
    )
    return file.getvalue()
