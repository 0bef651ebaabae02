"""OpenCV's SIFT descriptors of one photo."""

import cv2
import numpy as np

import core


@core.cached  # descriptors do not depend on the vocabulary, so every split can reuse them
def describe(
    photo: core.Photo, step: int, sizes: tuple[float, ...], side: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return (P, 2) rows and columns in the full-size photo, and (P, 128) uint8 descriptors."""
    grey = np.asarray(core.thumbnail(photo.pixels, side).convert("L"))
    sift = cv2.SIFT.create(sigma=1.0)
    rows, columns = (range(min(step // 2, length - 1), length, step) for length in grey.shape)
    grid = [
        cv2.KeyPoint(x, y, sizes[(i + j) % len(sizes)], 0)
        for i, y in enumerate(rows)
        for j, x in enumerate(columns)
    ]
    found = [sift.compute(grey, grid), cv2.SIFT.create().detectAndCompute(grey, None)]
    found = [(keypoints, values) for keypoints, values in found if keypoints]
    points = np.concatenate([cv2.KeyPoint.convert(keypoints) for keypoints, _ in found])
    descriptors = np.concatenate([values for _, values in found]).astype(np.uint8)
    positions = (points[:, ::-1] + 0.5) * np.divide(photo.shape, grey.shape)
    return np.minimum(positions.astype(np.int32), np.array(photo.shape, np.int32) - 1), descriptors
