"""The parts of a photo's prediction that are stored for scoring and writing it."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from core.data import Class, Photo, Prediction, Runs
from core.pipeline.model import Model
from core.runtime import cached

REGION_COLUMNS = ("image", "region", "area", "truth", "visual", "refined", "score")


@attrs.frozen(eq=False)
class Outcome:
    """Two masks of class positions, and (N,) values for the regions."""

    visual_mask: Runs
    mask: Runs
    areas: np.ndarray
    visual: np.ndarray
    refined: np.ndarray
    score: np.ndarray  # the refined label's probability if there is one, else its visual score
    driver: np.ndarray  # which of `terms` most favours the refined label
    terms: list[str]
    gap: float | None
    seconds: float

    @classmethod
    def of(cls, model: Model, prediction: Prediction) -> "Outcome":
        scene, labelling = prediction.scene, prediction.labelling
        labels, terms = labelling.labels, labelling.region_terms
        table = scene.scores if labelling.probabilities is None else labelling.probabilities
        return cls(
            model.without_context(scene).runs,
            prediction.runs,
            scene.regions.areas.astype(np.int32),
            scene.visual.astype(np.int16),
            labels.astype(np.int16),
            np.asarray(table, np.float32)[np.arange(len(labels)), labels],
            np.argmax([*terms.values()] or [labels], axis=0).astype(np.int16),
            list(terms),
            labelling.gap,
            labelling.seconds,
        )

    def rows(self, image: str, classes: Sequence[Class], truth: Any = None) -> list[list[Any]]:
        """The photo's rows in regions.csv."""
        names = np.array([*(kind.name for kind in classes), ""], object)
        truth = np.full(len(self.areas), -1) if truth is None else truth
        scores = (f"{score:.4f}" for score in self.score.tolist())
        columns = self.areas.tolist(), names[truth], names[self.visual], names[self.refined], scores
        return [[image, region, *values] for region, values in enumerate(zip(*columns))]


@cached
def outcome(model: Model, photo: Photo) -> Outcome:
    return Outcome.of(model, model.predict(photo))
