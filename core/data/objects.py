"""The objects of a first labelling: what the paper's techniques see of a modern mask."""

from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np

from core.data.directions import fuzzy_degrees
from core.data.features import Features, TokenFeatures
from core.data.patches import patches
from core.data.regions import Regions
from core.data.relations import Relations, all_pairs
from core.data.scene import LabelledScene, Labelling, Scene

_TORN = 0.25  # of the best score, from which the second best makes a region torn
_THINNEST = 2.0  # in widths of the mean region: a thinner torn patch is just a boundary


@attrs.frozen(eq=False)
class Objects:
    """Groups of a scene's regions, such as its fine cells."""

    parts: Regions
    members: np.ndarray  # (N,) the object of each part, or -1 if it is left out

    @classmethod
    def of(cls, parts: Regions, scores: np.ndarray, most: int | None = None) -> "Objects":
        """The 8-connected patches of the best class, split where a second class comes close.

        Only the `most` largest are kept.
        """
        rows, best = np.arange(len(scores)), scores.argmax(axis=1)
        others = scores.copy()
        others[rows, best] = -1
        second = others.argmax(axis=1)
        rival = np.where(others[rows, second] > _TORN * scores[rows, best], second, best)
        split = cls._connected(parts, best * scores.shape[1] + rival)
        widths = 2 * split.regions.areas / split.regions.perimeters / np.sqrt(parts.areas.mean())
        rival = np.where(widths[split.members] < _THINNEST, best, rival)
        objects = cls._connected(parts, best * scores.shape[1] + rival)
        if most is None or len(objects) <= most:
            return objects
        numbers = np.full(len(objects), -1)
        numbers[np.sort(np.argsort(-objects.regions.areas, kind="stable")[:most])] = range(most)
        return cls(parts, numbers[objects.members])

    @classmethod
    def _connected(cls, parts: Regions, values: np.ndarray) -> "Objects":
        numbers, _ = patches(parts.runs.with_values(np.append(values, -1)[parts.runs.values]))
        found = numbers.at(parts.anchors)  # a part that lies in pieces goes with one of them
        return cls(parts, np.cumsum(np.bincount(found) > 0)[found] - 1)

    def __len__(self) -> int:
        return int(self.members.max()) + 1

    @cached_property
    def regions(self) -> Regions:
        runs = self.parts.runs
        return Regions(runs.with_values(np.append(self.members, -1)[runs.values]).merged())

    @cached_property
    def _shares(self) -> Any:
        """(M, N) sparse: each part's share of its object."""
        from scipy.sparse import csr_array

        parts = np.flatnonzero(self.members >= 0)
        own, areas = self.members[parts], self.parts.areas[parts]
        shares = (areas / np.bincount(own, areas)[own]).astype(np.float32)
        return csr_array((shares, (own, parts)), (len(self), len(self.members)))

    def mean(self, values: Features) -> np.ndarray:
        """(M, D) from the parts' (N, D) values, weighted by area."""
        if isinstance(values, TokenFeatures):
            return values.mixed(self._shares)
        return self._shares @ np.asarray(values, np.float32)

    def scene(self, whole: Scene) -> Scene:
        """The scene of these objects, with the paper's relations on all pairs of them."""
        known: dict[str, Any] = {
            "regions": self.regions,
            "features": lambda: self.mean(whole.features),
            "scores": self.mean(whole.scores).clip(0, 1),
            "relations": partial(self._relations, whole),
        }
        if not isinstance(whole, LabelledScene):
            return attrs.evolve(whole, **known)
        counts = self.mean(whole.truth[:, None] == np.arange(whole.class_count))
        truth = np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
        weights = self.regions.areas * counts.sum(axis=1) / self.parts.areas.mean()
        return attrs.evolve(whole, **known, truth=truth, weights=weights)

    def _relations(self, whole: Scene) -> Relations:
        pairs = all_pairs(len(self))
        if len(whole.relations.names) == 1:  # the control without directions
            return Relations.undirected(pairs)
        return Relations(pairs, fuzzy_degrees(self.regions, pairs))

    def spread(self, labelling: Labelling, scores: np.ndarray) -> Labelling:
        """A labelling of the parts, which have these scores, from one of the objects."""
        visual, own = scores.argmax(axis=1), self.members
        labels = np.where(own < 0, visual, labelling.labels[own])
        # The painter then sees the new class wherever it saw the old, and nowhere the old.
        moved, probabilities = np.flatnonzero(labels != visual), scores + np.float32(1e-9)
        probabilities[moved, labels[moved]] += probabilities[moved, visual[moved]]
        probabilities[moved, visual[moved]] = 0
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        one_part = np.empty(len(self) + 1, int)
        one_part[own] = np.arange(len(own))
        return attrs.evolve(
            labelling,
            labels=labels,
            probabilities=probabilities,
            region_terms={
                name: term[own] * (own >= 0) for name, term in labelling.region_terms.items()
            },
            pairs=one_part[labelling.pairs],
        )
