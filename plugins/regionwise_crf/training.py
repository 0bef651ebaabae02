"""Learning the steps one after another, each judged on images that it was not fitted to."""

from collections.abc import Sequence
from functools import partial

import attrs
import numpy as np

import core
from regionwise_crf import Crf
from regionwise_crf.field import Field
from regionwise_crf.gist import Gist, appearance, describe
from regionwise_crf.graph import distances, graph_of
from regionwise_crf.step import Step

_FOLDS = 3
_MOST_IMAGES = 2_000
_MOST_REGIONS = 4_000_000  # summed over the images that are used
_EVIDENCE = 1_000_000  # rows x classes in the regression
T = dict(rows=60, quantiles=(0.1, 0.5), z=1.0)


def train(crf: Crf, sets: Sequence[Sequence[core.LabelledScene]]) -> None:
    rng = np.random.default_rng(crf.seed)
    images = _Images.choose(sets, rng)
    crf.learned_steps = []
    if len(set(images.groups)) < _FOLDS:
        return
    _learn_appearance(crf, images)
    priors = _learn_gist(crf, images)

    folds = images.groups % _FOLDS
    quota = max(8, _EVIDENCE // (len(folds) * images.scene(0).class_count))
    held_out: list[list[Step]] = [[] for _ in range(_FOLDS)]  # each fold's steps, fitted without it
    steps: list[Step] = []
    trials = []
    for index in range(len(folds)):
        images.scene(index).scores  # noqa: B018 - held-out classifiers then train on all cores

    def sample(index: int) -> _Sample:
        scene = images.scene(index)
        field = Field.of(scene, crf.scaling, crf.bandwidths, priors[index])
        known = np.flatnonzero(scene.truth >= 0)
        rows = np.sort(np.random.default_rng([crf.seed, index]).permutation(known)[:quota])
        evidence = field.evidence(field.beliefs(held_out[folds[index]]), rows)
        return _Sample(evidence, scene.truth[rows], scene.visual[rows], len(known), field.tables)

    for _ in range(crf.steps):
        samples = list(core.parallel_map(sample, range(len(folds)), "crf"))
        sizes = [len(it.truth) for it in samples]
        evidence, truth, visual = (
            np.concatenate([getattr(it, name) for it in samples])
            for name in ("evidence", "truth", "visual")
        )
        image, tables = np.repeat(np.arange(len(sizes)), sizes), samples[0].tables
        # Cells of one image are far from independent, so an image counts as a limited number.
        costs = np.array([min(it.known, T["rows"]) / len(it.truth) for it in samples])[image]
        balance = np.bincount(truth, costs).clip(1e-4 * costs.sum())[truth] ** -crf.balance
        balanced = (costs * balance * costs.sum() / (costs @ balance)).astype(np.float32)
        del samples
        learn = partial(_learn_without, evidence, truth, balanced, tables, folds[image])
        *fitted, whole = core.parallel_map(learn, [*range(_FOLDS), -1])
        refined = np.empty_like(truth)
        for fold, step in enumerate(fitted):
            held_out[fold].append(step)
            refined[folds[image] == fold] = step.logits(evidence[folds[image] == fold]).argmax(
                axis=1
            )
        steps.append(whole)
        trials.append(_assured_gain(truth, visual, refined, costs, image))
        print(
            "   trial",
            trials[-1],
            np.average(refined == truth, weights=costs)
            - np.average(visual == truth, weights=costs),
        ) if T.get("v") else None
        if trials[-1] <= max([0, *trials[:-1]]):
            break
        crf.learned_steps = list(steps)


@attrs.frozen(eq=False)
class _Sample:
    evidence: np.ndarray
    truth: np.ndarray
    visual: np.ndarray
    known: int
    tables: int


@attrs.frozen(eq=False)
class _Images:
    """The scenes that training uses, by reference, so that none stays in memory."""

    places: list[tuple[Sequence[core.LabelledScene], int]]
    groups: np.ndarray

    @classmethod
    def choose(
        cls, sets: Sequence[Sequence[core.LabelledScene]], rng: np.random.Generator
    ) -> "_Images":
        everything = [(scenes, index) for scenes in sets for index in range(len(scenes))]
        places, groups, regions = [], [], 0
        numbers: dict[object, int] = {}
        for position in rng.permutation(len(everything))[:_MOST_IMAGES]:
            scenes, index = everything[position]
            scene = scenes[index]
            if (scene.truth >= 0).any() and regions < _MOST_REGIONS:
                places.append((scenes, index))
                groups.append(numbers.setdefault(scene.group or position, len(numbers)))
                regions += len(scene.truth)
        return cls(places, np.array(groups))

    def scene(self, index: int) -> core.LabelledScene:
        scenes, position = self.places[index]
        return scenes[position]


def _learn_appearance(crf: Crf, images: _Images) -> None:
    """The features' scale, and two distances that count as alike."""
    scenes, looks = [], []
    for index in range(min(len(images.groups), 100)):
        scenes.append(images.scene(index))
        looks.append(np.asarray(appearance(scenes[-1]), np.float32))
        if sum(map(len, looks)) > 100_000 or sum(it.size for it in looks) > 20_000_000:
            break
    crf.scaling = core.Scaling.learn(np.concatenate(looks))
    graphs = map(graph_of, scenes)
    squares = [
        distances(it.offsets, it.sources, crf.scaling.apply(look))
        for it, look in zip(graphs, looks)
    ]
    crf.bandwidths = np.float32(
        np.quantile(np.concatenate([*squares, [1.0]]), T["quantiles"]) + 1e-6
    )


def _learn_gist(crf: Crf, images: _Images) -> Sequence[np.ndarray | None]:
    """Each image's expected classes, as predicted without it."""
    if isinstance(images.scene(0).features, core.TokenFeatures):  # tokens already see the image
        crf.gist = None
        return [None] * len(images.groups)

    def example(index: int) -> tuple[np.ndarray, np.ndarray]:
        scene = images.scene(index)
        counts = np.bincount(scene.truth[scene.truth >= 0], minlength=scene.class_count)
        return describe(scene, crf.scaling), np.sqrt(counts / counts.sum())

    examples, shares = map(np.array, zip(*core.parallel_map(example, range(len(images.groups)))))
    crf.gist, priors = Gist.learn(examples, shares, images.groups)
    return list(priors)


def _learn_without(
    evidence: np.ndarray,
    truth: np.ndarray,
    costs: np.ndarray,
    tables: int,
    folds: np.ndarray,
    fold: int,
) -> Step:
    rows = folds != fold
    return Step.learn(evidence[rows], truth[rows], costs[rows], tables)


def _assured_gain(
    truth: np.ndarray, visual: np.ndarray, refined: np.ndarray, costs: np.ndarray, image: np.ndarray
) -> float:
    """The held-out gain in accuracy less its standard error over images; 0 if mIoU falls."""
    changes = np.bincount(image, costs * ((refined == truth) * 1.0 - (visual == truth)))
    gain = (changes.sum() - T["z"] * changes.std(ddof=1) * np.sqrt(len(changes))) / costs.sum()
    return float(gain) if _miou(truth, refined, costs) >= _miou(truth, visual, costs) else 0.0


def _miou(truth: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> float:
    size = max(truth.max(), labels.max()) + 1
    hits, actual = (
        np.bincount(truth, costs * (truth == labels), size),
        np.bincount(truth, costs, size),
    )
    union = actual + np.bincount(labels, costs, size) - hits
    return float(np.mean(hits[actual > 0] / union[actual > 0]))
