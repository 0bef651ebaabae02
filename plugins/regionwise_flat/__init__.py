"""The paper's way from labelled regions to a mask."""

import attrs
import numpy as np

import core


@attrs.frozen
class Flat:
    """Gives every pixel of a region that region's label."""

    def paint(self, scene: core.Scene, labelling: core.Labelling) -> core.Prediction:
        runs = scene.regions.runs
        by_region = np.append(labelling.labels, -1).astype(np.int16)  # the last is for no region

        def probabilities() -> np.ndarray:
            given = scene.scores if labelling.probabilities is None else labelling.probabilities
            table = core.led_by(by_region, np.vstack([given, given[:1]]))
            return table.take(runs.decode(), axis=0)

        return core.Prediction(
            scene, labelling, runs.with_values(by_region[runs.values]), probabilities
        )
