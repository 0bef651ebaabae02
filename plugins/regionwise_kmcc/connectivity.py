"""4-connected components of a label map."""

import numpy as np

import core


# skimage.measure.label finds the same components, but makes segmentation at least 10% slower.
@core.kernel
def keep_large_components(labels: np.ndarray, min_area: int) -> int:
    """Renumber, in place, the components of at least `min_area` pixels; the rest become -1.

    The largest is always kept. Returns the number kept. This is union-find over horizontal runs.
    """
    height, width = labels.shape
    runs = 0
    for y in range(height):
        for x in range(width):
            runs += x == 0 or labels[y, x] != labels[y, x - 1]
    parent, start = np.arange(runs), np.empty(runs + 1, np.int64)
    flat = labels.reshape(-1)
    run = above = 0
    for y in range(height):
        for at in range(y * width, (y + 1) * width):
            if at == y * width or flat[at] != flat[at - 1]:
                start[run] = at
                run += 1
    start[runs] = len(flat)
    for run in range(runs):
        first, last = start[run] - width, start[run + 1] - width
        while first >= 0 and start[above] < last:
            if flat[start[above]] == flat[start[run]] and start[above + 1] > first:
                a, b = _root(parent, above), _root(parent, run)
                parent[max(a, b)] = min(a, b)
            if start[above + 1] > last:
                break
            above += 1

    area, largest = np.zeros(runs, np.int64), 0
    for run in range(runs):
        parent[run] = _root(parent, run)
        area[parent[run]] += start[run + 1] - start[run]
        largest = max(largest, area[parent[run]])
    number, count = np.full(runs, -1), 0
    for run in range(runs):
        if area[run] >= min(min_area, largest):
            number[run] = count
            count += 1
        for at in range(start[run], start[run + 1]):
            flat[at] = number[parent[run]]
    return count


@core.kernel
def _root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@core.kernel
def grow_into_gaps(labels: np.ndarray) -> None:
    """Give each pixel of -1 to the nearest region, which keeps every region connected."""
    width, flat = labels.shape[1], labels.reshape(-1)
    gaps = 0
    for at in range(len(flat)):
        gaps += flat[at] < 0
    queue, size = np.empty(5 * gaps, np.int64), 0
    for at in range(len(flat)):
        for side in range(4 if flat[at] < 0 else 0):
            queue[size] = _beside(at, side, width, len(flat))
            size += flat[queue[size]] >= 0
    head = 0
    while head < size:
        at = queue[head]
        head += 1
        for side in range(4):
            neighbour = _beside(at, side, width, len(flat))
            if flat[neighbour] < 0:
                flat[neighbour], queue[size] = flat[at], neighbour
                size += 1


@core.kernel
def _beside(at: int, side: int, width: int, size: int) -> int:
    """Return the neighbour on one side, or the pixel itself at the image's edge."""
    if side == 0:
        return at - 1 if at % width else at
    if side == 1:
        return at + 1 if (at + 1) % width else at
    if side == 2:
        return at - width if at >= width else at
    return at + width if at + width < size else at
