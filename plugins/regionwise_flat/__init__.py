"""The paper's way from labelled regions to a mask."""

import attrs
import numpy as np

import core


@attrs.frozen
class Flat:
    """Gives every pixel of a region that region's label."""

    def paint(self, scene: core.Scene, labelling: core.Labelling) -> core.Prediction:
        runs = scene.regions.runs
        labels = np.append(labelling.labels, -1).astype(np.int16)[runs.values]

        def probabilities() -> np.ndarray:
            return _region_probabilities(scene, labelling).take(runs.decode(), axis=0)

        return core.Prediction(scene, labelling, runs.with_values(labels), probabilities)


def _region_probabilities(scene: core.Scene, labelling: core.Labelling) -> np.ndarray:
    """(N + 1, K), with an even last row for pixels in no region.

    A refiner may give labels alone. Its label then trades places with the best visual score, so
    that the most probable class is always the one in the mask.
    """
    given = scene.scores if labelling.probabilities is None else labelling.probabilities
    table = np.vstack([given, np.ones(given.shape[1])], dtype=np.float32) + np.float32(1e-9)
    regions, best = np.arange(len(given)), given.argmax(axis=1)
    highest = table[regions, best]
    table[regions, best] = table[regions, labelling.labels]
    table[regions, labelling.labels] = highest * np.float32(1.00001)  # wins a tie
    return table / table.sum(axis=1, keepdims=True)
