"""A photo without labels."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.data.runs import read_only
from core.errors import DataError
from core.io.photos import read_photo, upright_shape
from core.limits import MAX_PIXELS
from core.runtime import HasDigest, digest, remembered

Source = np.ndarray | Path | Callable[[], np.ndarray]


def _as_source(pixels: Any) -> Source:
    if isinstance(pixels, str | Path):
        return Path(pixels).absolute()
    return pixels if callable(pixels) else _checked(np.array(pixels, order="C"))


def _checked(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.size == 0:
        raise DataError(f"A photo is (H, W, 3) uint8 RGB, not {pixels.shape} {pixels.dtype}.")
    if pixels.size > 3 * MAX_PIXELS:
        raise DataError(f"A photo of shape {pixels.shape} is past the {MAX_PIXELS:,} pixel limit.")
    return read_only(np.ascontiguousarray(pixels))


def _as_attachments(attachments: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: Path(value).absolute() if isinstance(value, str | Path) else value
        for name, value in attachments.items()
    }


@attrs.frozen(eq=False)
class Photo(HasDigest):
    """Pixels, as an (H, W, 3) uint8 RGB array, an image file, or a function that returns them.

    Files and functions are read on demand. Give a `functools.partial` of a module's function,
    whose arguments then serve as the cache key. `attachments` are named files or arrays that
    belong to the photo, such as another model's scores; their content counts in cache keys too.
    """

    source: Source = attrs.field(alias="pixels", converter=_as_source, repr=False)
    id: str = "photo"
    attachments: dict[str, Any] = attrs.field(factory=dict, converter=_as_attachments, repr=False)

    @property
    def pixels(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB, upright and read-only."""
        return read_only(self.source) if isinstance(self.source, np.ndarray) else _load(self)

    @property
    def name(self) -> str:
        """What a message calls this photo: its file, or else its id."""
        return str(self.source) if isinstance(self.source, Path) else self.id

    @cached_property
    def shape(self) -> tuple[int, int]:
        if isinstance(self.source, Path):
            return upright_shape(self.source)
        return self.pixels.shape[:2]

    @cached_property
    def digest(self) -> str:
        return digest(content_key(self.source), self.id, self.attachments)


def as_photo(image: Any, scores: Any = None) -> Photo:
    """An array, a file or a `Photo` as a `Photo`, with another model's output if there is any."""
    photo = image if isinstance(image, Photo) else Photo(image)
    if scores is None:
        return photo
    return attrs.evolve(photo, attachments=photo.attachments | {"scores": scores})


def content_key(source: Any) -> Any:
    """What to digest for a source. A function is called, unless it is a `partial`."""
    return source() if callable(source) and not isinstance(source, partial) else source


@remembered
def _load(photo: Photo) -> np.ndarray:
    source: Any = photo.source
    return _checked(read_photo(source) if isinstance(source, Path) else np.asarray(source()))
