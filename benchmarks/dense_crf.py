"""DenseCRF (Krähenbühl and Koltun, 2011) through pydensecrf, and its tuning."""

from collections.abc import Callable, Sequence

import attrs
import cv2
import numpy as np

import core
from benchmarks.common import scored

_CHOICES = {
    "weight": (1, 2, 4, 8),
    "reach": (5, 15, 50),
    "tolerance": (3, 8, 20),
    "smoothing": (0, 1, 3),
}
_TUNING_PIXELS = 3_000_000


def bilinear(logits: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.array([cv2.resize(plane, shape[1::-1]) for plane in logits])


@attrs.frozen
class DenseCrf:
    """Five iterations, with a kernel on place and colour and one on place alone."""

    weight: float = 4
    reach: float = 15
    tolerance: float = 8
    smoothing: float = 1

    def __call__(self, pixels: np.ndarray, logits: np.ndarray) -> np.ndarray:
        from pydensecrf.densecrf import DenseCRF2D

        height, width = pixels.shape[:2]
        field = DenseCRF2D(width, height, len(logits))
        field.setUnaryEnergy(-bilinear(logits, pixels.shape).reshape(len(logits), -1))
        field.addPairwiseGaussian(sxy=3, compat=self.smoothing)
        field.addPairwiseBilateral(self.reach, self.tolerance, np.array(pixels), self.weight)
        return np.argmax(field.inference(5), axis=0).reshape(height, width)

    @classmethod
    def tuned(
        cls,
        logits: Callable[[core.Photo], np.ndarray],
        samples: Sequence[core.Sample],
        classes: int,
    ) -> "DenseCrf":
        """One setting after another, by mIoU on an even spread of these samples."""
        pixels = sum(np.prod(sample.photo.shape) for sample in samples)
        samples, best, known = samples[:: pixels // _TUNING_PIXELS + 1], cls(), {}

        def miou(crf: DenseCrf) -> float:
            if crf not in known:
                known[crf] = scored(
                    lambda photo: crf(photo.pixels, logits(photo)), samples, classes
                )
            return known[crf][0]

        for name, values in _CHOICES.items():
            best = max((attrs.evolve(best, **{name: value}) for value in values), key=miou)
        return best
