"""A bag of SIFT words."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from attrs.validators import deep_iterable, ge, gt, min_len

import core


@attrs.define(kw_only=True)
class Sift:
    """A histogram of visual words, from descriptors at detected keypoints and on a grid."""

    words: int = attrs.field(default=300, validator=ge(2))
    step: int = attrs.field(default=4, validator=ge(1))  # of the grid, in pixels
    sizes: tuple[float, ...] = attrs.field(  # grid keypoints alternate between these sizes
        default=(2.0, 4.0), validator=deep_iterable(gt(0), min_len(1))
    )
    side: int = attrs.field(default=480, validator=ge(16))  # larger photos are reduced to this
    seed: int = 0
    vocabulary: np.ndarray = core.learned()
    requirements = core.Requirements(max_regions=2_000)

    def fit(self, photos: Sequence[core.Photo]) -> Self:
        from regionwise_sift.words import learn_vocabulary

        self.vocabulary = learn_vocabulary(photos, self._describe, self.words, self.seed)
        return self

    def extract(self, photo: core.Photo, regions: core.Regions) -> np.ndarray:
        from regionwise_sift.words import histograms

        if self.vocabulary is None:
            raise core.ModelError("sift has no vocabulary yet: call fit(photos) first.")
        return histograms(*self._describe(photo), self.vocabulary, regions)

    def _describe(self, photo: core.Photo) -> tuple[np.ndarray, np.ndarray]:
        from regionwise_sift.descriptors import describe

        return describe(photo, self.step, self.sizes, self.side)
