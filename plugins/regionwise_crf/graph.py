"""A scene's edges, ordered by the region that they inform, and the messages along them."""

import weakref
from typing import NamedTuple

import numpy as np

import core

EDGE_TERMS = ("co-occurrence", "adjacency", "appearance", "appearance")  # after the G relations
_CHANNELS = len(EDGE_TERMS)


class Graph(NamedTuple):
    offsets: np.ndarray  # (N + 1,) region n hears edges offsets[n] to offsets[n + 1]
    sources: np.ndarray  # (E,)
    degrees: np.ndarray  # (E, G)
    shares: np.ndarray  # (E, 2) the source's share of the region's surroundings, and of its border
    most_edges: int  # into one region
    distances: np.ndarray  # (E,) squared, between the two regions' looks
    bandwidths: np.ndarray  # (2,) distances at which looks begin to differ


_shapes: "weakref.WeakKeyDictionary[core.Relations, tuple[str, Graph]]" = (
    weakref.WeakKeyDictionary()
)


def appearance(scene: core.Scene) -> np.ndarray:
    """What tells a region from its neighbours. Fine cells share their tokens, but not colours."""
    features = scene.features
    return features.local if isinstance(features, core.TokenFeatures) else features


def graph_of(scene: core.Scene, scaling: core.Scaling, bandwidths: np.ndarray) -> Graph:
    relations, regions, looks = scene.relations, scene.regions, scaling.apply(appearance(scene))
    if len(looks) != len(regions):
        raise core.DataError("the scene's features and regions differ in number.")
    known = _shapes.get(relations)  # photos on one grid share their relations
    if known is None or known[0] != regions.digest:
        known = _shapes[relations] = regions.digest, _shape(relations, regions)
    return known[1]._replace(distances=_distances(known[1], looks), bandwidths=bandwidths)


def _shape(relations: core.Relations, regions: core.Regions) -> Graph:
    count = len(regions)
    if len(relations) and not 0 <= relations.pairs.min() <= relations.pairs.max() < count:
        raise core.DataError("the relations name regions that the scene lacks.")
    pairs, degrees, borders = relations.pairs, relations.degrees, np.asarray(relations.borders)
    if (np.diff(pairs[:, 0]) < 0).any():
        order = np.argsort(pairs[:, 0], kind="stable")
        pairs, degrees, borders = pairs[order], degrees[order], borders[order]
    offsets = pairs[:, 0].searchsorted(np.arange(count + 1, dtype=np.int32))
    sources = pairs[:, 1].astype(np.uint32)
    shares = _shares(offsets, sources, np.sqrt(regions.areas), borders.astype(np.float32))
    unset = np.empty(0, np.float32)
    return Graph(offsets, sources, degrees, shares, int(np.diff(offsets).max()), unset, unset)


@core.kernel
def _shares(
    offsets: np.ndarray, sources: np.ndarray, sizes: np.ndarray, borders: np.ndarray
) -> np.ndarray:
    shares = np.empty((len(sources), 2), np.float32)
    for n in range(len(sizes)):
        size = length = 1e-9
        for e in range(offsets[n], offsets[n + 1]):
            size, length = size + sizes[sources[e]], length + borders[e]
        for e in range(offsets[n], offsets[n + 1]):
            shares[e, 0], shares[e, 1] = sizes[sources[e]] / size, borders[e] / length
    return shares


@core.fast_kernel
def _distances(graph: Graph, looks: np.ndarray) -> np.ndarray:
    squares = np.empty(len(graph.sources), np.float32)
    for n in range(len(looks)):
        for e in range(graph.offsets[n], graph.offsets[n + 1]):
            total = np.float32(0)
            for d in range(looks.shape[1]):
                total += (looks[n, d] - looks[graph.sources[e], d]) ** 2
            squares[e] = total
    return squares


@core.fast_kernel
def _weigh(graph: Graph, n: int, weights: np.ndarray) -> np.ndarray:
    """Fill (channels, edges) weights for region n, and return its edges' sources."""
    first, last, directions = graph.offsets[n], graph.offsets[n + 1], graph.degrees.shape[1]
    degrees, shares, distances = (
        graph.degrees[first:last],
        graph.shares[first:last],
        graph.distances[first:last],
    )
    for at in range(last - first):
        for g in range(directions):
            weights[g, at] = degrees[at, g] * shares[at, 0]
        weights[directions, at], weights[directions + 1, at] = shares[at, 0], shares[at, 1]
    for band in range(2):
        row, width, total = weights[directions + 2 + band], graph.bandwidths[band], np.float32(0.5)
        for at in range(last - first):
            row[at] = (width / (width + distances[at])) ** 2
            total += row[at]
        for at in range(last - first):
            row[at] /= total
    return graph.sources[first:last]


@core.fast_kernel
def listen(graph: Graph, rows: np.ndarray, beliefs: np.ndarray, evidence: np.ndarray) -> None:
    """Add to (rows, channels, K) evidence each channel's weighted sum of the others' beliefs."""
    weights = np.empty((graph.degrees.shape[1] + _CHANNELS, graph.most_edges), np.float32)
    for i in range(len(rows)):
        sources = _weigh(graph, rows[i], weights)
        for channel in range(len(weights)):
            for at in range(len(sources)):
                weight, source = weights[channel, at], sources[at]
                if weight != 0:
                    for k in range(beliefs.shape[1]):
                        evidence[i, channel, k] += weight * beliefs[source, k]


@core.fast_kernel
def pushes(
    graph: Graph, rows: np.ndarray, beliefs: np.ndarray, preference: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The edges into these regions, and each one's message, by channel, times the preference."""
    weights = np.empty((graph.degrees.shape[1] + _CHANNELS, graph.most_edges), np.float32)
    size = 0
    for n in rows:
        size += graph.offsets[n + 1] - graph.offsets[n]
    pairs, totals, p = np.empty((size, 2), np.int32), np.zeros((size, len(weights)), np.float32), 0
    for i in range(len(rows)):
        for at, source in enumerate(_weigh(graph, rows[i], weights)):
            pairs[p, 0], pairs[p, 1] = rows[i], source
            for channel in range(len(weights)):
                weight = weights[channel, at]
                for k in range(beliefs.shape[1] if weight != 0 else 0):
                    totals[p, channel] += weight * beliefs[source, k] * preference[i, channel, k]
            p += 1
    return pairs, totals
