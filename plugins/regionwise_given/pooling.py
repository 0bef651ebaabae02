"""From scores on pixels, or on another model's regions, to scores on ours."""

import numpy as np

import core
from regionwise_given import squares


def pixel_means(scores: np.ndarray, window: np.ndarray, regions: core.Regions) -> np.ndarray:
    """(N, C) from a window of (C, h, w), which is enlarged bilinearly, one channel at a time."""
    runs, means = regions.runs, []
    for channel in scores:
        full = squares.bilinear(channel, window, regions.shape)
        sums = np.add.reduceat(full.ravel(), runs.starts)
        means.append(np.bincount(runs.values + 1, sums)[1:] / regions.areas)
    return np.stack(means, axis=1, dtype=np.float32)


def majority(labels: core.Runs, regions: core.Regions, class_count: int) -> np.ndarray:
    """(N, K) a one for each region's commonest label, and no one where there is no label."""
    region, label, pixels = regions.runs.overlay(labels)
    counts = np.zeros((len(regions) + 1, class_count + 1), np.int64)
    np.add.at(counts, (region, label), pixels)
    counts = counts[:-1, :-1]
    return np.eye(class_count, dtype=np.float32)[counts.argmax(axis=1)] * counts.any(
        axis=1, keepdims=True
    )


def row_means(
    rows: np.ndarray,
    numbers: np.ndarray | None,
    given: core.Runs,
    from_masks: bool,
    regions: core.Regions,
) -> np.ndarray:
    """(N, C) from a row for each given region. A gap between masks has no opinion."""
    present = np.unique(given.values[given.values >= 0])
    if numbers is None:
        numbers = np.arange(len(rows)) if from_masks else present
        if len(numbers) != len(rows):
            raise ValueError(f"it has {len(rows)} rows for {len(present)} regions")
    # Many tools write 0 for pixels in no region, and give it no row.
    if missing := sorted(
        set(present.tolist())
        - set(numbers.tolist())
        - ({0} if not from_masks and len(numbers) < len(present) else set())
    ):
        raise ValueError(f"it has no row for region {missing[0]}")
    order = np.argsort(numbers)
    region, number, pixels = regions.runs.overlay(given)
    scored = (region >= 0) & np.isin(number, numbers)
    region, row, pixels = (
        region[scored],
        order[numbers[order].searchsorted(number[scored])],
        pixels[scored],
    )
    totals = np.bincount(region, pixels, len(regions))[:, None]
    sums = np.stack(
        [np.bincount(region, pixels * column[row], len(regions)) for column in rows.T], axis=1
    )
    return np.where(totals > 0, sums / totals.clip(1), 1 / rows.shape[1]).astype(np.float32)
