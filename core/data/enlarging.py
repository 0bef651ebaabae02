"""Enlarging a mask without making steps of its pixels."""

import numpy as np

from core.runtime.kernels import Floats, Ints, kernel


def enlarged(
    labels: np.ndarray, margins: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (H, W) labels and margins at these rows and columns, which may be fractions.

    The four nearest pixels vote with their margins, so a boundary falls where two classes'
    probabilities would cross. `centres` gives the positions for a whole map.
    """
    return _vote(labels, np.asarray(margins, np.float32), rows, columns)


def centres(new: int, old: int) -> np.ndarray:
    """Return where the centres of `new` pixels lie among `old` pixels of the same total length."""
    return ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1).astype(np.float32)


@kernel
def _vote(labels: Ints, margins: Floats, rows: Floats, columns: Floats) -> tuple[Ints, Floats]:
    winners = np.empty((len(rows), len(columns)), labels.dtype)
    leads = np.empty(winners.shape, np.float32)
    for y in range(len(rows)):
        top = int(rows[y])
        bottom, down = min(top + 1, len(labels) - 1), rows[y] - top
        for x in range(len(columns)):
            left = int(columns[x])
            right, across = min(left + 1, labels.shape[1] - 1), columns[x] - left
            near = (
                labels[top, left],
                labels[top, right],
                labels[bottom, left],
                labels[bottom, right],
            )
            votes = (
                (margins[top, left] + 1e-6) * (1 - down) * (1 - across),
                (margins[top, right] + 1e-6) * (1 - down) * across,
                (margins[bottom, left] + 1e-6) * down * (1 - across),
                (margins[bottom, right] + 1e-6) * down * across,
            )
            total = votes[0] + votes[1] + votes[2] + votes[3]
            winner, most = near[0], total
            if not near[0] == near[1] == near[2] == near[3]:
                most = -1.0
                for label in near:
                    own = 0.0
                    for corner in range(4):
                        own += votes[corner] * (near[corner] == label)
                    if own > most:
                        winner, most = label, own
            winners[y, x], leads[y, x] = winner, max(2 * most - total, 0)
    return winners, leads
