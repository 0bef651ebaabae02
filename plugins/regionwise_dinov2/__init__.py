"""Tokens of DINOv2-small (Oquab et al., 2023), on onnxruntime."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import attrs
import numpy as np
from attrs.validators import deep_iterable, ge, gt, in_, le, min_len, optional

import core

PATCH = 14  # pixels along a token's side


@attrs.define(kw_only=True)
class Dinov2:
    """A pretrained transformer: its tokens are pooled over regions, or shared by fine cells."""

    side: int = attrs.field(default=476, validator=[ge(14), le(2002)])  # the long side that it sees
    zoom: float = attrs.field(default=3.0, validator=gt(0))  # most that a small photo is enlarged
    layers: tuple[int, ...] = attrs.field(  # whose tokens are joined
        default=(12,), validator=deep_iterable(in_(range(1, 13)), min_len(1))
    )
    precision: Literal["float32", "int8"] = "float32"
    keys: int | None = attrs.field(  # the tokens that each one attends to; null is all
        default=None, validator=optional([ge(128), le(1024)])
    )
    weights: Path | None = None  # a folder with model.safetensors, instead of the hub
    revision: str = "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # of facebook/dinov2-small
    checksum: str = core.learned()  # of the weights that training used
    shares_tokens: bool | None = core.learned()  # whether it gives TokenFeatures or a matrix

    @property
    def requirements(self) -> core.Requirements:
        return core.Requirements(sees=self.side)

    def fit(
        self, photos: Sequence[core.Photo], classes: Any = (), regions: Sequence[core.Regions] = ()
    ) -> Self:
        """Fetch and pin the weights. Regions share tokens if all training regions are small."""
        from regionwise_dinov2.pooling import spanning
        from regionwise_dinov2.weights import checksum, locate

        self.checksum = checksum(locate(self.weights, self.revision, None))
        if len(regions):
            grids = (self._grid(photo.shape, photo.view) for photo in photos)
            large = (spanning(cut, grid).any() for cut, grid in zip(regions, grids))
            self.shares_tokens = not any(large)
        return self

    def extract(self, photo: core.Photo, regions: core.Regions) -> core.Features:
        from regionwise_dinov2 import pooling

        grid, shares = self.tokens(photo.pixels, photo.view), self.shares_tokens
        if shares is None:  # it was not fitted to any regions
            shares = not pooling.spanning(regions, grid.shape[:2]).any()
        if shares:
            return pooling.token_table(grid, photo.pixels, regions, self.precision)
        return pooling.matrix(grid, photo.pixels, regions)

    def tokens(self, pixels: np.ndarray, view: float | None = None) -> np.ndarray:
        """Return (rows, columns, 384 x layers) tokens for an (H, W, 3) RGB image."""
        from regionwise_dinov2.backbone import backbone
        from regionwise_dinov2.weights import locate

        file = locate(self.weights, self.revision, self.checksum)
        network = backbone(file, tuple(self.layers), self.precision, self.keys)
        view = view or max(pixels.shape[:2])
        return network.run(pixels, *self._grid(pixels.shape[:2], view), self._scale(view))

    def _scale(self, view: float) -> float:
        return min(self.side, self.zoom * view) / view

    def _grid(self, shape: tuple[int, ...], view: float) -> tuple[int, int]:
        """The rows and columns of tokens for a photo of this height and width."""
        rows, columns = (max(1, round(length * self._scale(view) / PATCH)) for length in shape)
        return rows, columns
