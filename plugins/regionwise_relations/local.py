"""A sparse graph: touching regions, and those found by probing in eight directions."""

import itertools

import numpy as np

import core


def relate(regions: core.Regions, reaches: tuple[float, ...]) -> core.Relations:
    """An edge has one direction: that of its first region's centroid from the second's."""
    count, last = len(regions), np.array(regions.shape) - 1
    # Offsets from the image's centre, which a mirror only negates.
    centres = np.round(regions.centroids - last / 2, 6)
    width, label_map = np.sqrt(regions.areas.mean()), regions.label_map
    touching = regions.borders[0].astype(np.int64)
    codes = [touching[:, 0] * count + touching[:, 1]]
    for reach, step in itertools.product(reaches, itertools.product((-1, 0, 1), repeat=2)):
        probes = centres + reach * width * np.array(step)
        pixels = last / 2 + np.sign(probes) * (
            np.floor(np.abs(probes) + (last % 2 == 0) / 2) + last % 2 / 2
        )
        inside = np.flatnonzero(((pixels >= 0) & (pixels <= last) & (pixels % 1 == 0)).all(axis=1))
        found = label_map[tuple(pixels[inside].astype(int).T)].astype(np.int64)
        if any(step):
            codes.append((inside * count + found)[(found >= 0) & (found != inside)])
    unique = np.sort(np.concatenate(codes))
    first, second = np.divmod(unique[np.diff(unique, prepend=-1) > 0], count)

    down, right = (centres[first] - centres[second]).T
    direction = np.rint(np.arctan2(right, -down) / (np.pi / 4)).astype(int) % 8
    degrees = np.eye(8, dtype=np.float32)[direction]
    degrees[(down == 0) & (right == 0)] = 1 / 8
    return core.Relations(np.stack([first, second], axis=1), degrees)
