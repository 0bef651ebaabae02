"""What a refiner is given, and what it returns."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from core.data.regions import Regions
from core.data.relations import Relations
from core.data.tokens import Features


def _read(value: Any) -> Any:
    return value() if callable(value) else value


@attrs.frozen(eq=False, repr=False)
class Scene:
    """One image without its truth. Any part may be a function, which is called when first read."""

    _regions: Regions | Callable[[], Regions]
    _features: Features | Callable[[], Features]
    _scores: np.ndarray | Callable[[], np.ndarray]
    _relations: Relations | Callable[[], Relations]

    @cached_property
    def regions(self) -> Regions:
        return _read(self._regions)

    @cached_property
    def features(self) -> Features:
        """(N, D)"""
        return _read(self._features)

    @cached_property
    def scores(self) -> np.ndarray:
        """(N, K) in 0..1: the paper's h. Rows need not sum to 1."""
        return _read(self._scores)

    @cached_property
    def relations(self) -> Relations:
        return _read(self._relations)

    @cached_property
    def visual(self) -> np.ndarray:
        """(N,) the classifier's own labels."""
        return self.scores.argmax(axis=1)


@attrs.frozen(eq=False, repr=False)
class LabelledScene(Scene):
    """A training scene. Its scores come from a classifier that never saw the image."""

    truth: np.ndarray  # (N,) class positions, -1 where unknown
    class_count: int
    group: str | None = None  # scenes of one group are near copies: keep them in one fold


def _terms(terms: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {str(name): np.asarray(values) for name, values in terms.items()}


def _pairs(pairs: Any) -> np.ndarray:
    return np.asarray(pairs, np.int32).reshape(-1, 2)


@attrs.frozen(eq=False)
class Labelling:
    """A class for each region, and whatever else the refiner can tell.

    Terms explain a change. `region_terms[name][n]` is how strongly that term prefers region n's
    label to its visual label, in the objective's units. `edge_terms[name][p]` is the part of it
    that region `pairs[p, 1]` causes in region `pairs[p, 0]`.
    """

    labels: np.ndarray = attrs.field(converter=np.asarray)  # (N,)
    probabilities: np.ndarray | None = None  # (N, K)
    value: float | None = None  # of the objective
    bound: float | None = None  # that no labelling's value exceeds
    region_terms: dict[str, np.ndarray] = attrs.field(factory=dict, converter=_terms)
    pairs: np.ndarray = attrs.field(default=(), converter=_pairs)
    edge_terms: dict[str, np.ndarray] = attrs.field(factory=dict, converter=_terms)

    @property
    def gap(self) -> float | None:
        """How far the optimum may lie above this labelling, relative to the bound; 0 if proven."""
        if self.value is None or self.bound is None:
            return None
        return max(0.0, self.bound - self.value) / max(abs(self.bound), abs(self.value), 1e-300)
