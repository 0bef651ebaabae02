"""Mean-field inference on one scene."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np

import core
from regionwise_crf.gist import appearance
from regionwise_crf.graph import Graph, distances, graph_of
from regionwise_crf.step import Step

# After the relations, the channels that edges carry; then those of the region and the image.
_EDGE_TERMS = ("co-occurrence", "adjacency", "appearance", "appearance")
_OTHER_TERMS = (
    "visual",
    "visual",
    "visual",
    "co-occurrence",
    "co-occurrence",
    "co-occurrence",
    "appearance",
    "appearance",
)
_ENTRIES_AT_ONCE = 1 << 18  # of evidence, which then stays in the processor's cache
_FLOOR = 1e-4


@attrs.frozen(eq=False)
class Field:
    graph: Graph
    likeness: np.ndarray  # (E,) squared distance in appearance
    bandwidths: np.ndarray
    scores: np.ndarray
    start: np.ndarray  # (N, K) the scores as probabilities
    sizes: np.ndarray  # (N,) each region's weight in the image
    prior: np.ndarray  # (K,) expected from the image's look

    @classmethod
    def of(
        cls,
        scene: core.Scene,
        scaling: core.Scaling,
        bandwidths: np.ndarray,
        prior: np.ndarray | None,
    ) -> "Field":
        graph, scores = graph_of(scene), np.asarray(scene.scores, np.float32)
        looks = scaling.apply(appearance(scene))
        if not len(looks) == len(scores) == len(scene.regions):
            raise core.DataError("the scene's features, scores and regions differ in number.")
        start, sizes = scores + np.float32(1e-9), np.sqrt(scene.regions.areas, dtype=np.float32)
        start /= start.sum(axis=1, keepdims=True)
        prior = np.zeros(scores.shape[1]) if prior is None else prior.clip(0, 1)
        likeness = distances(graph.offsets, graph.sources, looks)
        return cls(
            graph,
            likeness,
            bandwidths,
            scores,
            start,
            sizes / sizes.sum(),
            prior.astype(np.float32),
        )

    @property
    def tables(self) -> int:
        """How many channels come along edges. Each has a K x K table."""
        return self.graph.degrees.shape[1] + len(_EDGE_TERMS)

    def beliefs(self, steps: Sequence[Step]) -> np.ndarray:
        """(N, K) after these steps."""
        return functools.reduce(self.after, steps, self.start)

    def after(self, beliefs: np.ndarray, step: Step) -> np.ndarray:
        count, image = len(beliefs), self._image_evidence(beliefs)
        chunks = np.array_split(
            np.arange(count), min(count, beliefs.size * self.tables // _ENTRIES_AT_ONCE + 1)
        )
        return core.softmax(
            np.concatenate([step.logits(self.evidence(beliefs, it, image)) for it in chunks])
        )

    def evidence(
        self, beliefs: np.ndarray, rows: np.ndarray, image: np.ndarray | None = None
    ) -> np.ndarray:
        """(rows, C, K): what the others believe, by channel, then the region's and image's own."""
        graph, first = self.graph, self.tables
        evidence = np.zeros((len(rows), first + len(_OTHER_TERMS), beliefs.shape[1]), np.float32)
        _listen(
            rows,
            graph.offsets,
            graph.sources,
            graph.degrees,
            graph.shares,
            self.likeness,
            self.bandwidths,
            beliefs,
            evidence,
        )
        evidence[:, first] = logs = np.log(self.start[rows] + _FLOOR)
        evidence[:, first + 1] = self.scores[rows]
        evidence[:, first + 2] = logs * np.log(self.sizes[rows, None] * len(self.sizes))
        evidence[:, first + 3 :] = self._image_evidence(beliefs) if image is None else image
        return evidence

    def _image_evidence(self, beliefs: np.ndarray) -> np.ndarray:
        mean = self.sizes @ beliefs
        return np.stack(
            [
                np.log(mean + 0.01),
                beliefs.max(axis=0),
                self.sizes @ np.log(self.start + _FLOOR),
                self.prior,
                np.log(self.prior + 0.03),
            ]
        )

    def label(self, steps: Sequence[Step]) -> core.Labelling:
        """The last step's labels, and each term's part in every change."""
        before, last = self.beliefs(steps[:-1]), steps[-1]
        beliefs = self.after(before, last)
        labels, visual = beliefs.argmax(axis=1), self.scores.argmax(axis=1)
        changed = np.flatnonzero(labels != visual)
        new, old = labels[changed], visual[changed]
        matrices = last.matrices().transpose(2, 0, 1)
        preference = matrices[new] - matrices[old]  # (changed, C, K)
        parts = np.einsum("nck,nck->cn", self.evidence(before, changed), preference)
        graph, directions = self.graph, self.graph.degrees.shape[1]
        names = ["direction" if directions > 1 else "co-occurrence"] * directions + [
            *_EDGE_TERMS,
            *_OTHER_TERMS,
        ]
        region_terms = {name: np.zeros(len(labels), np.float32) for name in names}
        for name, part in zip([*names, "visual"], [*parts, last.bias[new] - last.bias[old]]):
            region_terms[name][changed] += part

        pairs, pushes = _pushes(
            changed,
            graph.offsets,
            graph.sources,
            graph.degrees,
            graph.shares,
            self.likeness,
            self.bandwidths,
            before,
            preference,
        )
        edge_names = np.array(names[: self.tables])
        edge_terms = {
            name: pushes @ (edge_names == name) for name in dict.fromkeys(names[: self.tables])
        }
        return core.Labelling(labels, beliefs, None, None, region_terms, pairs, edge_terms)


@core.fast_kernel
def _weigh(
    first: int,
    last: int,
    degrees: np.ndarray,
    shares: np.ndarray,
    likeness: np.ndarray,
    bandwidths: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Fill (channels, edges) weights for one region's edges."""
    directions = degrees.shape[1]
    for e in range(first, last):
        for g in range(directions):
            weights[g, e - first] = degrees[e, g] * shares[e, 0]
        weights[directions, e - first], weights[directions + 1, e - first] = (
            shares[e, 0],
            shares[e, 1],
        )
    for b in range(2):
        row, total = weights[directions + 2 + b], np.float32(0.5)
        for e in range(first, last):
            row[e - first] = (bandwidths[b] / (bandwidths[b] + likeness[e])) ** 2
            total += row[e - first]
        for at in range(last - first):
            row[at] /= total


@core.fast_kernel
def _listen(
    rows: np.ndarray,
    offsets: np.ndarray,
    sources: np.ndarray,
    degrees: np.ndarray,
    shares: np.ndarray,
    likeness: np.ndarray,
    bandwidths: np.ndarray,
    beliefs: np.ndarray,
    evidence: np.ndarray,
) -> None:
    weights = np.empty((degrees.shape[1] + 4, _most_edges(rows, offsets)), np.float32)
    for i, n in enumerate(rows):
        first, last = offsets[n], offsets[n + 1]
        _weigh(first, last, degrees, shares, likeness, bandwidths, weights)
        for channel in range(len(weights)):
            for at in range(last - first):
                weight, source = weights[channel, at], sources[first + at]
                if weight != 0:
                    for k in range(beliefs.shape[1]):
                        evidence[i, channel, k] += weight * beliefs[source, k]


@core.fast_kernel
def _pushes(
    rows: np.ndarray,
    offsets: np.ndarray,
    sources: np.ndarray,
    degrees: np.ndarray,
    shares: np.ndarray,
    likeness: np.ndarray,
    bandwidths: np.ndarray,
    beliefs: np.ndarray,
    preference: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The edges into these regions, and how much each channel of each favours the new label."""
    most = _most_edges(rows, offsets)
    weights = np.empty((degrees.shape[1] + 4, most), np.float32)
    size = 0
    for n in rows:
        size += offsets[n + 1] - offsets[n]
    pairs, pushes, p = np.empty((size, 2), np.int32), np.zeros((size, len(weights)), np.float32), 0
    for i, n in enumerate(rows):
        _weigh(offsets[n], offsets[n + 1], degrees, shares, likeness, bandwidths, weights)
        for at in range(offsets[n + 1] - offsets[n]):
            pairs[p, 0], pairs[p, 1] = n, sources[offsets[n] + at]
            for channel in range(len(weights)):
                for k in range(beliefs.shape[1] if weights[channel, at] != 0 else 0):
                    pushes[p, channel] += (
                        weights[channel, at] * beliefs[pairs[p, 1], k] * preference[i, channel, k]
                    )
            p += 1
    return pairs, pushes


@core.kernel
def _most_edges(rows: np.ndarray, offsets: np.ndarray) -> int:
    most = 0
    for n in rows:
        most = max(most, offsets[n + 1] - offsets[n])
    return most
