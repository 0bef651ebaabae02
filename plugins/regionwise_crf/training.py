"""Learning the steps one after another, each judged on images that it was not fitted to."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add
from typing import Any

import attrs
import numpy as np

import core
from regionwise_crf import Crf
from regionwise_crf.field import Field
from regionwise_crf.graph import appearance, graph_of
from regionwise_crf.likeness import Likeness
from regionwise_crf.step import STYLES, Step, Style, learn_step
from regionwise_crf.surroundings import Surroundings

_FOLDS = 3
_MOST_REGIONS = 3_000_000  # over the images that are used
_EVIDENCE = 800_000  # rows x classes in a step's regression
_KERNEL_REGIONS = 6_000  # that `Surroundings` learns from, at a cubic cost
_INDEPENDENT_REGIONS = 60  # the most that one image counts as, since its regions are so alike
_JUDGED_IMAGES = 40
_FREE_LOSS = 0.025  # of the true objects that are found. Any more must gain as much in mIoU
_ALIKE = (0.1, 0.5)  # quantiles of the distances between looks

Scenes = Sequence[core.LabelledScene]


def train(crf: Crf, context: Scenes, tuning: Scenes) -> None:
    images = _Images.choose([context, tuning], crf.seed)
    crf.learned_steps = []
    if len(set(images.groups)) < _FOLDS:
        return
    _learn_bandwidths(crf, images)
    has_tokens = isinstance(images[0].features, core.TokenFeatures)
    crf.likeness = Likeness.learn(images) if has_tokens else None
    suggested = _learn_surroundings(crf, images)

    folds = images.groups % _FOLDS
    quota = max(4, _EVIDENCE // (len(images) * images[0].class_count))
    held_out: list[list[Step]] = [[] for _ in range(_FOLDS)]  # each fold's steps, fitted without it

    def field_of(index: int) -> tuple[core.LabelledScene, Field]:
        scene, others = images[index], images.groups != images.groups[index]
        more = crf.likeness.channels(scene, others) if crf.likeness else []
        graph = graph_of(scene, crf.scaling, crf.bandwidths)
        return scene, Field.of(scene, graph, suggested[index], more)

    def rows_of(index: int) -> _Rows:
        scene, field = field_of(index)
        known = np.flatnonzero(scene.truth >= 0)
        rows = np.sort(np.random.default_rng([crf.seed, index]).permutation(known)[:quota])
        beliefs = field.beliefs(held_out[folds[index]])
        costs = np.full(len(rows), min(len(known), _INDEPENDENT_REGIONS) / len(rows), np.float32)
        evidence = field.evidence(beliefs, rows, field.channels(beliefs))
        return _Rows(
            evidence,
            scene.truth[rows],
            scene.visual[rows],
            costs,
            np.full(len(rows), index),
            len(field.edge_terms),
        )

    def sides(fitted: list[Step], index: int) -> list[core.MaskScores]:
        """How the image scores without context, and with its fold's steps and one more."""
        scene, field = field_of(index)
        labels = field.beliefs([*held_out[folds[index]], fitted[folds[index]]]).argmax(axis=1)
        runs, truth = scene.regions.runs, core.Runs.encode(scene.pixel_truth)
        masks = (
            runs.with_values(np.append(own, -1)[runs.values]) for own in (scene.visual, labels)
        )
        return [core.MaskScores.of(truth, mask, scene.class_count) for mask in masks]

    is_fine = images.sizes.mean() >= core.FINE_CELLS
    styles, best = list(STYLES), 0.0  # no step at all is a candidate, with a gain of 0
    for _ in range(crf.steps):
        rows = _Rows.join(list(core.parallel_map(rows_of, range(len(images)), "crf")))
        trials = [rows.cross_validate(folds[rows.image], style, crf.balance) for style in styles]
        (gain, fitted), style = max(zip(trials, styles), key=lambda trial: trial[0][0])
        if gain <= best:
            break
        if is_fine and not _pays_for_its_objects(partial(sides, fitted), len(images)):
            break
        styles, best = [style], gain
        crf.learned_steps.append(rows.learn(style, crf.balance, slice(None)))
        for steps, step in zip(held_out, fitted):
            steps.append(step)


def _pays_for_its_objects(sides: Callable[[int], list[core.MaskScores]], count: int) -> bool:
    """Smoothing wipes out small objects, for a gain that a painter mostly gets without that."""
    scored = zip(*core.parallel_map(sides, range(min(count, _JUDGED_IMAGES))))
    before, after = (reduce(add, side).metrics([]) for side in scored)
    lost = 1 - after["true_objects_found"] / max(1, before["true_objects_found"])
    return bool(after["miou"] - before["miou"] >= lost - _FREE_LOSS)


@attrs.frozen(eq=False)
class _Rows:
    """Known regions, with what a step would see of each."""

    evidence: np.ndarray
    truth: np.ndarray
    visual: np.ndarray
    costs: np.ndarray
    image: np.ndarray
    tables: int

    @classmethod
    def join(cls, parts: list["_Rows"]) -> "_Rows":
        *columns, tables = zip(*(attrs.astuple(rows, recurse=False) for rows in parts))
        evidence, truth, visual, costs, image = map(np.concatenate, columns)
        return cls(evidence, truth, visual, costs, image, tables[0])

    def learn(self, style: Style, balance: float, chosen: np.ndarray | slice) -> Step:
        totals = np.bincount(self.truth, self.costs).clip(1e-4 * self.costs.sum())
        costs = self.costs * totals[self.truth] ** -balance
        costs = (costs * self.costs.sum() / costs.sum()).astype(np.float32)
        return learn_step(
            self.evidence[chosen], self.truth[chosen], costs[chosen], self.tables, style
        )

    def cross_validate(
        self, folds: np.ndarray, style: Style, balance: float
    ) -> tuple[float, list[Step]]:
        """The gain on held-out folds, and the step that was fitted without each."""
        others = [folds != fold for fold in range(_FOLDS)]
        fitted = list(core.parallel_map(partial(self.learn, style, balance), others))
        refined = np.empty_like(self.truth)
        for step, used in zip(fitted, others):
            refined[~used] = step.logits(self.evidence[~used]).argmax(axis=1)
        return self.assured_gain(refined, by_class=balance > 0), fitted

    def assured_gain(self, refined: np.ndarray, by_class: bool) -> float:
        """The gain in accuracy, less its standard error over images.

        If rare classes matter, it is 0 unless mIoU holds too.
        """
        change = (refined == self.truth) * 1.0 - (self.visual == self.truth)
        changes = np.bincount(self.image, self.costs * change)
        gain = changes.sum() - changes.std(ddof=1) * np.sqrt(len(changes))
        return 0.0 if by_class and self._miou(refined) < self._miou(self.visual) else float(gain)

    def _miou(self, labels: np.ndarray) -> float:
        classes = self.evidence.shape[2]
        confusion = np.zeros((classes, classes + 1))
        np.add.at(confusion, (self.truth, labels), self.costs)
        return float(core.ious(confusion)[confusion.any(axis=1)].mean())


@attrs.frozen(eq=False)
class _Images(Sequence[core.LabelledScene]):
    """The scenes that training uses, by reference, so that none stays in memory."""

    places: list[tuple[Scenes, int]]
    groups: np.ndarray  # numbered in order of appearance
    sizes: np.ndarray  # regions

    @classmethod
    def choose(cls, sets: Sequence[Scenes], seed: int) -> "_Images":
        everything = [(scenes, index) for scenes in sets for index in range(len(scenes))]
        places, groups, sizes, total = [], [], [], 0
        numbers: dict[object, int] = {}
        for position in np.random.default_rng(seed).permutation(len(everything)):
            scenes, index = everything[position]
            scene = scenes[index]
            if (scene.truth >= 0).any():
                places.append((scenes, index))
                groups.append(numbers.setdefault(scene.group or position, len(numbers)))
                sizes.append(len(scene.truth))
                total += len(scene.truth)
                scene.scores  # noqa: B018 - read here, so a held-out classifier trains on all cores
            if total >= _MOST_REGIONS:
                break
        return cls(places, np.array(groups), np.array(sizes))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, index: Any) -> Any:
        scenes, position = self.places[index]
        return scenes[position]


def _learn_bandwidths(crf: Crf, images: _Images) -> None:
    """The features' scale, and two distances that count as alike."""
    scenes = [
        images[index] for index in range(min(len(images), 200, 1 + 60_000 // images.sizes.max()))
    ]
    crf.scaling = core.Scaling.learn(
        np.concatenate([appearance(scene) for scene in scenes], dtype=np.float32)
    )
    distances = [graph_of(scene, crf.scaling, np.ones(2, np.float32)).distances for scene in scenes]
    quantiles = np.quantile(np.concatenate([*distances, np.ones(1)]), _ALIKE)
    crf.bandwidths = (quantiles + 1e-6).astype(np.float32)


def _learn_surroundings(crf: Crf, images: _Images) -> Sequence[np.ndarray | None]:
    """What each scene's surroundings suggest, as learned without its group."""
    if images.sizes.mean() >= core.FINE_CELLS or isinstance(images[0].features, core.TokenFeatures):
        crf.surroundings = None
        return [None] * len(images)
    # Whole groups, so that no near copy of an example is predicted by it.
    affordable = np.cumsum(np.bincount(images.groups, images.sizes)) <= _KERNEL_REGIONS
    chosen = np.flatnonzero(affordable[images.groups] | (images.groups < 2))
    chosen = chosen[np.cumsum(images.sizes[chosen]) <= 1.2 * _KERNEL_REGIONS]
    surroundings, held_out = Surroundings.learn(
        [images[index] for index in chosen.tolist()], images.groups[chosen], crf.scaling
    )
    crf.surroundings, known = surroundings, dict(zip(chosen.tolist(), held_out))

    def suggest(index: int) -> np.ndarray:
        return known[index] if index in known else surroundings.predict(images[index], crf.scaling)

    return list(core.parallel_map(suggest, range(len(images))))
