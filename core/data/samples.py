"""Labelled photos, as a data set returns them."""

import colorsys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any, Literal

import attrs
import numpy as np
from attrs.validators import in_

from core.data.photo import Box, Photo, Window, as_photo, content_key
from core.data.runs import Runs, resized
from core.errors import DataError
from core.limits import MAX_CLASSES
from core.runtime import HasDigest, digest, remembered

Colour = tuple[int, int, int]
Part = Literal["train", "val", "test"]
Truth = np.ndarray | Runs | Callable[[], np.ndarray | Runs]


def default_colour(index: int) -> Colour:
    """Return a colour for a class id. Hues step by the golden ratio, so near ids differ."""
    rgb = colorsys.hsv_to_rgb((0.58 + index * 0.618034) % 1, 0.7, (0.95, 0.7, 0.5)[index % 3])
    red, green, blue = (round(255 * channel) for channel in rgb)
    return red, green, blue


@attrs.frozen
class Class:
    """A class of pixels. Masks in files hold its `id`; code uses its position in the list."""

    id: int
    name: str
    colour: Colour = attrs.Factory(lambda self: default_colour(self.id), takes_self=True)
    # The data set's own classes that were renamed or merged into this one, if any were.
    members: tuple["Class", ...] = attrs.field(default=(), kw_only=True, eq=False, repr=False)

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "colour": self.colour}


def class_faults(classes: Sequence[Class]) -> list[str]:
    """Why these classes cannot be used. Ids are written to masks, and names become keys."""
    ids = Counter(kind.id for kind in classes)
    names = Counter(kind.name for kind in classes)
    faults = [f"{uses} classes have the id {number}." for number, uses in ids.items() if uses > 1]
    faults += [
        f"{uses} classes have the name '{name}'." for name, uses in names.items() if uses > 1
    ]
    for kind in classes:
        if len(kind.colour) != 3 or not 0 <= min(kind.colour) <= max(kind.colour) < 256:
            faults.append(f"The colour of '{kind.name}' is not three numbers from 0 to 255.")
    outside = [number for number in ids if not 0 <= number < 65536]
    return faults + [f"The class id {number} is outside 0 to 65535." for number in outside]


def id_table(classes: Sequence[Class]) -> np.ndarray:
    """(K + 1,) each class's id, and last the highest unused id, which stands for no class."""
    ids = [kind.id for kind in classes]
    depth = 256 if max(ids) < 256 and len(ids) < 256 else 65536
    unused = next(free for free in reversed(range(depth)) if free not in ids)
    return np.array([*ids, unused], np.uint8 if depth == 256 else np.uint16)


def mask_of(labels: Runs, classes: Sequence[Class]) -> np.ndarray:
    """(H, W) class ids from class positions."""
    return labels.with_values(id_table(classes)[labels.values]).decode()


@attrs.frozen
class DataProblem:
    """Something amiss in a data set. An error stops a run; a notice is counted and printed."""

    severity: Literal["error", "notice"]
    kind: str  # a few words that similar problems share, such as "photo without a mask"
    file: str
    message: str
    remedy: str
    others: tuple[str, ...] = attrs.field(default=(), kw_only=True)  # files with the same cause

    def __str__(self) -> str:
        names = ", ".join(PurePath(file).name for file in self.others[:3] if file)
        examples = f", such as {names}" if names else ""
        same = f"There are {len(self.others)} more like this{examples}." if self.others else ""
        return " ".join(
            filter(None, [self.file and f"{self.file}:", self.message, self.remedy, same])
        )


@attrs.frozen(eq=False)
class Sample(HasDigest):
    """A photo with its truth: an (H, W) map of positions in the class list, and -1 for void.

    The truth may be a function, as in `Photo`. A split keeps each `group` on one side and spreads
    each `stratum` over all sides. `part` is the data set's own split, if it has one.
    """

    photo: Photo = attrs.field(converter=as_photo)
    source: Truth = attrs.field(alias="truth", repr=False)
    part: Part | None = attrs.field(default=None, validator=in_([None, "train", "val", "test"]))
    group: str | None = None
    stratum: str | None = None

    @property
    def truth(self) -> np.ndarray:
        return self.truth_runs.decode()

    @property
    def truth_runs(self) -> Runs:
        return _load_truth(self)

    @cached_property
    def digest(self) -> str:
        return digest(self.photo, content_key(self.source))

    def cut_to(self, photo: Photo) -> "Sample":
        """The sample for a window of this one's photo. All its windows are in one group."""
        window = photo.source
        assert isinstance(window, Window)
        truth = partial(_cut_truth, self, window.box, window.shape)
        return Sample(photo, truth, self.part, self.group or self.photo.id, self.stratum)


def _cut_truth(sample: Sample, box: Box, shape: tuple[int, int]) -> np.ndarray:
    top, left, bottom, right = box
    return resized(sample.truth_runs.rows(top, bottom).decode()[:, left:right], shape)


@remembered
def _load_truth(sample: Sample) -> Runs:
    truth = sample.source() if callable(sample.source) else sample.source
    if not isinstance(truth, Runs):
        truth = np.asarray(truth)
        if truth.ndim != 2 or truth.dtype.kind not in "biu" or truth.size == 0:
            raise DataError(
                f"{sample.photo.name}: its truth must be a 2-D integer array, "
                f"not {truth.dtype} of shape {truth.shape}."
            )
        truth = Runs.encode(truth)
    return truth.with_values(truth.values.astype(np.int32))


def _as_classes(classes: Sequence[Class | str]) -> tuple[Class, ...]:
    if len(classes) > MAX_CLASSES:
        raise DataError(f"{len(classes):,} classes are past the limit of {MAX_CLASSES:,}.")
    return tuple(
        Class(index, kind) if isinstance(kind, str) else kind for index, kind in enumerate(classes)
    )


def _with_ids(samples: Sequence[Sample]) -> tuple[Sample, ...]:
    """Number the photos that were given no id."""
    items = list(samples)
    unnamed = [index for index, sample in enumerate(items) if sample.photo.id == "photo"]
    if len(unnamed) > 1:
        for index in unnamed:
            photo = attrs.evolve(items[index].photo, id=f"photo_{index}")
            items[index] = attrs.evolve(items[index], photo=photo)
    return tuple(items)


@attrs.frozen(eq=False)
class Samples:
    """A data set's content. It is a `Dataset` itself, so arrays in memory need no plugin."""

    items: tuple[Sample, ...] = attrs.field(converter=_with_ids, repr=False)
    classes: tuple[Class, ...] = attrs.field(converter=_as_classes)
    name: str = "data"
    notes: Sequence[str] = ()  # how the files were read, a decision a line
    problems: Sequence[DataProblem] = ()

    def samples(self) -> "Samples":
        return self

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.items)

    def __getitem__(self, index: Any) -> Any:
        return self.items[index]
