"""Restoring full-size boundaries after a large photo was segmented at reduced size."""

import cv2
import numpy as np

import core

_SAMPLES = 40_000  # pixels that the Gaussians are fitted to
_RIDGE = 4.0  # in squared 8-bit Lab units


def sharpen(rgb: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Enlarge the labels, then reassign the pixels along boundaries with a Bayes classifier.

    Each pixel of `coarse` covers a block of the photo. Each region's colour is one Gaussian.
    """
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    rows, columns = (
        np.arange(size + 1) * full // size for size, full in zip(coarse.shape, lab.shape)
    )
    step = int((lab.size / 3 / _SAMPLES) ** 0.5) + 1
    counts, sums, products = _moments(lab, coarse, rows, columns, step)
    means = sums / counts[:, None]
    covariances = products / counts[:, None, None] - means[:, :, None] * means[:, None, :]
    covariances += _RIDGE * np.eye(3)
    whitening = np.linalg.inv(np.linalg.cholesky(covariances))
    log_determinants = np.linalg.slogdet(covariances)[1]
    return _classify(lab, coarse, rows, columns, means, whitening, log_determinants)


@core.kernel
def _regions_around(coarse: np.ndarray, i: int, j: int, found: np.ndarray) -> int:
    """Write the regions that meet at a block into `found`, its own first, and count them."""
    found[0], count = coarse[i, j], 1
    for y in range(max(i - 1, 0), min(i + 2, coarse.shape[0])):
        for x in range(max(j - 1, 0), min(j + 2, coarse.shape[1])):
            new = True
            for at in range(count):
                new &= found[at] != coarse[y, x]
            found[count] = coarse[y, x]
            count += new
    return count


@core.kernel
def _moments(
    lab: np.ndarray, coarse: np.ndarray, rows: np.ndarray, columns: np.ndarray, step: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sum each region's colours and their products.

    Boundary blocks get a tiny weight, so they matter only to a region without interior blocks.
    """
    count, found = coarse.max() + 1, np.empty(10, np.int32)
    counts, sums, products = np.full(count, 1e-12), np.zeros((count, 3)), np.zeros((count, 3, 3))
    for i in range(coarse.shape[0]):
        for j in range(coarse.shape[1]):
            k, weight = coarse[i, j], 1.0 if _regions_around(coarse, i, j, found) == 1 else 1e-4
            for y in range(rows[i], rows[i + 1], step):
                for x in range(columns[j], columns[j + 1], step):
                    counts[k] += weight
                    for a in range(3):
                        sums[k, a] += weight * lab[y, x, a]
                        for b in range(3):
                            products[k, a, b] += weight * lab[y, x, a] * lab[y, x, b]
    return counts, sums, products


@core.kernel
def _classify(
    lab: np.ndarray,
    coarse: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    means: np.ndarray,
    whitening: np.ndarray,
    log_determinants: np.ndarray,
) -> np.ndarray:
    labels, found = np.empty(lab.shape[:2], np.int32), np.empty(10, np.int32)
    for i in range(coarse.shape[0]):
        for j in range(coarse.shape[1]):
            candidates = _regions_around(coarse, i, j, found)
            for y in range(rows[i], rows[i + 1]):
                for x in range(columns[j], columns[j + 1]):
                    labels[y, x], lowest = found[0], np.inf
                    for at in range(candidates if candidates > 1 else 0):
                        k = found[at]
                        cost = log_determinants[k]
                        for a in range(3):
                            white = 0.0
                            for b in range(a + 1):
                                white += whitening[k, a, b] * (lab[y, x, b] - means[k, b])
                            cost += white * white
                        if cost < lowest:
                            labels[y, x], lowest = k, cost
    return labels
