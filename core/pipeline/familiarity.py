"""Telling a photo's scale from how its crops look.

A ridge regression learns from crops of the training photos whether they were enlarged, reduced or
left alone. At the right scale, a new photo's crops look neither enlarged nor reduced.
"""

import math
from itertools import islice
from typing import Any

import numpy as np

from core.components.guarded import Guarded
from core.data import Photo, Regions
from core.runtime import cached, one_thread_each, parallel_map

_CROP = 1 / 3  # of the view
_CELLS = 8  # along a crop's side
_ROUNDS, _CROPS = 32, 4  # of the zooms in training; of a new photo, at each scale
_ZOOMS = {0.5: (1, 0), 1: (0, 0), 2: (0, 1)}  # the view's factor, and the regression's targets
_RIDGE = 0.3  # of the features' mean variance


@cached
def learn_looks(features: Guarded, photos: list[Photo], view: float | None) -> np.ndarray:
    """(D + 1, 2) weights and offsets."""
    zooms = [*_ZOOMS, 1]

    def crops(turn: int) -> list[np.ndarray]:
        photo, rng = photos[turn * len(photos) // _ROUNDS], np.random.default_rng(turn)
        own, whole = view or photo.view, photo.held
        return [_crop_rows(features, photo, zoom * own, own, 1, rng, whole) for zoom in zooms]

    found = [rows for turn in parallel_map(crops, range(_ROUNDS)) for rows in turn]
    targets = np.repeat([_ZOOMS[zoom] for zoom in zooms] * _ROUNDS, list(map(len, found)), axis=0)
    rows = np.vstack(found)
    centred = rows - rows.mean(axis=0)
    with one_thread_each():
        scatter = (centred.T @ centred).astype(float)
        scatter[np.diag_indices_from(scatter)] += _RIDGE * scatter.trace() / len(scatter) + 1e-9
        weights = np.linalg.solve(scatter, centred.T @ targets)
        return np.vstack([weights, -rows[~targets.any(axis=1)].mean(axis=0) @ weights])


@cached
def strangeness(
    looks: np.ndarray, features: Guarded, photo: Photo, views: list[float], usual: float
) -> np.ndarray:
    """For each view: about 0 if the photo looks as in training, and 1 if it is off by a half."""
    whole = photo.held

    def at(view: float) -> float:
        rng = np.random.default_rng(0)
        rows = _crop_rows(features, photo, view, min(view, usual), _CROPS, rng, whole)
        return float(np.linalg.norm(rows.mean(axis=0) @ looks[:-1] + looks[-1]))

    return np.array(list(parallel_map(at, views)))


def _crop_rows(
    features: Guarded,
    photo: Photo,
    view: float,
    resized: float,
    count: int,
    rng: np.random.Generator,
    whole: Any,
) -> np.ndarray:
    """Features of length 1 for the cells of square crops, whose `view` becomes `resized` pixels."""
    side = min(math.ceil(_CROP * view), *photo.shape)
    size = max(1, round(side * resized / view))
    corners = (rng.random((4 * count, 2)) * np.subtract(photo.shape, side)).astype(int).tolist()
    crops = [
        photo.window((top, left, top + side, left + side), resized, (size, size), whole)
        for top, left in corners
    ]
    varied = (crop for crop in crops if np.ptp(crop.pixels, axis=(0, 1)).any())  # not a margin
    cell = np.arange(size) * _CELLS // size
    regions = Regions.renumbered(cell[:, None] * _CELLS + cell)
    chosen = list(islice(varied, count)) or crops[:1]
    rows = np.vstack([np.asarray(Guarded.extract(features, crop, regions)) for crop in chosen])
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
