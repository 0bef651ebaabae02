"""The paper's comparative study: features x classifiers x refiners, over repeated splits."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import attrs

from core.components import registry
from core.components.guarded import Guarded
from core.components.interfaces import Dataset, Requirements
from core.components.stored import Stored
from core.data import Regions, Relations
from core.errors import ConfigError, PluginError, RegionwiseError
from core.evaluation.comparison import AXES, Comparison, Profile, Result, attempt
from core.evaluation.evaluate import Evaluation
from core.pipeline.checks import Checked, check
from core.pipeline.recipe import NAME, Preset, Recipe, choose, name_of, read_preset
from core.pipeline.splits import Protocol, Split, make_split
from core.pipeline.training import prepare, train
from core.runtime import distributed_map, in_session, stage

_CONTROL = read_preset("paper")["study"]["control"]  # the refiner that changes no label


def study(
    dataset: Dataset | Checked,
    *,
    features: Sequence[Any] | None = None,
    classifiers: Sequence[Any] | None = None,
    refiners: Sequence[Any] | None = None,
    repeats: int = 1,
    seed: int = 0,
    split: Protocol = "paper",
    train_images: int | None = None,
    controls: bool = True,
    preset: Preset = "paper",
    **shared: Any,
) -> Comparison:
    """Compare every combination of features, classifier and refiner. The preset has the defaults.

    `shared` holds any other choices of a `Pipeline`. `controls` repeats each run without
    directions, with half the context data, and with only a classifier that is trained on both
    training sets. A run that fails is a record with its reason. Raises `ConfigError` for an unknown
    name or parameter, and `DataError` if `check` finds errors.
    """
    given = zip(AXES, (features, classifiers, refiners))
    axes = [listed or usual_names(group, preset) for group, listed in given]
    combinations = [shared | dict(zip(AXES, chosen)) for chosen in itertools.product(*axes)]
    if repeats < 1 or not combinations:
        raise ConfigError("A study needs at least one repeat and one refiner.")
    for choices in combinations:
        with suppress(PluginError):  # a broken plugin fails only its own runs
            Recipe.choose(preset, seed, **choices)
    names = [
        {group: _label(group, choices, combinations, preset) for group in registry.STAGES}
        for choices in combinations
    ]
    # Neighbouring runs wait for the same classifier, so deal them out refiner by refiner.
    order = sorted(range(len(combinations)), key=lambda index: index % len(axes[2]))

    with in_session():
        checked = check(dataset)
        samples = checked.require_usable()
        results: list[Result] = []
        for repeat in range(seed, seed + repeats):
            divided = make_split(samples, split, repeat, train_images)
            runs = [
                _Run(preset, choices, repeat, checked, divided, controls, name)
                for choices, name in zip(combinations, names)
            ]
            for run in runs[:: len(runs) // len(axes[0])]:
                run.prepare()
            with stage("runs"):
                done = distributed_map(_Run.run, [runs[index] for index in order], "runs")
                results += [result for _, result in sorted(zip(order, done))]
        evaluations = [evaluation for _, evaluation in results if evaluation]
        return Comparison.of(results, list(map(_profile, evaluations[:1])))


def usual_names(group: str, preset: Preset) -> list[str]:
    """The components that a preset's `study` lists for an axis, or else the preset's own."""
    listed = read_preset(preset).get("study", {}).get(group, [name_of(group, None, preset)])
    if listed == "all":
        return [name for name in registry.names(group) if name != _CONTROL]
    return listed


def _label(group: str, own: dict[str, Any], combinations: list[dict[str, Any]], preset: Any) -> str:
    """A component's name, numbered if the study holds several of that name."""
    distinct = {id(choices.get(group)): choices.get(group) for choices in combinations}
    name = name_of(group, own.get(group), preset)
    namesakes = [key for key, choice in distinct.items() if name_of(group, choice, preset) == name]
    return f"{name} #{namesakes.index(id(own.get(group))) + 1}" if len(namesakes) > 1 else name


@attrs.frozen
class _WithoutDirections:
    """A relation model's edges, each with one relation of degree 1."""

    model: Guarded
    requirements = Requirements(worth_storing=False)

    def relate(self, regions: Regions) -> Relations:
        return self.model.relate(regions).without_directions


@attrs.frozen(eq=False)
class _Run:
    preset: Preset
    choices: dict[str, Any]
    seed: int
    checked: Checked
    split: Split
    controls: bool
    names: dict[str, str]

    def prepare(self) -> None:
        """Do the work on each photo on all cores, before the runs are given one core each."""
        with suppress(RegionwiseError):  # each run that it concerns reports it
            choices = self.choices | {"refiner": {NAME: _CONTROL}}
            prepare(
                Recipe.choose(self.preset, self.seed, **choices).suited_to(self.checked), self.split
            )

    def run(self) -> Result:
        return attempt(
            {"dataset": self.checked.samples.name} | self.names, self.seed, self._with_controls
        )

    def _with_controls(self) -> tuple[Evaluation, dict[str, Evaluation]]:
        recipe = Recipe.choose(self.preset, self.seed, **self.choices).suited_to(self.checked)
        evaluation = self._evaluate(recipe)
        if not self.controls:
            return evaluation, {}
        undirected = _WithoutDirections(evaluation.model.relations)
        relations = Stored("relations", recipe.relations.name, undirected)
        no_context = attrs.evolve(
            recipe, refiner=choose("refiner", _CONTROL), refit=True, rules=None
        )
        return evaluation, {
            "no_directions": self._evaluate(attrs.evolve(recipe, relations=relations)),
            "half_context": self._evaluate(recipe, half_context=True),
            "both_sets": self._evaluate(no_context),
        }

    def _evaluate(self, recipe: Recipe, half_context: bool = False) -> Evaluation:
        model = train(recipe, self.split, half_context=half_context)
        return Evaluation.of(model, recipe, self.checked.samples, self.split)


def _profile(evaluation: Evaluation) -> Profile:
    """Section VI takes these statistics over all images. No refiner sees them."""
    split = evaluation.split
    whole = evaluation.statistics(split.samples)
    sizes = [len(split.context), len(split.tuning), len(split.test)]
    figures = whole.frequency, whole.cooccurrence, whole.spatial_context_factor
    return Profile(evaluation.dataset, evaluation.notes, evaluation.tally.classes, sizes, *figures)
