"""The regions' labels as a map of logits."""

import cv2
import numpy as np

import core

_FLOOR = 1e-4
_SIDE = 512  # of the map, for regions that are not a grid


def logit_map(scene: core.Scene, labelling: core.Labelling) -> core.ScoreMap:
    """Where the scene has scores for pixels, they keep their detail, and context shifts them."""
    refined, given = _logits(labelling.labels, labelling.probabilities, scene), scene.score_map
    if given is None:
        return core.ScoreMap(np.arange(len(refined)), _painted(refined, scene.regions))
    shift = refined - _logits(scene.visual, None, scene)
    if np.abs(shift).max() < 0.01:
        return given
    shifts = _painted(shift[given.classes], scene.regions)
    shape = max(shifts.shape[1:], given.logits.shape[1:])
    planes = [scaled(own, shape) + scaled(more, shape) for own, more in zip(given.logits, shifts)]
    return core.ScoreMap(given.classes, np.array(planes))


def scaled(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A float32 map at another shape: bilinear, or averaged where it shrinks to under a half."""
    method = cv2.INTER_AREA if 2 * shape[1] <= plane.shape[1] else cv2.INTER_LINEAR
    plane = np.asarray(plane, np.float32)
    return plane if plane.shape[:2] == shape else cv2.resize(plane, shape[::-1], None, 0, 0, method)


def _logits(labels: np.ndarray, probabilities: np.ndarray | None, scene: core.Scene) -> np.ndarray:
    """(K, N)"""
    table = core.led_by(labels, scene.scores if probabilities is None else probabilities)
    return np.log(table.T + np.float32(_FLOOR))


def _painted(values: np.ndarray, regions: core.Regions) -> np.ndarray:
    """(K, h, w) from (K, N). Each cell of a grid becomes one pixel."""
    columns = len(regions.runs.rows(0, 1).values)
    rows = len(regions) // columns
    if min(rows, columns) > 1 and np.array_equal(
        regions.runs.resized((rows, columns)).ravel(), np.arange(len(regions))
    ):
        return np.ascontiguousarray(values).reshape(-1, rows, columns)
    factor = min(1, _SIDE / max(regions.shape))
    numbers = regions.runs.resized(tuple(max(1, round(side * factor)) for side in regions.shape))
    return np.pad(values, [(0, 0), (0, 1)]).take(numbers, axis=1)
