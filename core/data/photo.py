"""A photo without labels."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from PIL import Image

from core.data.levels import Levels, sample_of
from core.data.runs import read_only
from core.errors import DataError
from core.io.photos import Box, has_grey_pages, has_windows, page_count, read_values, upright_shape
from core.limits import MAX_PIXELS
from core.runtime import HasDigest, cached, digest, remembered

Source = np.ndarray | Path | Callable[[], np.ndarray]

_AT_ONCE = 1 << 24  # pixels that are read for a reduced window


def _as_source(pixels: Any) -> Source:
    if isinstance(pixels, str | Path):
        return Path(pixels).absolute()
    if isinstance(pixels, Image.Image) and not pixels.mode.startswith(("I", "F")):
        pixels = pixels.convert("RGB")  # palette indices, CMYK and the like are not brightness
    return pixels if callable(pixels) else _checked(np.array(pixels, order="C"))


def _checked(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "iuf" or values.ndim not in (2, 3) or values.size == 0:
        raise DataError(
            f"A photo is (H, W, 3) RGB or (H, W) grey, not {values.shape} {values.dtype}."
        )
    if values.shape[0] * values.shape[1] > MAX_PIXELS:
        raise DataError(f"A photo of shape {values.shape} is past the {MAX_PIXELS:,} pixel limit.")
    return read_only(np.atleast_3d(values))


def _as_attachments(attachments: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: Path(value).absolute() if isinstance(value, str | Path) else value
        for name, value in attachments.items()
    }


@attrs.frozen(eq=False)
class Photo(HasDigest):
    """An (H, W, 3) RGB or (H, W) grey array, an image file, or a function that gives an array.

    Files and functions are read on demand. Give a `functools.partial` of a module's function,
    whose arguments then serve as the cache key. `attachments` are named files or arrays that
    belong to the photo, such as another model's scores; their content counts in cache keys too.
    """

    source: Source = attrs.field(alias="pixels", converter=_as_source, repr=False)
    id: str = "photo"
    attachments: dict[str, Any] = attrs.field(factory=dict, converter=_as_attachments, repr=False)
    page: int | None = attrs.field(default=None, kw_only=True)  # of a TIFF stack, from 0
    levels: Levels = attrs.field(default=Levels(), kw_only=True)  # a check or a model sets them
    _view: float | None = attrs.field(default=None, kw_only=True)

    @property
    def view(self) -> float:
        """The length in pixels that components set their scale by.

        It is the photo's long side. In a tile of a larger photo, it is the model's field of view.
        """
        return self._view or max(self.shape)

    @property
    def values(self) -> np.ndarray:
        """(H, W, 3) the bands that `levels` picks, at their stored depth, upright and read-only."""
        if (
            isinstance(self.source, np.ndarray)
            and not self.levels.bands
            and self.source.shape[2] == 3
        ):
            return self.source
        return _values(self)

    @property
    def pixels(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB, upright and read-only. Raises `DataError` if it cannot be read."""
        return values if (values := self.values).dtype == np.uint8 else _pixels(self)

    @property
    def held(self) -> np.ndarray | None:
        """The `values` to cut many windows from, or None if each can be read from the file."""
        return None if self.has_windows else self.values

    @property
    def name(self) -> str:
        """What a message calls this photo: its file, or else its id."""
        if isinstance(self.source, Window):
            return (
                f"{self.source.photo.name}, from pixel {self.source.box[1]}, {self.source.box[0]}"
            )
        page = "" if self.page is None else f", page {self.page + 1}"
        return f"{self.source}{page}" if isinstance(self.source, Path) else self.id

    @cached_property
    def shape(self) -> tuple[int, int]:
        if isinstance(self.source, Path):
            return upright_shape(self.source, self.page or 0)
        return (self.source if isinstance(self.source, Window) else self.values).shape[:2]

    @cached_property
    def has_windows(self) -> bool:
        """Whether a part of it can be read without the rest."""
        if not isinstance(self.source, Path) or not has_windows(self.source, self.page or 0):
            return False
        return self.page is not None or page_count(self.source) == 1

    @cached_property
    def digest(self) -> str:
        about = self.id, self.attachments, self.page, self.levels, self._view
        return digest(content_key(self.source), about)

    @property
    def misfit(self) -> str | None:
        """Why `levels` do not suit this photo, as the rest of a sentence about it; or None."""
        if not self.has_windows:
            return self.levels.misfit(sample_of(self.values))
        corners = (np.random.default_rng(0).random((16, 2)) * self.shape).astype(int)
        boxes = np.hstack([corners, np.minimum(corners + 64, self.shape)]).tolist()
        return self.levels.misfit(np.vstack([sample_of(_read(self, box)) for box in boxes]))

    def window(
        self, box: Box, view: float, shape: tuple[int, int] | None = None, whole: Any = None
    ) -> "Photo":
        """A box of this photo as a photo, resized to `shape` if that is given.

        `whole` may be this photo's `held` values, so that many windows need only one reading.
        """
        source = Window(self, box, shape or (box[2] - box[0], box[3] - box[1]), whole)
        return Photo(source, f"{self.id}_{box[0]}_{box[1]}", levels=self.levels, view=view)

    def with_levels(self, levels: Levels) -> "Photo":
        """This photo with these levels. It keeps any bands that it has of its own."""
        levels = attrs.evolve(levels, bands=self.levels.bands or levels.bands)
        return self if levels == self.levels else attrs.evolve(self, levels=levels)

    def pages(self) -> list["Photo"]:
        """This photo, or for a TIFF stack a photo for each page, with ids such as `stack_007`."""
        count = page_count(self.source) if isinstance(self.source, Path) else 1
        if count == 1 or self.page is not None or _pages_are_bands(self):
            return [self]
        return [attrs.evolve(self, id=f"{self.id}_{page:03}", page=page) for page in range(count)]


@attrs.frozen(eq=False)
class Window(HasDigest):
    """The source of a photo that is a part of another."""

    photo: Photo
    box: Box
    shape: tuple[int, int]
    whole: np.ndarray | None

    @property
    def digest(self) -> str:
        return digest(self.photo, self.box, self.shape)

    def __call__(self) -> np.ndarray:
        is_at_hand = self.whole is not None or isinstance(self.photo.source, np.ndarray)
        return _cut(self) if is_at_hand or self.photo.has_windows else _cut_once(self)


def _cut(window: Window) -> np.ndarray:
    photo, (top, left, bottom, right), (height, width) = window.photo, window.box, window.shape
    whole = photo.held if window.whole is None else window.whole

    def rows(first: int, last: int) -> np.ndarray:
        box = first, left, last, right
        return _read(photo, box) if whole is None else whole[first:last, left:right]

    if (bottom - top, right - left) == window.shape:
        return rows(top, bottom)
    import cv2

    count = min(height, (bottom - top) * (right - left) // _AT_ONCE + 1)
    cuts = np.linspace(0, height, count + 1).astype(int)
    sources = (top + np.rint(cuts * (bottom - top) / height).astype(int)).tolist()
    bands = (photo.levels.apply(rows(first, last)) for first, last in pairwise(sources))
    method = cv2.INTER_AREA if width < right - left else cv2.INTER_CUBIC
    resize = partial(cv2.resize, interpolation=method)
    return np.vstack([resize(band, (width, size)) for band, size in zip(bands, np.diff(cuts))])


@cached
def _cut_once(window: Window) -> np.ndarray:
    """Stored, since a huge photo is slow to decode and soon leaves the memory."""
    return np.ascontiguousarray(_cut(window))


def as_photo(image: Any, scores: Any = None) -> Photo:
    """An array, a file or a `Photo` as a `Photo`, with another model's output if there is any."""
    photo = image if isinstance(image, Photo) else Photo(image)
    if scores is None:
        return photo
    return attrs.evolve(photo, attachments=photo.attachments | {"scores": scores})


def read_photo(source: Path | str | bytes) -> np.ndarray:
    """Return a photo as upright (H, W, 3) uint8 RGB. Raises `DataError` if it is unreadable.

    A deep photo gets the usual range of its type, not a data set's or a model's.
    """
    values = read_values(Path(source) if isinstance(source, str) else source)
    return Levels().apply(Levels().pick(values))


def content_key(source: Any) -> Any:
    """What to digest for a source. A function is called, unless it is a `partial`."""
    return source() if callable(source) and not isinstance(source, partial | Window) else source


def _pages_are_bands(photo: Photo) -> bool:
    """Whether grey pages of one size are asked for a later band, which can only be a page."""
    return max(photo.levels.bands, default=1) > 1 and has_grey_pages(photo.source)


@remembered
def _values(photo: Photo) -> np.ndarray:
    if isinstance(photo.source, Window):  # whose bands are already picked
        return read_only(np.ascontiguousarray(photo.source()))
    return _read(photo)


def _read(photo: Photo, box: Box | None = None) -> np.ndarray:
    source = photo.source
    if isinstance(source, Path):
        count = page_count(source) if photo.page is None else 1
        if count == 1:
            values = read_values(source, photo.page or 0, box, alpha=bool(photo.levels.bands))
        elif _pages_are_bands(photo):
            values = np.dstack([read_values(source, page) for page in range(count)])
        else:
            raise DataError(
                f"{source}: it is a stack of {count} photos, which each need a mask (in Python, "
                "`Photo.pages` lists them). If its pages are one photo's bands, pick up to three "
                "with 'dataset.bands=[3,2,1]'."
            )
    else:
        values = _checked(np.asarray(source())) if callable(source) else source
        if values.shape[2] == 4 and values.dtype == np.uint8 and not photo.levels.bands:
            values = values[..., :3]  # RGBA
    try:
        return read_only(np.ascontiguousarray(photo.levels.pick(values)))
    except DataError as error:
        raise DataError(f"{photo.name}: {error}") from None


@remembered
def _pixels(photo: Photo) -> np.ndarray:
    return read_only(photo.levels.apply(photo.values))
