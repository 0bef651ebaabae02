"""What a component must do. Each is an attrs class whose fields are its parameters.

Learned state lives in `init=False` fields, as arrays, JSON values or nested attrs classes. A field
called `seed` gets the run's seed. Per-image methods run on several threads at once, so they must
change neither the component nor their arguments.

A component may also declare, as a class attribute or a property:

- `max_regions`: the most regions an image may have, or a function from the class count to that.
- `needs_attachment`: the name of an attachment that every photo must have.
- `needs_features`: the name of the only feature extractor that a classifier works with.
- `reads_tokens = True`: a classifier that takes `TokenFeatures` as they are.
- `notes`: sentences about what `fit` decided, which the run prints.
"""

from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

import numpy as np

from core.data.photo import Photo
from core.data.regions import Regions
from core.data.relations import Relations
from core.data.samples import Samples
from core.data.scene import LabelledScene, Labelling, Scene
from core.data.tokens import Features


@runtime_checkable
class Dataset(Protocol):
    def samples(self) -> Samples:
        """List the labelled photos. Report bad files as `problems`, so all are seen at once."""


@runtime_checkable
class Segmenter(Protocol):
    def segment(self, photo: Photo) -> Regions:
        """Cut the photo into at least one region, at its full size."""


@runtime_checkable
class FeatureExtractor(Protocol):
    """May also have `fit(photos)` or `fit(photos, classes)`, which gets the training photos."""

    def extract(self, photo: Photo, regions: Regions) -> Features:
        """(N, D) finite values, with the same D for every photo."""


@runtime_checkable
class Classifier(Protocol):
    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        """Learn from (M, D) features and (M,) class positions, of which some may never occur."""

    def scores(self, features: np.ndarray) -> np.ndarray:
        """(N, K) in 0..1. The columns of all unseen classes, or of the last, may be absent."""


@runtime_checkable
class RelationModel(Protocol):
    def relate(self, regions: Regions) -> Relations:
        """Degrees in 0..1 for ordered pairs of distinct regions."""


@runtime_checkable
class ContextRefiner(Protocol):
    def fit(self, context: Sequence[LabelledScene], tuning: Sequence[LabelledScene]) -> Self:
        """Learn from the paper's first and second training sets. Both are lazy and re-iterable."""

    def refine(self, scene: Scene) -> Labelling:
        """Give every region a class."""
