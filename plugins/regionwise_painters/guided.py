"""Corrections without labels: a class gains where the places that look alike have more of it."""

import numpy as np

from regionwise_painters.draft import RANKS, Draft
from regionwise_painters.votes import lattices, probabilities_at, vote

_REACH = 1 / 400  # of the view, for each logit of lead: how far from a boundary doubt reaches
_SPACINGS = (1 / 120, 1 / 40, 1 / 15)  # of the view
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
    channels = draft.candidates(pixels)[1]
    found = lattices(draft, [spacing * draft.view for spacing in _SPACINGS])
    votes = np.empty((len(found), len(pixels), 2 * RANKS), np.float32)
    for lattice, own in zip(found, votes):
        vote(lattice, draft.colours, pixels, channels, _TOLERANCE, own)
    wide, close = np.log(votes.mean(axis=0) + _FLOOR), np.log(votes[0, :, :RANKS] + _FLOOR)
    return pixels, attraction * (wide[:, :RANKS] - wide[:, RANKS:]) + smoothing * close


def _roughness(draft: Draft) -> float:
    """The energy of the probabilities' second differences, over that of their first."""
    steps = np.diff(probabilities_at(draft, draft.view / 240)[:, ::4])
    bends = np.diff(steps)
    return float(np.vdot(bends, bends) / (np.vdot(steps, steps) + 1e-9))
