"""A scene's edges, ordered by the region that they inform, and what each one weighs."""

import weakref

import attrs
import numpy as np

import core


@attrs.frozen(eq=False)
class Graph:
    offsets: np.ndarray  # (N + 1,) region n hears edges offsets[n] to offsets[n + 1]
    sources: np.ndarray  # (E,)
    degrees: np.ndarray  # (E, G)
    shares: np.ndarray  # (E, 2) the source's share of the region's surroundings, and of its border


_graphs: "weakref.WeakKeyDictionary[core.Relations, tuple[str, Graph]]" = (
    weakref.WeakKeyDictionary()
)


def graph_of(scene: core.Scene) -> Graph:
    """Photos on one grid share their relations, and so their graph."""
    relations, regions = scene.relations, scene.regions
    known = _graphs.get(relations)
    if known is None or known[0] != regions.digest:
        known = _graphs[relations] = regions.digest, _build(relations, regions)
    return known[1]


def _build(relations: core.Relations, regions: core.Regions) -> Graph:
    count = len(regions)
    if len(relations) and not 0 <= relations.pairs.min() <= relations.pairs.max() < count:
        raise core.DataError("the relations name regions that the scene lacks.")
    codes = relations.pairs @ np.array([count, 1])
    order = np.argsort(codes, kind="stable")
    (targets, sources), (touching, lengths) = relations.pairs[order].T, regions.borders
    touching_codes = np.r_[touching @ np.array([count, 1]), count * count]
    at = touching_codes.searchsorted(codes[order])
    border = np.where(touching_codes[at] == codes[order], np.r_[lengths, 0][at], 0)
    shares = [
        it / np.maximum(np.bincount(targets, it, count), 1e-9)[targets]
        for it in (np.sqrt(regions.areas)[sources], border)
    ]
    offsets = targets.searchsorted(np.arange(count + 1))
    return Graph(
        offsets,
        sources.astype(np.uint32),
        relations.degrees[order],
        np.stack(shares, 1).astype(np.float32),
    )


@core.fast_kernel
def distances(offsets: np.ndarray, sources: np.ndarray, looks: np.ndarray) -> np.ndarray:
    """(E,) squared, between the appearances at each edge's ends."""
    squares = np.empty(len(sources), np.float32)
    for n in range(len(looks)):
        for e in range(offsets[n], offsets[n + 1]):
            total = np.float32(0)
            for d in range(looks.shape[1]):
                total += (looks[n, d] - looks[sources[e], d]) ** 2
            squares[e] = total
    return squares
