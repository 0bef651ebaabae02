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


def _bands(count: int) -> np.ndarray:
    return np.indices(_SHAPE)[0] * count // _SHAPE[0]


def scores_for(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Noisy scores whose best class is the true one about three times in four."""
    odds = np.exp(1.7 * np.eye(len(CLASSES))[truth] + rng.normal(size=(*truth.shape, len(CLASSES))))
    return (odds / odds.sum(axis=-1, keepdims=True)).astype(np.float32)


def photo(seed: int, bands: int = len(CLASSES)) -> tuple[Photo, Regions]:
    """A photo of bands with `regions` and `scores` attached, and its regions."""
    rng = np.random.default_rng(seed)
    label_map = _bands(bands)
    noise = rng.integers(-20, 21, (*_SHAPE, 3)) * (bands > 1)
    pixels = rng.integers(20, 236, (bands, 3))[label_map] + noise
    attachments = {"regions": label_map, "scores": scores_for(label_map, rng)}
    return Photo(pixels.astype(np.uint8), f"bands_{seed}", attachments), Regions(label_map)


def scenes(
    count: int, seed: int = 0, regions: int = 6, classes: Sequence[int] = ALL
) -> list[LabelledScene]:
    """Return labelled scenes to try a refiner on. One region of each is unknown, if it has two."""
    rng = np.random.default_rng(seed)
    pairs = all_pairs(regions)
    above, below = DIRECTIONS.index("above"), DIRECTIONS.index("below")
    direction = np.where(pairs[:, 0] < pairs[:, 1], above, below)
    made = []
    for index in range(count):
        truth = np.sort(rng.choice(classes, regions))
        scores, features = scores_for(truth, rng), scores_for(truth, rng)
        if regions > 1:
            truth[rng.integers(regions)] = -1
        relations = Relations(pairs, np.eye(len(DIRECTIONS))[direction])
        bands = Regions(_bands(regions))
        picture = Photo(colour_table(CLASSES)[bands.paint(truth)], f"scene_{index}")
        values = bands, features, scores, relations, truth, len(CLASSES)
        made.append(LabelledScene(*values, photo=picture, classes=CLASSES))
    return made


@attrs.frozen
class Visual:
    """A refiner that changes no label, for a painter to be fitted with."""

    def refine(self, scene: Scene) -> Labelling:
        return Labelling(scene.visual)
