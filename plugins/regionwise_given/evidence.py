"""What the training labels say about given scores: how to read them, and whether they fit."""

from collections.abc import Sequence

import attrs
import numpy as np

import core
from regionwise_given import squares

GRID = (96, 96)  # the points of each photo that are compared
_FEWEST_TO_PAIR = 8


@attrs.frozen(eq=False)
class Evidence:
    """The given labels and the truth at the same points of a few photos."""

    given: np.ndarray  # (photos, points) a class, or from K a label of no class; -1 for none
    truth: np.ndarray  # (photos, points)
    class_count: int

    @property
    def counts(self) -> np.ndarray:
        """(photos, L, K) points with each label and each true class."""
        labels = max(self.class_count, self.given.max() + 1)
        counts = np.zeros((len(self.given), labels, self.class_count), np.int32)
        photo, point = np.nonzero((self.truth >= 0) & (self.given >= 0))
        np.add.at(counts, (photo, self.given[photo, point], self.truth[photo, point]), 1)
        return counts

    @property
    def accuracy(self) -> float:
        return _agreement(self.given, self.truth).mean()

    @property
    def is_best_numbering(self) -> bool:
        """Whether no other pairing of labels and classes would be much more often right."""
        from scipy.optimize import linear_sum_assignment

        total = self.counts.sum(axis=0)
        best = total[linear_sum_assignment(total, maximize=True)].sum()
        return bool(total.trace() >= 0.8 * best)

    @property
    def information(self) -> float:
        """The mutual information of labels and truth, which does not depend on their numbering."""
        pairs = attrs.evolve(self, given=np.where(self.given < 0, self.given.max() + 1, self.given))
        joint = pairs.counts.sum(axis=0)
        joint = joint / max(joint.sum(), 1)
        apart = joint.sum(axis=0) * joint.sum(axis=1, keepdims=True)
        return float(joint[joint > 0] @ np.log(joint[joint > 0] / apart[joint > 0]))

    @property
    def is_shuffled(self) -> bool:
        """Whether the labels fit other photos as well as their own.

        Such labels can be well above chance, since the sky is at the top of every photo.
        """
        count = len(self.truth)
        if count < _FEWEST_TO_PAIR or (self.truth >= 0).mean(axis=1).min() < 0.2:
            return False

        def with_others(maps: np.ndarray, truth: np.ndarray) -> np.ndarray:
            turns = [_agreement(maps, np.roll(truth, turn, axis=0)) for turn in range(1, count)]
            return np.mean(turns, axis=0)

        room = 1 - with_others(self.truth, self.truth).mean()
        if room < 0.2 or 1 - with_others(self.given, self.given).mean() < room / 2:
            return False  # the truth, or the model, is much the same for every photo
        own, others = _agreement(self.given, self.truth), with_others(self.given, self.truth)
        if own.mean() > 1.1 * others.mean():
            return False
        gains = (own - others) / room
        return bool(gains.mean() < 0.05 and gains.mean() + 2 * gains.std() / count**0.5 < 0.15)

    def require_agreement(self, names: Sequence[str], example: str) -> None:
        """`names` are what the message calls each label."""
        counts = self.counts
        about = f"The given scores, such as {example},"
        if swapped := core.swapped_labels(counts):
            pairs = [f"{names[label]} on {names[kind]}" for label, kind in swapped.items()]
            raise core.DataError(
                f"{about} agree with the truth far better with their ids shifted or swapped: they "
                f"put {', '.join(pairs[:4])}. Name the class of each channel or id, from 0, with "
                "'features.channels=[...]'."
            )
        if core.at_chance(counts) or self.is_shuffled:
            raise core.DataError(
                f"{about} agree with the truth at about chance ({self.accuracy:.0%} of the pixels "
                f"of {len(counts)} photos). Are they for other photos, or are their ids shifted "
                "('features.channels=[...]')? To use them as they are, set features.verify=false."
            )


def best_way(by_way: dict[str, Evidence]) -> str | None:
    """How square maps were made, if the labels show it."""
    second, first = sorted(squares.WAYS, key=lambda way: by_way[way].information)[-2:]
    rival = by_way[second if first == "stretched" else "stretched"].information
    return first if by_way[first].information > 1.02 * rival + 0.001 else None


def _agreement(maps: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(photos,) the share of each one's labelled points that are right."""
    return ((maps == truth) & (truth >= 0)).sum(axis=1) / (truth >= 0).sum(axis=1).clip(1)
