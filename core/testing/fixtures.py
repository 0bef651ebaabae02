"""Small generated inputs: horizontal bands, whose classes always lie in the same order."""

from collections.abc import Sequence

import attrs
import numpy as np

from core.data import Class, LabelledScene, Labelling, Photo, Regions, Scene
from core.data.relations import DIRECTIONS, Relations, all_pairs
from core.io.pictures import colour_table

CLASSES = tuple(Class(k, name) for k, name in enumerate(["sky", "tree", "grass", "road"]))
ALL = tuple(range(len(CLASSES)))
_SHAPE = (48, 60)


def _bands(count: int, shape: tuple[int, int] = _SHAPE) -> np.ndarray:
    return np.repeat((np.arange(shape[0]) * count // shape[0])[:, None], shape[1], axis=1)


def scores_for(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Right about three times in four."""
    odds = np.exp(1.7 * np.eye(len(CLASSES))[truth] + rng.normal(size=(*truth.shape, len(CLASSES))))
    return (odds / odds.sum(axis=-1, keepdims=True)).astype(np.float32)


def photo(seed: int, bands: int = len(CLASSES)) -> tuple[Photo, Regions]:
    """One band is a flat photo. Each has the attachments `regions` and `scores`."""
    rng, label_map = np.random.default_rng(seed), _bands(bands)
    noise = rng.integers(-20, 21, (*_SHAPE, 3)) * (bands > 1)
    pixels = rng.integers(20, 236, (bands, 3))[label_map] + noise
    attachments = {"regions": label_map, "scores": scores_for(label_map, rng)}
    return Photo(pixels.astype(np.uint8), f"bands_{seed}", attachments), Regions(label_map)


def scenes(
    count: int, seed: int = 0, regions: int = 6, classes: Sequence[int] = ALL
) -> list[LabelledScene]:
    """Return labelled scenes to try a refiner on. One region of each is unknown, if it has two."""
    rng, pairs, made = np.random.default_rng(seed), all_pairs(regions), list[LabelledScene]()
    above, below = DIRECTIONS.index("above"), DIRECTIONS.index("below")
    direction = np.where(pairs[:, 0] < pairs[:, 1], above, below)
    for _ in range(count):
        truth = np.sort(rng.choice(classes, regions))
        scores, features = scores_for(truth, rng), scores_for(truth, rng)
        if regions > 1:
            truth[rng.integers(regions)] = -1
        relations = Relations(pairs, np.eye(len(DIRECTIONS))[direction])
        bands = Regions(_bands(regions))
        picture = Photo(colour_table(CLASSES)[bands.paint(truth)], f"scene_{len(made)}")
        values = bands, features, scores, relations, truth, len(CLASSES)
        made.append(LabelledScene(*values, photo=picture, classes=CLASSES))
    return made


@attrs.frozen
class Visual:
    """A refiner that changes no label, for a painter to be fitted with."""

    def refine(self, scene: Scene) -> Labelling:
        return Labelling(scene.visual)
