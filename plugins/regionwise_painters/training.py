"""Gathering pixels to learn from, in scenes whose classifier did not see them."""

from collections.abc import Sequence

import attrs
import numpy as np

import core
from regionwise_painters import Learned
from regionwise_painters.draft import Draft
from regionwise_painters.evidence import Evidence, in_doubt
from regionwise_painters.fitting import FOLDS, Pixels, fit

_MOST_SCENES, _MOST_PIXELS = 160, 800_000

Scenes = Sequence[core.LabelledScene]


def train(painter: Learned, context: Scenes, tuning: Scenes, refiner: core.ContextRefiner) -> None:
    rng = np.random.default_rng(painter.seed)
    places = [(scenes, index) for scenes in (context, tuning) for index in range(len(scenes))]
    places = [places[at] for at in rng.permutation(len(places))[:_MOST_SCENES]]
    groups: dict[object, int] = {}
    folds, views = [], []
    for at, (scenes, index) in enumerate(places):
        scene = scenes[index]
        folds.append(groups.setdefault(scene.group or at, len(groups)) % FOLDS)
        views.append(scene.photo.view if scene.photo else 0)
        scene.scores  # noqa: B018 - read here, so a held-out classifier trains on all cores
    painter.view, painter.weights = min(painter.side, max(views)), {}

    def pixels_of(at: int) -> tuple[Pixels, np.ndarray]:
        scene = places[at][0][places[at][1]]
        # The painter serves both sides of the comparison, so it learns from both.
        labelling = refiner.refine(scene) if at % 2 else core.Labelling(scene.visual)
        draft = Draft.of(scene, labelling, painter.view)
        quota, own_rng = (
            _MOST_PIXELS // max(len(places), 20),
            np.random.default_rng([painter.seed, at]),
        )
        return _sampled(
            draft, core.resized(scene.pixel_truth, draft.shape), quota, folds[at], own_rng
        )

    parts, settled = zip(*core.parallel_map(pixels_of, range(len(places)), "painter"))
    pixels = Pixels(*map(np.concatenate, zip(*(attrs.astuple(part) for part in parts))))
    del parts
    painter.weights = fit(painter, pixels, np.sum(settled, axis=0))


def _sampled(
    draft: Draft, truth: np.ndarray, quota: int, fold: int, rng: np.random.Generator
) -> tuple[Pixels, np.ndarray]:
    """Some of the pixels in doubt, and the (K, K) confusion of all those that are not."""
    count, truth, doubtful = draft.scene.scores.shape[1], truth.ravel(), in_doubt(draft)
    is_settled = truth >= 0
    is_settled[doubtful] = False
    pairs = truth[is_settled] * count + draft.scores.classes[draft.channels[0].ravel()[is_settled]]
    known = doubtful[truth[doubtful] >= 0]
    chosen = np.sort(rng.choice(known, min(quota, len(known)), replace=False))
    inputs, logits, classes = Evidence(draft).of(chosen)
    counts = np.full(len(chosen), len(known) / max(1, len(chosen)), np.float32)
    columns = logits, classes.astype(np.int16), truth[chosen], counts, np.full(len(chosen), fold)
    settled = np.bincount(pairs, minlength=count**2).reshape(count, count)
    return Pixels(inputs.astype(np.float16), *columns), settled
