"""The counts that score a run, and every figure that follows from them."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

METRICS = ("region_accuracy", "pixel_accuracy", "class_accuracy", "miou")
COUNTS = ("regions", "known", "visual", "refined", "fixed", "broken")

_RESAMPLES = 2_000
_FEWEST_IMAGES = 5  # below this a bootstrap interval is no evidence


@attrs.frozen(eq=False)
class Tally:
    """Confusion matrices are (2, K, K + 1): visual and refined, truth, and prediction or none."""

    images: list[str]
    counts: np.ndarray  # (I, 6) regions of each image, in the order of COUNTS
    region_confusion: np.ndarray
    pixel_confusion: np.ndarray
    reachable_pixels: int  # labelled correctly if each region got its best class
    gaps: np.ndarray  # (I,) see Labelling.gap; NaN where the refiner gives no bound
    drivers: dict[str, list[int]]  # labels fixed and broken, by the term that most favoured them
    seconds: float  # in the refiner, summed over images

    def count(self, name: str) -> np.ndarray:
        return self.counts[:, COUNTS.index(name)]

    def total(self, name: str) -> int:
        return int(self.count(name).sum())

    @property
    def visual(self) -> dict[str, float]:
        return _metrics(self.region_confusion[0], self.pixel_confusion[0])

    @property
    def refined(self) -> dict[str, float]:
        return _metrics(self.region_confusion[1], self.pixel_confusion[1])

    @property
    def unknown_share(self) -> float:
        return 1 - self.total("known") / self.total("regions")

    @property
    def best_pixel_accuracy(self) -> float:
        return self.reachable_pixels / max(1, int(self.pixel_confusion[0].sum()))

    @property
    def optimality(self) -> dict[str, Any] | None:
        """How many images were proven optimal, if the refiner gives bounds."""
        if np.isnan(self.gaps).all():
            return None
        proven = int((self.gaps == 0).sum())
        return {
            "proven": proven,
            "images": len(self.gaps),
            "largest_gap": float(np.nanmax(self.gaps)),
        }


def _metrics(regions: np.ndarray, pixels: np.ndarray) -> dict[str, float]:
    scores = (_accuracy(regions), _accuracy(pixels), _mean(recalls(pixels)), _mean(ious(pixels)))
    return dict(zip(METRICS, scores))


def _accuracy(confusion: np.ndarray) -> float:
    return float(confusion.trace() / max(1, confusion.sum()))


def _mean(values: np.ndarray) -> float:
    return 0.0 if np.isnan(values).all() else float(np.nanmean(values))


def recalls(confusion: np.ndarray) -> np.ndarray:
    """(K,) NaN for a class that is not in the truth."""
    with np.errstate(invalid="ignore"):
        return confusion.diagonal() / confusion.sum(axis=1)


def ious(confusion: np.ndarray) -> np.ndarray:
    """(K,) NaN for a class that is in neither truth nor prediction."""
    hits = confusion.diagonal()
    with np.errstate(invalid="ignore"):
        return hits / (confusion.sum(axis=1) + confusion.sum(axis=0)[:-1] - hits)


@attrs.frozen
class Gain:
    """The change in region accuracy, with its 95% paired bootstrap interval over images."""

    value: float
    low: float
    high: float
    images: int

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> "Gain":
        """An image that several splits tested is resampled as one, since its results are alike."""
        _, image = np.unique([name for it in tallies for name in it.images], return_inverse=True)
        known, fixed, broken = (
            np.bincount(image, np.concatenate([it.count(name) for it in tallies]))
            for name in ("known", "fixed", "broken")
        )
        change, rng = fixed - broken, np.random.default_rng(0)
        gains = []
        for _ in range(_RESAMPLES // 100):
            picks = rng.integers(len(known), size=(100, len(known)))
            gains.append(change[picks].sum(axis=1) / np.maximum(known[picks].sum(axis=1), 1))
        low, high = np.percentile(gains, [2.5, 97.5])
        return cls(float(change.sum() / max(known.sum(), 1)), float(low), float(high), len(known))

    @property
    def verdict(self) -> str:
        if self.images < _FEWEST_IMAGES or self.low <= 0 <= self.high:
            return "no evidence"
        return "helps" if self.low > 0 else "hurts"

    @property
    def interval(self) -> str:
        return f"{100 * self.low:+.2f} to {100 * self.high:+.2f}"
