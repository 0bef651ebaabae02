"""What a component must do. Each is an attrs class whose fields are its parameters.

Learned state lives in `init=False` fields, as arrays, JSON values or nested attrs classes. A field
called `seed` gets the run's seed. Methods that handle one photo run on several threads at once, so
they must change neither the component nor their arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self, runtime_checkable

import attrs

if TYPE_CHECKING:  # --help reads this module, and must not wait for numpy
    import numpy as np

    import core


@attrs.frozen(kw_only=True)
class Requirements:
    """What a component needs, as its attribute `requirements`. Runs check it before they start."""

    max_regions: int | Callable[[int], int] | None = None  # in a photo, or from the class count
    needs_attachment: str | None = None  # that every photo must have
    needs_features: str | None = None  # the only feature extractor that a classifier works with
    reads_tokens: bool = False  # a classifier takes `TokenFeatures` without expanding them
    sees: int | None = None  # pixels that a feature extractor reduces a photo's `view` to
    worth_storing: bool = True  # False if its results are quicker to compute than to read

    def region_limit(self, class_count: int) -> int | None:
        return self.max_regions(class_count) if callable(self.max_regions) else self.max_regions

    @classmethod
    def of(cls, component: Any) -> Requirements:
        """A component's record. It may also give any one field as an attribute of that name."""
        names = [name for name in attrs.fields_dict(cls) if hasattr(component, name)]
        record = getattr(component, "requirements", cls())
        return attrs.evolve(record, **{name: getattr(component, name) for name in names})


@runtime_checkable
class Dataset(Protocol):
    def samples(self) -> core.Samples:
        """List the labelled photos. Report bad files as `problems`, so all are seen at once."""


@runtime_checkable
class Segmenter(Protocol):
    def segment(self, photo: core.Photo) -> core.Regions:
        """Cut the photo into at least one region, at its full size."""


@runtime_checkable
class FeatureExtractor(Protocol):
    """It may have `fit(photos, classes, regions, truths)`, all of the first training set."""

    def extract(self, photo: core.Photo, regions: core.Regions) -> core.Features:
        """Return (N, D) finite values, of the same type and D for every photo."""


@runtime_checkable
class Classifier(Protocol):
    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        """Learn from (M, D) features and (M,) class positions, of which some may never occur."""

    def scores(self, features: np.ndarray) -> np.ndarray:
        """Return (N, K) in 0..1. The columns of all unseen classes, or the last, may be absent."""


@runtime_checkable
class RelationModel(Protocol):
    def relate(self, regions: core.Regions) -> core.Relations:
        """Return degrees in 0..1 for ordered pairs of distinct regions."""


@runtime_checkable
class ContextRefiner(Protocol):
    def fit(
        self, context: Sequence[core.LabelledScene], tuning: Sequence[core.LabelledScene]
    ) -> Self:
        """Learn from the paper's two training sets. Each scene is built when it is read."""

    def refine(self, scene: core.Scene) -> core.Labelling:
        """Give every region a class."""


@runtime_checkable
class Painter(Protocol):
    """It may have `fit(context, tuning, refiner)`: the refiner's scenes, and the fitted refiner."""

    def paint(self, scene: core.Scene, labelling: core.Labelling) -> core.Prediction:
        """Turn the regions' labels into a mask of the photo's size."""


@runtime_checkable
class Reviser(Protocol):
    """A refiner that has a last look at the painted mask, where objects have their true shapes."""

    def fit_masks(self, predictions: Sequence[core.Prediction]) -> Self:
        """Learn from the masks of its training scenes. Each is painted when it is read."""

    def revise(self, prediction: core.Prediction) -> core.Prediction:
        """Return the prediction, or one that is `relabelled`."""


@runtime_checkable
class HasScoreMap(Protocol):
    """A feature extractor whose features are the means of class scores for pixels."""

    def score_map(self, photo: core.Photo) -> core.ScoreMap | None:
        """Return the photo's scores, or None if they are not for pixels."""

    def find_classes(
        self, photos: Sequence[core.Photo], named: Sequence[core.Class]
    ) -> Sequence[core.Class]:
        """Before `fit`, return the classes that the scores hold, with any names that are known."""


@runtime_checkable
class Learner(Protocol):
    """A component that learns. Its `fit` may leave out arguments from the end."""

    fit: Callable[..., Any]


@runtime_checkable
class HasNotes(Protocol):
    notes: Sequence[str]  # sentences about what `fit` decided, which the run prints


INTERFACES = {
    "segmenter": Segmenter,
    "features": FeatureExtractor,
    "classifier": Classifier,
    "relations": RelationModel,
    "refiner": ContextRefiner,
    "painter": Painter,
    "dataset": Dataset,
}
