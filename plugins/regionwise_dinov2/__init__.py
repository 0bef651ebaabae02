"""Tokens of DINOv2-small (Oquab et al., 2023), on onnxruntime."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import attrs
import numpy as np
from attrs.validators import deep_iterable, ge, gt, in_, le, min_len

import core


@attrs.define(kw_only=True)
class Dinov2:
    """A pretrained transformer: its tokens are pooled over regions, or shared by fine cells."""

    side: int = attrs.field(default=476, validator=[ge(14), le(2002)])  # the long side that it sees
    zoom: float = attrs.field(default=3.0, validator=gt(0))  # most that a small photo is enlarged
    layers: tuple[int, ...] = attrs.field(  # whose tokens are joined
        default=(12,), validator=deep_iterable(in_(range(1, 13)), min_len(1))
    )
    precision: Literal["float32", "int8"] = "float32"
    weights: Path | None = None  # a folder with model.safetensors, instead of the hub
    revision: str = "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # of facebook/dinov2-small
    checksum: str = core.learned()  # of the weights that training used

    def fit(self, photos: Sequence[core.Photo]) -> Self:
        """Nothing is learned; this pins the weights, and fetches them before the work starts."""
        from regionwise_dinov2.weights import checksum, locate

        self.checksum = checksum(locate(self.weights, self.revision, None))
        return self

    def extract(self, photo: core.Photo, regions: core.Regions) -> core.Features:
        from regionwise_dinov2.pooling import region_features

        return region_features(self.tokens(photo.pixels), photo.pixels, regions, self.precision)

    def tokens(self, pixels: np.ndarray) -> np.ndarray:
        """(rows, columns, 384 x layers) for an RGB image."""
        from regionwise_dinov2.backbone import backbone
        from regionwise_dinov2.weights import locate

        file = locate(self.weights, self.revision, self.checksum)
        side = min(self.side, self.zoom * max(pixels.shape))
        return backbone(file, tuple(self.layers), self.precision).run(pixels, side)
