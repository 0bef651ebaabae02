"""A first mask, by bilinear interpolation, which a painter then corrects where it is in doubt."""

from functools import cached_property

import attrs
import cv2
import numpy as np

import core
from regionwise_painters.logits import logit_map, scaled

RANKS = 3  # the likeliest classes at a pixel, among which a painter chooses
_HOPELESS = 9.0  # a class whose logit is everywhere this far behind is left out


@attrs.frozen(eq=False)
class Draft:
    scene: core.Scene
    labelling: core.Labelling
    scores: core.ScoreMap
    view: float  # the photo's, at the size of the draft
    best: np.ndarray  # (RANKS, H, W) the highest logits, in descending order
    channels: np.ndarray  # (RANKS, H, W) and theirs among `scores.classes`

    @classmethod
    def of(cls, scene: core.Scene, labelling: core.Labelling, side: float) -> "Draft":
        """At the photo's size, reduced if its view passes `side`, but never below the scores'."""
        if scene.photo is None:
            raise core.DataError("it needs the scene's photo.")
        scores, full = _contenders(logit_map(scene, labelling)), scene.regions.shape
        factor = min(1, max(side / scene.photo.view, scores.logits.shape[2] / full[1]))
        shape = max(1, round(full[0] * factor)), max(1, round(full[1] * factor))
        best = np.full((RANKS, *shape), -1e30, np.float32)
        channels = np.zeros(best.shape, np.int16)
        for channel, plane in enumerate(scores.logits):
            _rank(
                scaled(plane, shape).ravel(),
                channel,
                *best.reshape(RANKS, -1),
                *channels.reshape(RANKS, -1),
            )
        return cls(scene, labelling, scores, scene.photo.view * factor, best, channels)

    @property
    def shape(self) -> tuple[int, int]:
        return self.best.shape[1:]

    @cached_property
    def colours(self) -> np.ndarray:
        """(H, W, 3) uint8 luma and chroma."""
        assert self.scene.photo
        pixels = self.scene.photo.pixels
        if pixels.shape[:2] != self.shape:
            pixels = cv2.resize(pixels, self.shape[::-1], interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)

    def doubtful(self, lead: float, reach: float) -> np.ndarray:
        """The flat indices of the pixels with less of a lead, or within `reach` of a boundary."""
        labels, marked = self.channels[0], np.zeros(self.shape, bool)
        marked[1:] |= labels[1:] != labels[:-1]
        marked[:, 1:] |= labels[:, 1:] != labels[:, :-1]
        near = cv2.dilate(
            marked.view(np.uint8),
            np.ones((2 * max(1, round(reach)),) * 2),
            anchor=(max(1, round(reach)) - 1,) * 2,
        )
        return np.flatnonzero(near.view(bool) | (self.best[0] - self.best[1] < lead))

    def candidates(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(P, RANKS) logits, less the best, and (P, RANKS) their channels."""
        best, channels = at_pixels(self.best, pixels), at_pixels(self.channels, pixels)
        return best - best[:, :1], channels

    def prediction(self, pixels: np.ndarray, changes: np.ndarray) -> core.Prediction:
        """The mask at the photo's size, after adding (P, RANKS) changes to these pixels' logits."""
        regions, classes = self.scene.regions, self.scores.classes.astype(np.int16)
        winners, leads = self.channels[0].copy(), self.best[0] - self.best[1]
        _correct(
            self.best.reshape(RANKS, -1),
            self.channels.reshape(RANKS, -1),
            pixels,
            changes,
            winners.ravel(),
            leads.ravel(),
        )
        margins = np.tanh(leads / 2)
        if self.shape != regions.shape:
            places = map(core.centres, regions.shape, self.shape)
            winners, margins = core.enlarged(winners, margins, *places)
        labels = core.Runs.encode(winners)
        labels = labels.with_values(classes[labels.values])
        if regions.runs.values.min() < 0:
            labels = core.Runs.encode(np.where(regions.label_map < 0, -1, labels.decode()))

        def probabilities() -> np.ndarray:
            logits = np.stack([scaled(plane, self.shape) for plane in self.scores.logits], axis=2)
            table = logits.reshape(-1, len(classes))
            for rank in range(min(RANKS, len(classes))):
                table[pixels, self.channels[rank].take(pixels)] += changes[:, rank]
            full = np.zeros((*regions.shape, self.scene.scores.shape[1]), np.float32)
            for label, plane in zip(classes, core.softmax(table).T):
                full[..., label] = scaled(plane.reshape(self.shape), regions.shape)
            return core.led_by(labels.decode().ravel(), full.reshape(labels.size, -1)).reshape(
                full.shape
            )

        return core.Prediction(self.scene, self.labelling, labels, probabilities, margins)


@core.kernel
def at_pixels(planes: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """(P, RANKS) from (RANKS, H, W) planes and flat indices."""
    flat, values = planes.reshape(RANKS, -1), np.empty((len(pixels), RANKS), planes.dtype)
    for p in range(len(pixels)):
        for rank in range(RANKS):
            values[p, rank] = flat[rank, np.uint64(pixels[p])]
    return values


def _contenders(scores: core.ScoreMap) -> core.ScoreMap:
    if len(scores.classes) <= 16:  # the search would cost more than it saves
        return scores
    top = scores.logits.max(axis=0)
    kept = [(top - plane).min() < _HOPELESS for plane in scores.logits]
    return core.ScoreMap(scores.classes[kept], scores.logits[kept])


@core.fast_kernel
def _rank(
    logits: np.ndarray,
    channel: int,
    first: np.ndarray,
    second: np.ndarray,
    third: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    thirds: np.ndarray,
) -> None:
    """Put one channel in its place among each pixel's best three. Without branches, for SIMD."""
    new = np.int16(channel)
    for at in range(len(logits)):
        value, a, b, c = logits[at], first[at], second[at], third[at]
        one, two, three = firsts[at], seconds[at], thirds[at]
        thirds[at] = two if value > b else (new if value > c else three)
        seconds[at] = one if value > a else (new if value > b else two)
        firsts[at] = new if value > a else one
        first[at], second[at], third[at] = (
            max(a, value),
            max(b, min(a, value)),
            max(c, min(b, value)),
        )


@core.kernel
def _correct(
    best: np.ndarray,
    channels: np.ndarray,
    pixels: np.ndarray,
    changes: np.ndarray,
    winners: np.ndarray,
    leads: np.ndarray,
) -> None:
    for p, at in enumerate(pixels):
        top = runner_up = np.float32(-1e30)
        for rank in range(RANKS):
            value = best[rank, at] + changes[p, rank]
            if value > top:
                winners[at] = channels[rank, at]
            top, runner_up = max(top, value), max(runner_up, min(top, value))
        leads[at] = top - runner_up
