"""What a refiner is given, and what it returns."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from core.data.features import Features
from core.data.photo import Photo
from core.data.regions import Regions
from core.data.relations import Relations, as_pairs
from core.data.samples import Class


def computed(value: Any) -> Any:
    return value() if callable(value) else value


@attrs.frozen(eq=False)
class ScoreMap:
    """Scores for pixels, at any resolution, stretched over the whole photo."""

    classes: np.ndarray  # (C,) positions in the class list. Any other class is nowhere
    logits: np.ndarray  # (C, h, w)


@attrs.frozen(eq=False, repr=False)
class Scene:
    """One photo without its truth. The first four may be functions, called on first use."""

    _regions: Regions | Callable[[], Regions]
    _features: Features | Callable[[], Features]
    _scores: np.ndarray | Callable[[], np.ndarray]
    _relations: Relations | Callable[[], Relations]
    photo: Photo | None = None  # a model's scenes always have one
    classes: tuple[Class, ...] = ()  # in the order of the score columns
    _score_map: Callable[[], ScoreMap | None] | None = attrs.field(default=None, kw_only=True)

    @cached_property
    def score_map(self) -> ScoreMap | None:
        """The scores before they were averaged over the regions, if another model gave them so."""
        return computed(self._score_map)

    @cached_property
    def regions(self) -> Regions:
        return computed(self._regions)

    @cached_property
    def features(self) -> Features:
        """(N, D)"""
        return computed(self._features)

    @cached_property
    def scores(self) -> np.ndarray:
        """(N, K) in 0..1: the paper's h. Rows need not sum to 1."""
        return computed(self._scores)

    @cached_property
    def relations(self) -> Relations:
        return computed(self._relations).measured(self.regions)

    @cached_property
    def visual(self) -> np.ndarray:
        """(N,) the classifier's own labels."""
        return self.scores.argmax(axis=1)

    @property
    def class_names(self) -> list[str]:
        """`class_names.index("sky")` is the label of sky, and its column in `scores`."""
        return [kind.name for kind in self.classes]


@attrs.frozen(eq=False, repr=False)
class LabelledScene(Scene):
    """A training scene. Its scores come from a classifier that was not trained on its photo."""

    truth: np.ndarray  # (N,) class positions, -1 where unknown
    class_count: int
    group: str | None = None  # scenes of one group are near copies: keep them in one fold
    photo: Photo | None = attrs.field(default=None, kw_only=True)
    classes: tuple[Class, ...] = attrs.field(default=(), kw_only=True)
    _pixel_truth: Callable[[], np.ndarray] | None = attrs.field(default=None, kw_only=True)
    # (N,) what each region counts in tuning. Objects count by their size; None counts all alike.
    weights: np.ndarray | None = attrs.field(default=None, kw_only=True)

    @property
    def pixel_truth(self) -> np.ndarray:
        """(H, W) class positions, -1 for void."""
        return self._pixel_truth() if self._pixel_truth else self.regions.paint(self.truth)


def _terms(terms: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {str(name): np.asarray(values) for name, values in terms.items()}


@attrs.frozen(eq=False)
class Labelling:
    """A class for each region, and whatever else the refiner can tell.

    Terms explain a change. `region_terms[name][n]` is how strongly that term prefers region n's
    label to its visual label, in the objective's units. `edge_terms[name][p]` is the share of that
    which region `pairs[p, 1]` causes in region `pairs[p, 0]`.
    """

    labels: np.ndarray = attrs.field(converter=np.asarray)  # (N,)
    probabilities: np.ndarray | None = None  # (N, K)
    value: float | None = None  # of the objective
    bound: float | None = None  # no labelling has a higher value
    region_terms: dict[str, np.ndarray] = attrs.field(factory=dict, converter=_terms)
    pairs: np.ndarray = attrs.field(default=np.empty(0), converter=as_pairs)
    edge_terms: dict[str, np.ndarray] = attrs.field(factory=dict, converter=_terms)
    seconds: float = attrs.field(default=0.0, kw_only=True)  # in the refiner; the model sets it

    @property
    def gap(self) -> float | None:
        """How far the optimum may lie above this labelling, relative to the bound; 0 if proven."""
        if self.value is None or self.bound is None:
            return None
        return max(0.0, self.bound - self.value) / max(abs(self.bound), abs(self.value), 1e-300)
