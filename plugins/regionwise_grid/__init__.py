"""A regular grid of fine cells."""

import functools

import attrs
import numpy as np
from attrs.validators import ge

import core


@attrs.frozen(kw_only=True)
class Grid:
    """Near-square cells in reading order, for features that see inside a coarse token."""

    cells: int = attrs.field(default=100, validator=ge(1))  # along the long side
    smallest: float = attrs.field(default=1.0, validator=ge(1))  # side of a cell, in pixels
    align: int = attrs.field(default=4, validator=ge(1))  # the short side's count is a multiple
    requirements = core.Requirements(worth_storing=False)

    def segment(self, photo: core.Photo) -> core.Regions:
        most = round(photo.view / self.smallest / self.align) * self.align
        cells = min(self.cells, max(most, self.align))
        if (share := max(photo.shape) / photo.view) != 1:  # a tile
            cells = max(round(cells * share / self.align), 1) * self.align
        return _grid(photo.shape, cells, self.align)


@functools.lru_cache(maxsize=8)
def _grid(shape: tuple[int, int], cells: int, align: int) -> core.Regions:
    height, width = shape
    wanted = [cells * side / max(shape) for side in shape]
    counts = [
        cells if count == cells else round(count / align) * align or max(1, round(count))
        for count in wanted
    ]
    rows, columns = min(counts[0], height), min(counts[1], width)
    if rows * columns > core.MAX_REGIONS:
        raise core.ConfigError(
            f"{rows} x {columns} cells are past the limit of {core.MAX_REGIONS:,}."
        )
    row_of = (2 * np.arange(height) + 1) * rows // (2 * height)
    column_of = (2 * np.arange(width) + 1) * columns // (2 * width)
    starts = np.arange(height)[:, None] * width + column_of.searchsorted(np.arange(columns))
    values = row_of[:, None] * columns + np.arange(columns)
    return core.Regions(core.Runs(shape, starts.ravel().astype(np.int32), values.ravel()))
