"""Scores and hard labels as logits for pixels, which a painter starts from."""

import numpy as np

import core
from regionwise_given.output import Scores

_FLOOR = 1e-4
_BLUR = 1 / 250  # of a mask's long side: how far its boundaries are doubted
_OWN = 0.3  # that a pixel's own label counts beside its surroundings, so thin things stay


def logits(scores: Scores, columns: np.ndarray, are_logits: bool) -> np.ndarray:
    """(K, h, w), from (channels, K) weights."""
    if are_logits and not scores.is_single and (columns.sum(axis=0) == 1).all():
        order = columns.argmax(axis=0)
        return scores.values if np.array_equal(order, range(len(columns))) else scores.values[order]
    if are_logits and scores.is_single:
        return np.tensordot(columns[1:].T, scores.values, 1)
    merged = np.tensordot(columns.T, scores.probabilities(are_logits).clip(0), 1)
    return np.log(merged + np.float32(_FLOOR))


def of_labels(labels: np.ndarray, class_count: int) -> core.ScoreMap | None:
    """A plane for each class that occurs. None if some pixels have no answer."""
    import cv2

    present = np.unique(core.Runs.encode(labels).values)
    if not 0 <= present[0] <= present[-1] < class_count:
        return None
    shade = int(255 / (1 + _OWN))
    table = np.log(np.arange(256, dtype=np.float32) / shade + np.float32(0.02))
    planes = np.empty(
        (len(present), *labels.shape), np.float32 if labels.size < 4e6 else np.float16
    )
    for label, plane in zip(present, planes):
        inside = (labels == label).view(np.uint8)
        blurred = cv2.GaussianBlur(inside * np.uint8(shade), (0, 0), _BLUR * max(labels.shape))
        plane[:] = cv2.LUT(blurred + inside * np.uint8(255 - shade), table)
    return core.ScoreMap(present, planes)
