"""Corrections without labels: a class gains where the places that look alike have more of it."""

import numpy as np

import core
from regionwise_painters.draft import RANKS, Draft, at_pixels
from regionwise_painters.votes import lattices, probabilities_at, vote

_REACH = 1 / 400  # of the view, for each logit of lead: how far from a boundary doubt reaches
_SPACINGS = (1 / 120, 1 / 40, 1 / 15)  # of the view
_AT_ONCE = 8192  # pixels, whose votes then stay in the processor's cache
_TOLERANCE, _FLOOR = 20.0, np.float32(0.05)
# Blurry scores have yet to be drawn to the photo's edges. Sharp ones come from a model that saw
# those edges, so they gain more from smoothing.
_ROUGHNESS = (0.45, 0.85)
_LEAD, _ATTRACTION, _SMOOTHING = (2.5, 0.6), (4.0, 0.7), (0.2, 1.0)


def corrections(draft: Draft) -> tuple[np.ndarray, np.ndarray]:
    roughness = _roughness(draft)
    lead, attraction, smoothing = (
        float(np.interp(roughness, _ROUGHNESS, ends)) for ends in (_LEAD, _ATTRACTION, _SMOOTHING)
    )
    pixels = draft.doubtful(lead, lead * _REACH * draft.view)
    found = lattices(draft, [spacing * draft.view for spacing in _SPACINGS])
    changes = np.empty((len(pixels), RANKS), np.float32)
    for start in range(0, len(pixels), _AT_ONCE):
        some = pixels[start : start + _AT_ONCE]
        channels, votes = (
            at_pixels(draft.channels, some),
            np.empty((len(found), len(some), 2 * RANKS), np.float32),
        )
        for lattice, own in zip(found, votes):
            vote(lattice, draft.colours, some, channels, _TOLERANCE, own)
        pull, close = np.log(_ratios(votes))
        changes[start : start + _AT_ONCE] = attraction * pull + smoothing * close
    return pixels, changes


@core.fast_kernel
def _ratios(votes: np.ndarray) -> np.ndarray:
    """(2, P, RANKS) the votes by likeness over those by distance, and the finest by likeness."""
    ratios, floor = np.empty((2, votes.shape[1], RANKS), np.float32), len(votes) * _FLOOR
    for p in range(votes.shape[1]):
        for rank in range(RANKS):
            alike = near = np.float32(floor)
            for level in range(len(_SPACINGS)):
                alike, near = alike + votes[level, p, rank], near + votes[level, p, RANKS + rank]
            ratios[0, p, rank], ratios[1, p, rank] = alike / near, votes[0, p, rank] + _FLOOR
    return ratios


def _roughness(draft: Draft) -> float:
    """The energy of the probabilities' second differences, over that of their first."""
    steps = np.diff(probabilities_at(draft, draft.view / 240)[:, ::4])
    bends = np.diff(steps)
    return float(np.vdot(bends, bends) / (np.vdot(steps, steps) + 1e-9))
