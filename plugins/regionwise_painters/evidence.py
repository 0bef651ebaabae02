"""What the network is told of a pixel: its candidates, their votes, and the photo around it."""

import functools

import attrs
import cv2
import numpy as np

import core
from regionwise_painters.draft import RANKS, Draft
from regionwise_painters.votes import Lattice, lattices, vote

_LEAD, _REACH = 3.0, 1 / 200  # what is in doubt: in logits, and as a share of the view
_SPACINGS = (1 / 200, 1 / 80, 1 / 32)  # of the view
_TOLERANCE = 15.0
_STEPS = (1, 2, 4, 8)  # pixels to the neighbours in each of the ever more blurred photos
_CODE = 12  # values that name a class
_LOWEST = -12.0  # logit that the network tells from a lower one
_VOTES, _LOOKS = 2 * RANKS * len(_SPACINGS), 11 * len(_STEPS) - 3
WIDTH = RANKS + _VOTES + _LOOKS + 2 * _CODE
BY_CLASS = slice(WIDTH - 2 * _CODE, WIDTH)  # the inputs that name the two likeliest classes


def in_doubt(draft: Draft) -> np.ndarray:
    return draft.doubtful(_LEAD, _REACH * draft.view)


@attrs.frozen(eq=False)
class Evidence:
    draft: Draft

    def of(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(P, WIDTH) inputs, and the (P, RANKS) logits and classes of the candidates."""
        draft, inputs = self.draft, np.empty((len(pixels), WIDTH), np.float32)
        logits, channels = draft.candidates(pixels)
        classes = draft.scores.classes[channels]
        inputs[:, :RANKS] = logits.clip(_LOWEST)
        votes = np.empty((len(_SPACINGS), len(pixels), 2 * RANKS), np.float32)
        for lattice, own in zip(self._lattices, votes):
            vote(lattice, draft.colours, pixels, channels, _TOLERANCE, own)
        votes = np.log(votes + np.float32(0.01))
        _fill(votes, self._blurred, pixels, classes, _codes(), inputs[:, RANKS:])
        return inputs, logits, classes

    @functools.cached_property
    def _lattices(self) -> list[Lattice]:
        return lattices(self.draft, [spacing * self.draft.view for spacing in _SPACINGS])

    @functools.cached_property
    def _blurred(self) -> np.ndarray:
        """(levels, H, W, 3), with a margin of the longest step."""
        levels = [np.pad(self.draft.colours, [(_STEPS[-1],) * 2] * 2 + [(0, 0)], "symmetric")]
        for step in _STEPS[1:]:
            levels.append(cv2.blur(levels[-1], (step + 1, step + 1)))
        return np.array(levels)


@functools.cache
def _codes() -> np.ndarray:
    """(classes, _CODE): one-hot for the first few, and then fixed patterns of a few ones."""
    numbers = np.arange(1, 1 << _CODE)
    bits = numbers[:, None] >> np.arange(_CODE) & 1
    return bits[np.argsort(bits.sum(axis=1), kind="stable")].astype(np.float32)


@core.fast_kernel
def _fill(
    votes: np.ndarray,
    blurred: np.ndarray,
    pixels: np.ndarray,
    classes: np.ndarray,
    codes: np.ndarray,
    inputs: np.ndarray,
) -> None:
    margin = _STEPS[-1]
    width = blurred.shape[2] - 2 * margin
    for p in range(len(pixels)):
        row, at = inputs[p], 0
        y, x = pixels[p] // width + margin, pixels[p] % width + margin
        for level in range(len(votes)):
            for value in range(2 * RANKS):
                row[at + value] = votes[level, p, value]
            at += 2 * RANKS
        for level, step in enumerate(_STEPS):
            if level:  # differences only: by its colour, a network would memorise an object
                for band in range(3):
                    finer = np.float32(blurred[level - 1, y, x, band])
                    row[at + band] = finer - np.float32(blurred[level, y, x, band])
                at += 3
            luma = np.float32(blurred[level, y, x, 0])
            for down, right in (
                (-1, -1),
                (-1, 0),
                (-1, 1),
                (0, -1),
                (0, 1),
                (1, -1),
                (1, 0),
                (1, 1),
            ):
                other = blurred[level, np.uint32(y + down * step), np.uint32(x + right * step), 0]
                row[at] = np.float32(other) - luma
                at += 1
        for rank in range(2):
            for value in range(_CODE):
                row[at + value] = codes[classes[p, rank], value]
            at += _CODE
