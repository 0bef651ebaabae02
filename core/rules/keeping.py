"""Making a mask keep the rules, from what a model believed of its objects."""

from collections.abc import Callable

import attrs
import numpy as np

from core.data import Photo, Prediction, Regions, RuleChange, Runs, led_by
from core.data.patches import patches
from core.errors import DataError
from core.rules.layout import Layout
from core.rules.rules import Rules
from core.rules.search import improved, repaired

_FLOOR = np.float32(1e-4)  # of a probability
_LEAST_COST = 1e-3  # of a pixel's change, where the painter overruled the scores
_WORK = 24_000  # the search's budget: its nodes times the mask's runs
_LAST_RESORT = 2_000  # nodes, where the rounds of repair found no labelling


@attrs.frozen(eq=False)
class Beliefs:
    """The mean log probabilities, up to a constant, of the patches of one prediction."""

    numbers: Runs
    logits: np.ndarray  # (N + 1, K); the last row is for pixels with no class

    @classmethod
    def of(cls, prediction: Prediction) -> "Beliefs":
        from scipy.sparse import coo_array

        scene, labelling = prediction.scene, prediction.labelling
        numbers, labels = patches(prediction.runs)
        refined = scene.scores if labelling.probabilities is None else labelling.probabilities
        table = np.log(led_by(labelling.labels, refined) + _FLOOR)
        if given := scene.score_map:  # it has the detail, and the regions add what context changed
            table -= np.log(led_by(scene.visual, scene.scores) + _FLOOR)
        patch, region, pixels = numbers.overlay(scene.regions.runs)
        size = len(labels) + 1, len(table)
        sums = coo_array((pixels * 1.0, (patch % size[0], region % size[1])), size) @ table
        areas = np.bincount(patch % size[0], pixels, size[0])[:, None].clip(1)
        if given:
            sums += _summed(given.classes, given.logits, numbers, areas, table.shape[1])
        return cls(numbers, sums / areas)

    def of_objects(self, objects: Regions) -> np.ndarray:
        """(N, K) for objects that each lie in one patch."""
        return self.logits[self.numbers.at(objects.anchors)]


def _summed(
    classes: np.ndarray, planes: np.ndarray, numbers: Runs, areas: np.ndarray, count: int
) -> np.ndarray:
    """(N + 1, K) a score map's totals over the patches."""
    import cv2

    sums = np.empty((len(areas), len(classes)))
    for column, plane in zip(sums.T, planes):
        full = cv2.resize(np.asarray(plane, np.float32), numbers.shape[::-1])
        by_run = np.add.reduceat(full.ravel(), numbers.starts)
        column[:] = np.bincount(numbers.values % len(areas), by_run, len(areas))
    table = (sums.min(axis=1, keepdims=True) + np.log(_FLOOR) * areas).repeat(count, axis=1)
    table[:, classes] = sums
    return table


def keep(
    rules: Rules, mask: Runs, logits_of: Callable[[Regions], np.ndarray], photo: Photo | None
) -> tuple[Runs, list[RuleChange]]:
    """The most probable mask that breaks no rule, as far as the budget allows, and its changes.

    `logits_of(objects)` gives their (N, K) mean log probabilities. Raises `DataError` if the
    rules leave no labelling, or the mask passes their limits.
    """
    try:
        return _keep(rules, mask, logits_of) if mask.values.max() >= 0 else (mask, [])
    except DataError as error:
        raise DataError(f"{photo.name if photo else 'The mask'}: {error}") from error


def _keep(
    rules: Rules, mask: Runs, logits_of: Callable[[Regions], np.ndarray]
) -> tuple[Runs, list[RuleChange]]:
    first = Layout.of(mask)
    if not len(breaches := first.breaches(rules)):
        return mask, []
    regions, broken = first.patches.regions, rules.items[breaches[0, 0]]
    costs = _costs(first, logits_of(regions))
    plan = repaired(first, breaches, costs, rules)
    nodes = _WORK // len(regions.runs.starts) if plan else _LAST_RESORT
    plan = improved(first, plan, costs, rules, nodes)
    if not plan:
        raise DataError(f"no labelling of its objects keeps all the rules. It breaks {broken}.")
    labels = plan.labels
    changes = [
        _change(regions, patch, first.labels[patch], labels[patch], rules, plan.reasons[patch])
        for patch in np.flatnonzero(labels != first.labels).tolist()
    ]
    return Layout(first.patches, labels).mask, changes


def kept(rules: Rules, prediction: Prediction) -> Prediction:
    """The prediction, with a mask that breaks no rule."""
    if not rules:
        return prediction
    mask, changes = keep(
        rules, prediction.runs, Beliefs.of(prediction).of_objects, prediction.scene.photo
    )
    return attrs.evolve(prediction.relabelled(mask, "rules"), changes=changes)


def _costs(first: Layout, logits: np.ndarray) -> np.ndarray:
    """(N, K) what each other label would lose. Of equals, that of a large neighbour is cheapest."""
    areas, (own, other) = first.patches.regions.areas, first.patches.touching.T
    rows, beside = np.arange(len(areas)), np.zeros(logits.shape)
    np.maximum.at(beside, (own, first.labels[other]), areas[other] / areas.max())
    costs = (logits[rows, first.labels, None] - logits).clip(_LEAST_COST) * (1 - 1e-4 * beside)
    costs[rows, first.labels] = 0
    return costs * areas[:, None]


def _change(
    regions: Regions, patch: int, before: int, after: int, rules: Rules, reason: int
) -> RuleChange:
    top, left, bottom, right = regions.boxes[patch].tolist()
    rule, place = rules.items[reason], (left, top, right - left, bottom - top)
    return RuleChange(
        *place, int(regions.areas[patch]), int(before), int(after), rule.line, rule.text
    )
