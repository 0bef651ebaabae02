"""The parts of a photo's prediction that are stored for scoring and writing it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

from core.data import Class, Photo, Prediction, RuleChange, Runs, Sample
from core.pipeline.model import Model
from core.pipeline.ruled import RuledCanvas
from core.pipeline.tiled import Tiled
from core.pipeline.tiles import Canvas
from core.pipeline.training_set import RegionTruth, region_truth
from core.runtime import cached

REGION_COLUMNS = ("image", "region", "area", "truth", "visual", "refined", "score")
CHANGE_COLUMNS = ("image", *attrs.fields_dict(RuleChange))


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
    note: str  # on the scale that was chosen
    changes: list[RuleChange]

    @classmethod
    def of(cls, tiled: Tiled) -> "Outcome":
        """The regions of a photo in tiles are those that each tile owns, tile after tile."""
        model, tiling = tiled.for_tiles, tiled.tiling
        canvases, terms = (Canvas(tiling), RuledCanvas(tiling, tiled.model.rules)), dict[str, int]()
        columns, anchors, gaps, seconds = [], [], [], 0.0
        for tile, sides in tiling.map(partial(_both_sides, model)):
            for canvas, prediction in zip(canvases, sides):
                canvas.add(tile, prediction)
            scene, labelling = sides[1].scene, sides[1].labelling
            labels, own_terms = labelling.labels, labelling.region_terms
            numbers = [terms.setdefault(name, len(terms)) for name in own_terms] or [-1]
            table = scene.scores if labelling.probabilities is None else labelling.probabilities
            values = (
                np.rint(scene.regions.areas * tiling.pixel_area).astype(np.int32),
                scene.visual.astype(np.int16),
                labels.astype(np.int16),
                np.asarray(table, np.float32)[np.arange(len(labels)), labels],
                np.array(numbers, np.int16)[np.argmax([*own_terms.values()] or [labels], axis=0)],
            )
            owned = tile.owns(scene.regions)
            columns.append([column[owned] for column in values])
            if tiled.model.rules:
                places = np.divmod(scene.regions.anchors[owned], scene.regions.shape[1])
                anchors.append(tiling.in_photo(np.transpose(places) + tile.box[:2]))
            gaps += [] if labelling.gap is None else [labelling.gap]
            seconds += labelling.seconds
        visual_mask, mask = (canvas.mask() for canvas in canvases)
        areas, visual, refined, score, driver = map(np.concatenate, zip(*columns))
        if canvases[1].changes:  # a region follows its anchor, as in `Prediction.relabelled`
            before, after = (
                runs.at(np.concatenate(anchors)) for runs in (canvases[1].unruled, mask)
            )
            moved = before != after
            refined[moved], driver[moved] = after[moved], terms.setdefault("rules", len(terms))
        about = list(terms), max(gaps, default=None), seconds, tiling.note, canvases[1].changes
        return cls(visual_mask, mask, areas, visual, refined, score, driver, *about)

    def rows(self, image: str, classes: Sequence[Class], truth: Any = None) -> list[list[Any]]:
        """The photo's rows in regions.csv."""
        names = np.array([*(kind.name for kind in classes), ""], object)
        truth = np.full(len(self.areas), -1) if truth is None else truth
        scores = (f"{score:.4f}" for score in self.score.tolist())
        columns = self.areas.tolist(), names[truth], names[self.visual], names[self.refined], scores
        return [[image, region, *values] for region, values in enumerate(zip(*columns))]


def change_rows(image: str, changes: list[RuleChange], classes: Sequence[Class]) -> list[list[Any]]:
    """The photo's rows in rule_changes.csv."""
    names = (
        {"before": classes[one.before].name, "after": classes[one.after].name} for one in changes
    )
    return [[image, *(attrs.asdict(one) | own).values()] for one, own in zip(changes, names)]


def _both_sides(model: Model, photo: Photo) -> tuple[Prediction, Prediction]:
    prediction = model.predict(photo)
    return model.without_context(prediction.scene), prediction


@cached
def outcome(model: Model, photo: Photo) -> Outcome:
    return Outcome.of(Tiled.of(model, photo))


def true_regions(model: Model, sample: Sample, majority: float) -> RegionTruth:
    """The truth of the regions that the photo's `Outcome` lists."""
    tiling, labels, pixels = Tiled.of(model, sample.photo).tiling, [], []
    for tile in tiling.tiles:
        regions = model.segmenter.segment(tile.photo)
        own = sample if tile.photo is tiling.photo else sample.cut_to(tile.photo)
        truth, owned = region_truth(regions, own, majority), tile.owns(regions)
        labels.append(truth.labels[owned])
        pixels.append(truth.pixels[owned] * tiling.pixel_area)
    return RegionTruth(np.concatenate(labels), np.concatenate(pixels))
