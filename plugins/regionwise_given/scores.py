"""Another model's scores or labels, as a vector over the classes for each region."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import attrs
import numpy as np

import core
from regionwise_given import pooling
from regionwise_given.arrays import attachment, fitted_to, load_array, same_aspect
from regionwise_given.regions import region_numbers
from regionwise_given.tables import read_table

_INSPECTED = 24  # training files from which the encoding is decided
_SLACK = 0.01  # for float16 and for rounded tables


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
    needs_attachment: ClassVar[str] = "scores"

    def fit(self, photos: Sequence[core.Photo], classes: Sequence[core.Class]) -> Self:
        """Decide, once for the data set, the order of the axes and what the numbers are."""
        self.classes, self.found_layout = list(classes), self.layout
        lowest, highest, unnormalised, example = 0.0, 0.0, False, ""
        for photo in photos[:: max(1, len(photos) // _INSPECTED)]:
            source, example = attachment(photo, "scores")
            if (values := self._values(source, example, photo, deciding=True)) is not None:
                lowest, highest = min(lowest, values.min()), max(highest, values.max())
                unnormalised |= not np.allclose(values.sum(axis=0), 1, atol=5 * _SLACK)
        self.found_kind = self.kind
        if self.kind == "auto":
            if lowest > -_SLACK and highest > 1 + _SLACK:
                raise core.DataError(
                    f"{example}: the scores run from 0 to {highest:g}, which could be logits or "
                    "scaled probabilities. Set features.kind=logits, or scale them to 0..1."
                )
            self.found_kind = (
                "logits"
                if lowest <= -_SLACK
                else "independent"
                if unnormalised
                else "probabilities"
            )
        return self

    @property
    def notes(self) -> list[str]:
        layout = f" in {self.found_layout.upper()} order" * (self.found_layout != "auto")
        return [f"Given scores are read as {self.found_kind}{layout}; masks as hard labels."]

    def extract(self, photo: core.Photo, regions: core.Regions) -> np.ndarray:
        if self.classes is None:
            raise core.ModelError("given is not fitted yet: call fit(photos, classes) first.")
        source, name = attachment(photo, "scores")
        values = self._values(source, name, photo)
        if values is None:
            return pooling.majority(self._labels(source, name, photo), regions, len(self.classes))
        if self.found_kind == "logits":
            values = np.exp(values - values.max(axis=0))
            values /= values.sum(axis=0)
        elif values.min() < -_SLACK or values.max() > 1 + _SLACK:
            raise core.DataError(
                f"{name}: these are not {self.found_kind} scores in 0..1. "
                "For logits, set features.kind=logits."
            )
        if values.ndim == 3:
            pooled, names = pooling.pixel_means(values, regions), self._channel_names(len(values))
        else:
            pooled, names = self._by_region(source, name, photo, values.T, regions)
        return pooled.clip(0, 1) @ self._columns(names, name)

    def _values(
        self, source: Any, name: str, photo: core.Photo, deciding: bool = False
    ) -> np.ndarray | None:
        """Scores with the channels first, or None for hard labels."""
        suffix = source.suffix.lower() if isinstance(source, Path) else ""
        if suffix in core.IMAGE_SUFFIXES:
            return None
        with core.reading(name, "as scores"):
            if suffix in (".csv", ".tsv"):
                return read_table(source, [it.name for it in self.classes]).rows_for(photo)[1].T
            array = load_array(source)
            while array.ndim > 2 and len(array) == 1:
                array = array[0]
            if array.ndim == 2 and (
                array.dtype.kind in "biu"
                or ((array == np.rint(array)).all() and same_aspect(array.shape, photo.shape))
            ):
                return None
            if not np.isfinite(array).all():
                raise ValueError("it holds NaN or infinite values")
            if array.ndim == 2:
                return np.array(array.T, np.float32)
            layout = self._layout(array.shape, name, photo)
            self.found_layout = layout if deciding else self.found_layout
            return np.ascontiguousarray(
                array if layout == "chw" else array.transpose(2, 0, 1), np.float32
            )

    def _layout(self, shape: tuple[int, ...], name: str, photo: core.Photo) -> str:
        readings = (
            {"chw": (shape[0], shape[1:]), "hwc": (shape[-1], shape[:-1])}
            if len(shape) == 3
            else {}
        )
        fitting = [
            layout
            for layout, (channels, size) in readings.items()
            if self.found_layout in ("auto", layout)
            and self._channel_names(channels)
            and same_aspect(size, photo.shape)
        ]
        if len(fitting) > 1:
            raise core.DataError(
                f"{name}: either end of its shape {shape} could be the classes. "
                "Set features.layout=chw or features.layout=hwc."
            )
        if not fitting:
            raise core.DataError(
                f"{name}: its shape {shape} is not {len(self.channels or self.classes)} classes "
                "by a map "
                f"with the aspect of the photo, {photo.shape}. "
                "Name other channels with features.channels=[...]."
            )
        return fitting[0]

    def _channel_names(self, count: int) -> Sequence[str]:
        """Channels follow the list of classes, or else their ids. Empty if neither fits."""
        by_id = {it.id: it.name for it in self.classes}
        orders = (
            [self.channels]
            if self.channels
            else [list(by_id.values()), [by_id.get(it, "") for it in range(max(by_id) + 1)]]
        )
        return next((order for order in orders if len(order) == count), ())

    def _columns(self, names: Sequence[str], source: str) -> np.ndarray:
        """(channels, K) ones. A channel of another class is dropped, but every class needs one."""
        columns = np.zeros((len(names), len(self.classes)), np.float32)
        for k, it in enumerate(self.classes):
            exact = [name == it.name for name in names]
            columns[:, k] = (
                exact
                if any(exact)
                else [name.casefold() in (it.name.casefold(), str(it.id)) for name in names]
            )
            if not columns[:, k].any():
                raise core.DataError(f"{source}: it has no score for the class '{it.name}'.")
        return columns / columns.sum(axis=0)

    def _by_region(
        self, source: Any, name: str, photo: core.Photo, rows: np.ndarray, regions: core.Regions
    ) -> tuple[np.ndarray, Sequence[str]]:
        numbers, names = None, self._channel_names(rows.shape[1])
        if isinstance(source, Path) and source.suffix.lower() in (".csv", ".tsv"):
            table = read_table(source, [it.name for it in self.classes])
            numbers, names = table.rows_for(photo)[0], table.columns
        if "regions" not in photo.attachments:
            raise core.DataError(
                f"{name}: scores for regions need those regions. Set attachments.regions=DIR."
            )
        with core.reading(name, "for these regions"):
            return pooling.row_means(rows, numbers, *region_numbers(photo), regions), names

    def _labels(self, source: Any, name: str, photo: core.Photo) -> core.Runs:
        """A mask of ids or colours, as class positions."""
        keys, void = [it.id for it in self.classes], list(self.void)
        if isinstance(source, Path) and source.suffix.lower() in core.IMAGE_SUFFIXES:
            mask = core.read_mask(source)
            values, colours = (
                mask.runs.decode(),
                [int(core.pack_colour(it.colour)) for it in self.classes],
            )
            if mask.kind == "colour" or (
                mask.kind == "grey" and not np.isin(mask.runs.values, [*keys, *void]).all()
            ):
                keys, void = colours, [0]
                values = values if mask.kind == "colour" else values * 0x010101
        else:
            values = np.squeeze(load_array(source)).astype(np.int64)
        runs = core.Runs.encode(fitted_to(values, photo, name))
        position = dict.fromkeys(void, -1) | {key: index for index, key in enumerate(keys)}
        found, inverse = np.unique(runs.values, return_inverse=True)
        if unknown := [it for it in found.tolist() if it >= 0 and it not in position]:
            raise core.DataError(
                f"{name}: its value {unknown[0]} is no class's id or colour. "
                f"If it means no answer, set features.void=[{unknown[0]}]."
            )
        return runs.with_values(np.array([position.get(it, -1) for it in found.tolist()])[inverse])
