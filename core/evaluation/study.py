"""The paper's comparative study: features x classifiers x refiners, over repeated splits."""

import itertools
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

import attrs

from core.components import registry
from core.components.interfaces import Dataset
from core.data.samples import Samples
from core.errors import ConfigError, PluginError, RegionwiseError
from core.evaluation.comparison import Comparison, Profile, Result, attempt
from core.evaluation.evaluate import Evaluation, context_statistics, evaluate_split
from core.pipeline.checks import Checked, check
from core.pipeline.fitting import describe
from core.pipeline.recipe import Recipe, choose, name_of
from core.pipeline.splits import Protocol, Split, make_split
from core.runtime.context import inside_runtime, session, stage
from core.runtime.workers import distributed_map

PAPER_FEATURES = ("mpeg7", "sift")
PAPER_CLASSIFIERS = ("svm", "rf", "logitboost")


def study(
    dataset: Dataset | Checked,
    *,
    features: Sequence[Any] = PAPER_FEATURES,
    classifiers: Sequence[Any] = PAPER_CLASSIFIERS,
    refiners: Sequence[Any] | None = None,
    repeats: int = 1,
    seed: int = 0,
    split: Protocol = "paper",
    train_images: int | None = None,
    controls: bool = True,
    preset: str | Mapping[str, Any] = "paper",
    **shared: Any,
) -> Comparison:
    """Compare every combination, by default with every installed refiner.

    `shared` holds what all cells have in common: `segmenter`, `relations`, `mirror` and `refit`.
    `controls` repeats each cell without directions, with half the context data, and with no
    context but a classifier that is trained on both training sets.
    """
    choices = [
        shared | {"features": it, "classifier": classifier, "refiner": refiner}
        for it, classifier, refiner in itertools.product(
            features, classifiers, refiners or all_refiners()
        )
    ]
    if repeats < 1 or not choices:
        raise ConfigError("A study needs at least one repeat, feature set and classifier.")
    for choice in choices:
        with suppress(PluginError):  # a broken plugin fails only its own cells
            Recipe.choose(preset, seed, **choice)

    names = [
        {it: _label(it, choice, choices, preset) for it in registry.STAGES} for choice in choices
    ]

    with nullcontext() if inside_runtime() else session():
        samples = check(dataset).require_usable()
        results: list[Result] = []
        for repeat in range(seed, seed + repeats):
            parts = make_split(samples, split, repeat, train_images=train_images)
            cells = [
                _Cell(preset, choice, repeat, samples, parts, controls, name)
                for choice, name in zip(choices, names)
            ]
            for cell in cells[:: len(cells) // len(features)]:
                cell.prepare()
            with stage("cells"):
                # Neighbouring cells wait for one classifier, so deal them out refiner by refiner.
                stride = len(cells) // (len(features) * len(classifiers))
                order = sorted(range(len(cells)), key=lambda index: index % stride)
                done = distributed_map(_Cell.run, [cells[index] for index in order], "cells")
                results += [result for _, result in sorted(zip(order, done))]
        evaluations = [evaluation for _, evaluation in results if evaluation]
        return Comparison.of(results, [_profile(it) for it in evaluations[:1]])


def all_refiners() -> list[str]:
    return [name for name in registry.names("refiner") if name != "none"]


def _label(group: str, cell: dict[str, Any], cells: list[dict[str, Any]], preset: Any) -> str:
    """A component's name, numbered if the study holds several of that name."""
    choices = list({id(it.get(group)): it.get(group) for it in cells}.values())
    name = name_of(group, cell.get(group), preset)
    namesakes = [id(it) for it in choices if name_of(group, it, preset) == name]
    return f"{name} #{namesakes.index(id(cell.get(group))) + 1}" if len(namesakes) > 1 else name


@attrs.frozen(eq=False)
class _Cell:
    preset: str | Mapping[str, Any]
    choices: dict[str, Any]
    seed: int
    samples: Samples
    split: Split
    controls: bool
    names: dict[str, str]

    def prepare(self) -> None:
        """Run the per-image stages on all cores, before the cells are given one core each."""
        with suppress(RegionwiseError):  # each cell that it concerns reports it
            choices = self.choices | {"refiner": "none"}
            describe(Recipe.choose(self.preset, self.seed, **choices), self.split)

    def run(self) -> Result:
        return attempt({"dataset": self.samples.name} | self.names, self.seed, self._evaluate)

    def _evaluate(self) -> tuple[Evaluation, dict[str, float]]:
        recipe = Recipe.choose(self.preset, self.seed, **self.choices)
        evaluation = evaluate_split(recipe, self.samples, self.split)
        if not self.controls:
            return evaluation, {}
        no_context = attrs.evolve(recipe, refiner=choose("refiner", "none"), refit=True)
        runs = {
            "no_directions": evaluate_split(recipe, self.samples, self.split, directions=False),
            "half_context": evaluate_split(recipe, self.samples, self.split, half=True),
            "both_sets": evaluate_split(no_context, self.samples, self.split),
        }
        return evaluation, {name: run.refined["region_accuracy"] for name, run in runs.items()}


def _profile(evaluation: Evaluation) -> Profile:
    """Section VI takes these statistics over all images. No refiner sees them."""
    split = evaluation.split
    whole = context_statistics(evaluation.labeller.relating, split.samples, len(split.classes))
    return Profile(
        evaluation.dataset,
        evaluation.notes,
        [it.name for it in split.classes],
        [len(split.context), len(split.tuning), len(split.test)],
        whole.frequency,
        whole.cooccurrence,
        whole.spatial_context_factor,
    )
