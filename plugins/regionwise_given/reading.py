"""Reading one photo's attachment, by what was decided for the set."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import core
from regionwise_given import channels, squares
from regionwise_given.arrays import attachment, is_picture, is_table, numbers_in
from regionwise_given.labels import read_labels
from regionwise_given.output import Labels, Scores
from regionwise_given.tables import read_table


@attrs.frozen(kw_only=True)
class Reader:
    classes: Sequence[core.Class]
    names: Sequence[str]  # of the channels, if the user gave them
    layout: str
    scale: int  # that divides a one-channel map of whole numbers; 0 if those are hard labels
    ids: dict[int, int]  # each hard label's class position, or -1 for no answer

    def read(self, photo: core.Photo) -> Scores | Labels:
        source, name = attachment(photo, "scores")
        with core.reading(name, "as scores"):
            if is_table(source):
                table = read_table(source, self.classes)
                numbers, rows = table.rows_for(photo)
                return Scores(rows.T, table.columns, numbers=numbers)
            array = None if is_picture(source) and not self.is_binary else numbers_in(source)
            if array is None:
                return self._labels(source, photo, name)
            if array.ndim != 2:
                return self._pixel_scores(array, photo, name)
            if not is_picture(source) and self.is_rows(array, photo):
                return Scores(np.array(array.T, np.float32))
            divisor = self._divisor(array)
            if not divisor:
                return self._labels(source, photo, name)
            if not self.is_binary:
                raise ValueError(
                    "one channel scores only two classes, and a table needs attachments.regions"
                )
            _require_upright(array.shape, photo, name)
            return Scores(np.array(array[None], np.float32) / divisor)

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def orders(self, count: int) -> list[list[str]]:
        """The classes that this many channels could be, the likeliest first."""
        if self.names:
            return [list(self.names)] * (len(self.names) == count)
        return channels.possible_orders(self.classes, count)

    def has_spare(self, count: int) -> bool:
        """Whether the number of channels alone does not show their classes."""
        return not (self.names or channels.exact_order(self.classes, count))

    def is_rows(self, array: np.ndarray, photo: core.Photo) -> bool:
        """Whether a 2-D array has a row for each given region."""
        count = array.shape[1]
        if "regions" not in photo.attachments or array.shape == photo.shape:
            return False
        could_be_map = fits(array.shape, photo) or array.dtype.kind != "f"
        return bool(self.orders(count)) and not (self.has_spare(count) and could_be_map)

    def _divisor(self, array: np.ndarray) -> int:
        if array.dtype.kind == "f":
            return 1 if (array != np.rint(array)).any() else self.scale
        if self.scale == 1 and array.min() >= 0:  # a mask, for a model that was fitted to scores
            return 0
        return min(self.scale, np.iinfo(array.dtype).max)

    def _labels(self, source: Any, photo: core.Photo, name: str) -> Labels:
        labels = Labels(*read_labels(source, self.classes, self.ids))
        _require_upright(labels.values.shape, photo, name)
        return labels

    def _pixel_scores(self, array: np.ndarray, photo: core.Photo, name: str) -> Scores:
        readings = {"chw": array, "hwc": array.transpose(2, 0, 1)} if array.ndim == 3 else {}
        doubts = {
            layout: (
                not fits(chw.shape[1:], photo),
                self.has_spare(len(chw)),
                squares.is_misfit(chw.shape[1:], photo.shape),
            )
            for layout, chw in readings.items()
            if self.layout in ("auto", layout)
            and self.orders(len(chw))
            and (fits(chw.shape[1:], photo) or not self.has_spare(len(chw)))
        }
        layouts = [layout for layout in doubts if doubts[layout] == min(doubts.values())]
        if len(layouts) > 1:
            raise core.DataError(
                f"{name}: either end of its shape {array.shape} could be the classes. "
                "Set features.layout=chw or features.layout=hwc."
            )
        if not layouts:
            count = len(self.names or channels.own_classes(self.classes))
            raise core.DataError(
                f"{name}: its shape {array.shape} is not {count} classes by a map. "
                "Name other channels with features.channels=[...]."
            )
        _require_upright(readings[layouts[0]].shape[1:], photo, name)
        return Scores(np.ascontiguousarray(readings[layouts[0]], np.float32), layout=layouts[0])


def fits(shape: tuple[int, ...], photo: core.Photo) -> bool:
    return shape[0] == shape[1] or core.same_aspect(shape, photo.shape)


def _require_upright(shape: tuple[int, ...], photo: core.Photo, name: str) -> None:
    """Any other map is stretched over the photo, as the photo was for the model."""
    if not fits(shape, photo) and core.same_aspect(shape[::-1], photo.shape):
        raise core.DataError(
            f"{name}: its shape {shape} does not fit the photo's {photo.shape}. It has the "
            "photo's aspect turned on its side, so the two axes are swapped, or it is not upright."
        )
