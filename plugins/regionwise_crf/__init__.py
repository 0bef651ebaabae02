"""A conditional random field whose mean-field steps are learned from the data."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from attrs.validators import ge, le

import core
from regionwise_crf.step import Step
from regionwise_crf.surroundings import Surroundings


@attrs.define(kw_only=True)
class Crf:
    """Learns how much directions, co-occurrence, adjacency and appearance should count."""

    steps: int = attrs.field(default=3, validator=ge(1))  # at most; held-out images decide
    balance: float = attrs.field(default=0.0, validator=[ge(0), le(1)])  # 1 weighs classes alike
    seed: int = 0

    learned_steps: list[Step] = core.learned()  # none if the labels are best left alone
    scaling: core.Scaling = core.learned()  # of the features that appearance compares
    bandwidths: np.ndarray = core.learned()
    surroundings: Surroundings | None = core.learned()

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
        field = Field.of(scene, graph_of(scene, self.scaling, self.bandwidths), suggested)
        return field.label(self.learned_steps, scene.visual)
