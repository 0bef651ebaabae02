"""Mean-field inference on one scene."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np

import core
from regionwise_crf.graph import EDGE_TERMS, Graph, listen, pushes
from regionwise_crf.step import Step

_ENTRIES_AT_ONCE = 1 << 18  # of evidence, which then stays in the processor's cache
_FLOOR = 1e-4

Channels = list[tuple[str, np.ndarray]]  # a term's name, and (N, K) or, for the image, (K,) values


@attrs.frozen(eq=False)
class Field:
    graph: Graph
    start: np.ndarray  # (N, K) the scores as probabilities
    sizes: np.ndarray  # (N,) each region's weight in the image
    fixed: Channels  # the evidence that no step changes; first, the log scores

    @classmethod
    def of(
        cls, scene: core.Scene, graph: Graph, suggested: np.ndarray | None, more: Channels
    ) -> "Field":
        scores = np.asarray(scene.scores, np.float32)
        if len(scores) != len(scene.regions):
            raise core.DataError("the scene's scores and regions differ in number.")
        start, sizes = scores + np.float32(1e-9), np.sqrt(scene.regions.areas, dtype=np.float32)
        start /= start.sum(axis=1, keepdims=True)
        sizes /= sizes.sum()
        logs = np.log(start + _FLOOR)
        fixed = [("visual", logs), ("visual", scores), ("co-occurrence", sizes @ logs)]
        if suggested is not None:
            suggested = suggested.clip(0, 1)
            forms = 4 * suggested, np.log(suggested + 0.03), np.log(sizes @ suggested + 0.03)
            fixed += [("surroundings", values) for values in forms]
        return cls(graph, start, sizes, fixed + more)

    @property
    def edge_terms(self) -> list[str]:
        """The term of each channel that comes along the edges. Each has a K x K table."""
        relations = self.graph.degrees.shape[1]
        return ["direction" if relations > 1 else "co-occurrence"] * relations + list(EDGE_TERMS)

    def channels(self, beliefs: np.ndarray) -> Channels:
        return [*self.fixed, ("co-occurrence", np.log(self.sizes @ beliefs + 0.01))]

    def evidence(self, beliefs: np.ndarray, rows: np.ndarray, channels: Channels) -> np.ndarray:
        """(rows, C, K): what the others believe, by edge channel, and then the other channels."""
        first = len(self.edge_terms)
        evidence = np.zeros((len(rows), first + len(channels), beliefs.shape[1]), np.float32)
        listen(self.graph, rows, beliefs, evidence)
        for channel, (_, values) in enumerate(channels, first):
            evidence[:, channel] = values[rows] if values.ndim == 2 else values
        return evidence

    def beliefs(self, steps: Sequence[Step]) -> np.ndarray:
        return functools.reduce(self._after, steps, self.start)

    def _after(self, beliefs: np.ndarray, step: Step) -> np.ndarray:
        count, channels = len(beliefs), self.channels(beliefs)
        chunks = np.array_split(
            np.arange(count), min(count, count * step.weights.size // _ENTRIES_AT_ONCE + 1)
        )
        logits = [step.logits(self.evidence(beliefs, rows, channels)) for rows in chunks]
        return core.softmax(np.concatenate(logits))

    def label(self, steps: Sequence[Step], visual: np.ndarray) -> core.Labelling:
        """The last step's labels, and each term's part in every change."""
        before, last = self.beliefs(steps[:-1]), steps[-1]
        beliefs, channels = self._after(before, last), self.channels(before)
        labels = beliefs.argmax(axis=1)
        changed = np.flatnonzero(labels != visual)
        new, old, matrices = labels[changed], visual[changed], last.matrices().transpose(2, 0, 1)
        preference = np.ascontiguousarray(matrices[new] - matrices[old])  # (changed, C, K)
        parts = np.einsum("nck,nck->cn", self.evidence(before, changed, channels), preference)
        names = [*self.edge_terms, *(name for name, _ in channels), "visual"]
        region_terms = {name: np.zeros(len(labels), np.float32) for name in names}
        for name, part in zip(names, [*parts, last.bias[new] - last.bias[old]]):
            region_terms[name][changed] += part
        pairs, by_channel = pushes(self.graph, changed, before, preference)
        terms = np.array(self.edge_terms)
        edge_terms = {name: by_channel @ (terms == name) for name in dict.fromkeys(self.edge_terms)}
        return core.Labelling(labels, beliefs, None, None, region_terms, pairs, edge_terms)
