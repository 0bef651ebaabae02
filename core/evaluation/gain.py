"""What context changed, and whether that could be chance."""

from collections.abc import Sequence

import attrs
import numpy as np

from core.evaluation.scores import mean_ratio
from core.evaluation.tally import Tally

_FEWEST_GROUPS = 5  # four groups all gain by chance once in 16 times


@attrs.frozen
class Gain:
    """Refined minus visual, with a 95% interval from a jackknife over groups of test images.

    With few groups, a percentile bootstrap is too narrow, and this with Student's t is not.
    """

    value: float
    low: float
    high: float
    images: int
    groups: int
    measure: str = "region_accuracy"

    @classmethod
    def of(cls, tallies: Sequence[Tally], measure: str = "region_accuracy") -> "Gain":
        """The mean over runs. A group that several runs tested is left out of all at once."""
        from scipy.special import stdtrit

        names = np.unique([group for tally in tallies for group in tally.groups])
        gains = np.zeros(len(names) + 1)  # without each group in turn, and last with all
        for tally in tallies:
            counts = tally.ratios(measure)
            by_group = np.zeros((len(gains), *counts.shape[1:]), np.int64)
            np.add.at(by_group, names.searchsorted(tally.groups), counts)
            rest = counts.sum(axis=0) - by_group
            visual, refined = mean_ratio(rest[:, :, 0], rest[:, :, 1]).T
            gains += (refined - visual) / len(tallies)
        value, count = gains[-1], len(names)
        margin = np.inf
        if count >= _FEWEST_GROUPS:
            margin = stdtrit(count - 1, 0.975) * np.sqrt(count - 1) * gains[:-1].std()
        low, high = np.clip([value - margin, value + margin], -1, 1).tolist()
        images = len({image for tally in tallies for image in tally.images})
        return cls(float(value), low, high, images, count, measure)

    @property
    def verdict(self) -> str:
        return "helps" if self.low > 0 else "hurts" if self.high < 0 else "no evidence"

    @property
    def interval(self) -> str:
        if self.groups < _FEWEST_GROUPS:
            return f"unknown with under {_FEWEST_GROUPS} independent images"
        return f"{100 * self.low:+.2f} to {100 * self.high:+.2f}"


def gains_of(tally: Tally) -> dict[str, Gain]:
    """One run's gains, by their names in metrics.json and summary.csv."""
    if tally.overlaps is None:  # from a study file of format 1
        return {"gain": Gain.of([tally])}
    return {"gain": Gain.of([tally]), "miou_gain": Gain.of([tally], "miou")}
