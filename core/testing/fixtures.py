"""Small generated inputs: horizontal bands, whose classes always lie in the same order."""

from collections.abc import Sequence

import numpy as np

from core.data.photo import Photo
from core.data.regions import Regions
from core.data.relations import DIRECTIONS, Relations, all_pairs
from core.data.samples import Class
from core.data.scene import LabelledScene

CLASSES = [Class(index, name) for index, name in enumerate(["sky", "tree", "grass", "road"])]
ALL = tuple(range(len(CLASSES)))
_SHAPE = (48, 60)


def _bands(count: int, shape: tuple[int, int] = _SHAPE) -> np.ndarray:
    return np.repeat((np.arange(shape[0]) * count // shape[0])[:, None], shape[1], axis=1)


def scores_for(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Right about three times in four."""
    odds = np.exp(1.7 * np.eye(len(CLASSES))[truth] + rng.normal(size=(*truth.shape, len(CLASSES))))
    return (odds / odds.sum(axis=-1, keepdims=True)).astype(np.float32)


def photo(seed: int, bands: int = len(CLASSES)) -> tuple[Photo, Regions]:
    """One band is a flat photo. Each has the attachments that the `given` components read."""
    rng, label_map = np.random.default_rng(seed), _bands(bands)
    noise = rng.integers(-20, 21, (*_SHAPE, 3)) * (bands > 1)
    pixels = rng.integers(20, 236, (bands, 3))[label_map] + noise
    attachments = {"regions": label_map, "scores": scores_for(label_map, rng)}
    return Photo(pixels.astype(np.uint8), f"bands_{seed}", attachments), Regions(label_map)


def scenes(
    count: int, seed: int = 0, regions: int = 6, classes: Sequence[int] = ALL
) -> list[LabelledScene]:
    """Labelled scenes for trying a refiner. One region of each is unknown, unless it is alone."""
    rng, made, pairs = np.random.default_rng(seed), [], all_pairs(regions)
    direction = np.where(
        pairs[:, 0] < pairs[:, 1], DIRECTIONS.index("above"), DIRECTIONS.index("below")
    )
    for _ in range(count):
        truth = np.sort(rng.choice(classes, regions))
        scores, features = scores_for(truth, rng), scores_for(truth, rng)
        if regions > 1:
            truth[rng.integers(regions)] = -1
        relations = Relations(pairs, np.eye(len(DIRECTIONS))[direction])
        made.append(
            LabelledScene(
                Regions(_bands(regions)), features, scores, relations, truth, len(CLASSES)
            )
        )
    return made
