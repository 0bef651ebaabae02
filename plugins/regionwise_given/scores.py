"""Another model's scores or labels, as a vector over the classes for each region."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import attrs
import numpy as np

import core
from regionwise_given import pooling
from regionwise_given.arrays import attachment, load_array
from regionwise_given.labels import read_labels
from regionwise_given.regions import region_numbers
from regionwise_given.tables import read_table

_INSPECTED = 24  # training files from which the encoding is decided
_SLACK = 0.01  # for float16 and for rounded tables


@attrs.frozen(eq=False)
class _Scores:
    values: np.ndarray  # (C, h, w) for pixels, or (C, N) for regions
    names: Sequence[str]  # of the channels; none for a binary model's single one
    layout: str = "auto"
    numbers: np.ndarray | None = None  # of the regions, if a table has them

    @property
    def in_range(self) -> bool:
        return bool(-_SLACK < self.values.min() <= self.values.max() < 1 + _SLACK)

    @property
    def sum_to_one(self) -> bool:
        return self.in_range and np.allclose(self.values.sum(axis=0), 1, atol=5 * _SLACK)


@attrs.define(kw_only=True)
class GivenScores:
    """From attachments.scores: scores of pixels (.npy, .npz) or regions (.csv), or a mask."""

    kind: Literal["auto", "probabilities", "logits", "independent"] = "auto"
    layout: Literal["auto", "chw", "hwc"] = "auto"
    channels: tuple[str, ...] = ()  # the class in each channel, if not the data set's own order
    void: tuple[int, ...] = (255, 65535)  # ids in a mask of labels that mean no answer

    classes: list[core.Class] = core.learned()
    found_kind: str = core.learned()
    found_layout: str = core.learned()
    requirements = core.Requirements(needs_attachment="scores")

    def fit(self, photos: Sequence[core.Photo], classes: Sequence[core.Class]) -> Self:
        """Decide, once for the data set, the order of the axes and what the numbers are."""
        self.classes, self.found_layout = list(classes), self.layout
        kinds = {}
        for photo in photos[:: max(1, len(photos) // _INSPECTED)]:
            source, name = attachment(photo, "scores")
            if scores := self._read(photo, source, name):
                self.found_layout = self.found_layout if scores.layout == "auto" else scores.layout
                kinds[_kind_of(scores)] = name
        order = ("logits", "doubtful", "independent", "probabilities")
        found = next((kind for kind in order if kind in kinds), "hard labels")
        self.found_kind = found if self.kind == "auto" else self.kind
        if self.found_kind == "doubtful":
            raise core.DataError(
                f"{kinds[found]}: the scores pass 1 but are never negative, so they could be "
                "logits or scaled probabilities. Set features.kind=logits, or scale them to 0..1."
            )
        return self

    @property
    def notes(self) -> list[str]:
        layout = f", in {self.found_layout.upper()} order" * (self.found_layout != "auto")
        return [f"The given scores are read as {self.found_kind}{layout}."]

    def extract(self, photo: core.Photo, regions: core.Regions) -> np.ndarray:
        if self.classes is None:
            raise core.ModelError("given is not fitted yet: call fit(photos, classes) first.")
        source, name = attachment(photo, "scores")
        scores = self._read(photo, source, name)
        if scores is None:
            labels = read_labels(photo, source, name, self.classes, self._label_ids())
            return pooling.majority(labels, regions, len(self.classes))
        values = self._probabilities(scores, name)
        if values.ndim == 3:
            pooled = pooling.pixel_means(values, regions)
        else:
            with core.reading(name, "for these regions"):
                pooled = pooling.row_means(
                    values.T, scores.numbers, *region_numbers(photo), regions
                )
        return pooled.clip(0, 1) @ self._columns(scores.names or self._channel_names(2), name)

    def _read(self, photo: core.Photo, source: Any, name: str) -> _Scores | None:
        """None for hard labels."""
        suffix = source.suffix.lower() if isinstance(source, Path) else ""
        if suffix in core.IMAGE_SUFFIXES:
            return None
        with core.reading(name, "as scores"):
            if suffix in (".csv", ".tsv"):
                table = read_table(source, self.classes)
                numbers, rows = table.rows_for(photo)
                return _Scores(rows.T, table.columns, numbers=numbers)
            array = load_array(source)
            while array.ndim > 2 and 1 in (len(array), array.shape[-1]):
                array = array[0] if len(array) == 1 else array[..., 0]
            if not np.isfinite(array).all():
                raise ValueError("it holds NaN or infinite values")
            if array.ndim != 2:
                return self._pixel_scores(array, photo, name)
            if (
                "regions" in photo.attachments
                and array.shape != photo.shape
                and (names := self._channel_names(array.shape[1]))
            ):
                return _Scores(np.array(array.T, np.float32), names)
            if (array == np.rint(array)).all():
                return None
            if len(self.classes) != 2 or not core.same_aspect(array.shape, photo.shape):
                raise ValueError(
                    "one channel scores only two classes, and a table needs attachments.regions"
                )
            return _Scores(np.array(array[None], np.float32), ())

    def _pixel_scores(self, array: np.ndarray, photo: core.Photo, name: str) -> _Scores:
        readings = {"chw": array, "hwc": array.transpose(2, 0, 1)} if array.ndim == 3 else {}
        fitting = [
            _Scores(np.ascontiguousarray(chw, np.float32), names, layout)
            for layout, chw in readings.items()
            if self.found_layout in ("auto", layout)
            and core.same_aspect(chw.shape[1:], photo.shape)
            and (names := self._channel_names(len(chw)))
        ]
        if len(fitting) > 1:
            raise core.DataError(
                f"{name}: either end of its shape {array.shape} could be the classes. "
                "Set features.layout=chw or features.layout=hwc."
            )
        if not fitting:
            raise core.DataError(
                f"{name}: its shape {array.shape} is not {len(self.channels or self.classes)} "
                f"classes by a map with the aspect of the photo, {photo.shape}. "
                "Name other channels with features.channels=[...]."
            )
        return fitting[0]

    def _probabilities(self, scores: _Scores, name: str) -> np.ndarray:
        values, logits = scores.values, self.found_kind == "logits"
        if scores.sum_to_one if logits else not scores.in_range:
            raise core.DataError(
                f"{name}: these are not {self.found_kind}, as the training images' scores were."
            )
        if not scores.names:
            values = np.concatenate([np.zeros_like(values) if logits else 1 - values, values])
        if logits:
            values = np.exp(values - values.max(axis=0))
            values /= values.sum(axis=0)
        return values

    def _channel_names(self, count: int) -> Sequence[str]:
        """Channels follow the list of classes, or else their ids. Empty if neither fits."""
        by_id = {kind.id: kind.name for kind in self.classes}
        own = [list(by_id.values()), [by_id.get(number, "") for number in range(max(by_id) + 1)]]
        orders = [self.channels] if self.channels else own
        return next((names for names in orders if len(names) == count), ())

    def _label_ids(self) -> dict[int, int]:
        """Each hard label's class position. With `channels`, a label is a channel's number."""
        position = {kind.name: k for k, kind in enumerate(self.classes)}
        names = dict(enumerate(self.channels)) or {kind.id: kind.name for kind in self.classes}
        return dict.fromkeys(self.void, -1) | {
            label: position.get(name, -1) for label, name in names.items()
        }

    def _columns(self, names: Sequence[str], source: str) -> np.ndarray:
        """(channels, K) ones. A channel of another class is dropped, but every class needs one."""
        columns = np.array(names)[:, None] == [kind.name for kind in self.classes]
        for kind, column in zip(self.classes, columns.T):
            if not column.any():
                raise core.DataError(f"{source}: it has no score for the class '{kind.name}'.")
        return (columns / columns.sum(axis=0)).astype(np.float32)


def _kind_of(scores: _Scores) -> str:
    if scores.in_range:
        return "probabilities" if scores.sum_to_one else "independent"
    return "logits" if scores.values.min() < 0 else "doubtful"
