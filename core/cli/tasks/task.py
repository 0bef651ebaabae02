"""What all tasks share. A task is an attrs class, and its fields are the keys that it takes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs
from attrs.validators import ge, gt, optional

from core.cli import printing
from core.components.hookspec import Hooks, Run
from core.components.registry import STAGES
from core.data import Levels
from core.io.output_folder import OutputFolder
from core.pipeline.checks import Checked, check
from core.pipeline.recipe import OPTIONS, Recipe, choose
from core.pipeline.scale import View
from core.runtime.context import DEFAULT_CACHE, DEFAULT_CACHE_GB, session

Choice = dict[str, Any] | None  # a component's name and parameters; None is the preset's


@attrs.frozen
class Job:
    """One run of a task."""

    out: Path  # where to write now
    hooks: Hooks
    quiet: bool
    folder: OutputFolder | None = None  # for results that are placed as soon as they are done

    def say(self, text: str) -> None:
        if not self.quiet:
            print(text)

    def finish(self, result: Any) -> None:
        self.hooks.call("run_finished", result=result)


@attrs.frozen(kw_only=True)
class Task:
    """docs/command-line.md explains every task's keys."""

    name: ClassVar[str]
    chosen_by: ClassVar[str | None] = None  # the key that selects this form of the task
    usual_preset: ClassVar[str | None] = None
    writes: ClassVar[tuple[str, ...]] = ()  # files that it is sure to write

    out: Path | None = None
    jobs: int | None = None
    cache: str | None = DEFAULT_CACHE
    cache_gb: float = attrs.field(default=DEFAULT_CACHE_GB, validator=gt(0))
    cluster: str | None = None

    def run(self, job: Job) -> int:
        """Write the results into the job's folder, and return the exit status."""
        raise NotImplementedError

    def inputs(self) -> list[Path]:
        """Files that the results must not replace."""
        return []

    def own_files(self) -> list[str]:
        """Files in `out` that an earlier run wrote, and that are the user's from now on."""
        return []

    def in_force(self) -> dict[str, Any]:
        """Settings that follow from the keys, such as a preset's components."""
        return {}

    def describe(self, **more: Any) -> dict[str, Any]:
        return json.loads(json.dumps(attrs.asdict(self) | more, default=str))

    @contextmanager
    def started(self, out: Path, quiet: bool = False) -> Iterator[Job]:
        hooks = Hooks(Run(self.name, self.describe(), out))

        def on_stage(stage: str, seconds: float) -> None:
            hooks.call("stage_finished", stage=stage, seconds=seconds)

        resources = {key: getattr(self, key) for key in ("jobs", "cache", "cache_gb", "cluster")}
        with session(**resources, progress=True, on_stage=on_stage):
            hooks.call("run_started")
            yield Job(out, hooks, quiet)


@attrs.frozen(kw_only=True)
class DataTask(Task):
    """A task that reads a labelled data set."""

    dataset: dict[str, Any]
    attachments: dict[str, Path] = attrs.Factory(dict)
    seed: int = attrs.field(default=0, validator=ge(0))

    def inputs(self) -> list[Path]:
        return files_under(*self.attachments.values())

    def checked_data(self, job: Job, levels: Levels | None = None) -> Checked:
        checked = check(choose("dataset", self.dataset).component, self.attachments, levels=levels)
        if len(checked.samples):
            job.say(printing.data_summary(checked) + "\n")
        return checked


@attrs.frozen(kw_only=True)
class FittingTask(DataTask):
    """A task that trains models."""

    preset: dict[str, Any]
    segmenter: Choice = None
    features: Choice = None
    classifier: Choice = None
    relations: Choice = None
    refiner: Choice = None
    painter: Choice = None
    mirror: bool | None = None
    refit: bool | None = None
    view: View | None = None
    objects: bool | None = None
    rules: Path | None = None
    split: Literal["paper", "official"] = "paper"
    train_images: int | None = attrs.field(default=None, validator=optional(ge(2)))

    @property
    def choices(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in (*STAGES, *OPTIONS)}

    def inputs(self) -> list[Path]:
        return [*super().inputs(), *files_under(self.rules)]

    def in_force(self) -> dict[str, Any]:
        return Recipe.choose(self.preset, self.seed, **self.choices).describe()


def files_under(*places: Path | None) -> list[Path]:
    return [file for place in places if place for file in (place, *place.rglob("*"))]
