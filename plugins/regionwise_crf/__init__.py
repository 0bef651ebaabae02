"""A conditional random field whose mean-field steps are learned from the data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import attrs
import numpy as np
from attrs.validators import ge, le

import core
from regionwise_crf.likeness import Likeness
from regionwise_crf.step import Step
from regionwise_crf.surroundings import Surroundings

if TYPE_CHECKING:
    from regionwise_crf.weeding import Weeder


@attrs.define(kw_only=True)
class Crf:
    """Learns how much directions, co-occurrence, adjacency and appearance should count."""

    steps: int = attrs.field(default=3, validator=ge(1))  # at most; held-out images decide
    balance: float = attrs.field(default=0.0, validator=[ge(0), le(1)])  # 1 weighs classes alike
    # The share of the true objects that removing false ones may cost. With 0, none is removed.
    lost_objects: float = attrs.field(default=0.015, validator=[ge(0), le(1)])
    seed: int = 0

    learned_steps: list[Step] = core.learned()  # none if the labels are best left alone
    scaling: core.Scaling = core.learned()  # of the features that appearance compares
    bandwidths: np.ndarray = core.learned()
    surroundings: Surroundings | None = core.learned()
    likeness: Likeness | None = core.learned()
    weeder: "Weeder | None" = core.learned()

    def fit(
        self, context: Sequence[core.LabelledScene], tuning: Sequence[core.LabelledScene]
    ) -> Self:
        from regionwise_crf.training import train

        train(self, context, tuning)
        return self

    def refine(self, scene: core.Scene) -> core.Labelling:
        from regionwise_crf.field import Field
        from regionwise_crf.graph import graph_of

        if self.learned_steps is None:
            raise core.ModelError("crf is not fitted yet.")
        if not self.learned_steps:
            return core.Labelling(scene.visual, core.softmax(np.log(scene.scores + 1e-12)))
        suggested = self.surroundings.predict(scene, self.scaling) if self.surroundings else None
        more = self.likeness.channels(scene, slice(None)) if self.likeness else []
        field = Field.of(scene, graph_of(scene, self.scaling, self.bandwidths), suggested, more)
        return field.label(self.learned_steps, scene.visual)

    def fit_masks(self, predictions: Sequence[core.Prediction]) -> Self:
        from regionwise_crf.weeding import learn_weeder

        self.weeder = learn_weeder(predictions, self) if self.lost_objects else None
        return self

    def revise(self, prediction: core.Prediction) -> core.Prediction:
        return self.weeder.weed(prediction) if self.weeder else prediction
