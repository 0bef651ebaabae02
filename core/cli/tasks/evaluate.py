"""`evaluate`: of components that it trains, of a saved model, or of a folder of masks."""

import platform
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs

from core.cli import printing
from core.cli.tasks.task import DataTask, FittingTask, Job, files_under
from core.components import registry
from core.components.guarded import Guarded
from core.errors import ConfigError
from core.evaluation.evaluate import Evaluation, evaluate
from core.evaluation.existing import evaluate_masks, evaluate_model
from core.evaluation.outputs import write_evaluation
from core.pipeline.pipeline import Pipeline, load
from core.pipeline.recipe import choose, described
from core.pipeline.scale import View
from core.runtime import current, write_json

_LIBRARIES = ("numpy", "numba", "scikit-learn", "opencv-python-headless", "onnxruntime")


@attrs.frozen(kw_only=True)
class Evaluate(FittingTask):
    name = "evaluate"
    writes: ClassVar[tuple[str, ...]] = ("metrics.json", "classes.json", "report.html")

    table: bool | None = None

    def evaluation(self, job: Job) -> Evaluation:
        pipeline = Pipeline(preset=self.preset, seed=self.seed, **self.choices)
        checked = self.checked_data(job)
        return evaluate(pipeline, checked, split=self.split, train_images=self.train_images)

    def run(self, job: Job) -> int:
        return record(self, job, self.evaluation(job))


@attrs.frozen(kw_only=True)
class EvaluateModel(DataTask):
    name, chosen_by, writes = "evaluate", "model", Evaluate.writes

    model: Path
    split: Literal["paper", "official"] = "official"
    view: View = "auto"
    rules: Path | None = None
    table: bool | None = None

    def inputs(self) -> list[Path]:
        return [*files_under(self.model, self.rules), *super().inputs()]

    def evaluation(self, job: Job) -> Evaluation:
        pipeline = load(self.model)
        checked = self.checked_data(job, pipeline.model.levels)
        options: dict[str, Any] = {
            key: getattr(self, key) for key in ("split", "seed", "view", "rules")
        }
        return evaluate_model(pipeline, checked, **options)

    def run(self, job: Job) -> int:
        return record(self, job, self.evaluation(job))


@attrs.frozen(kw_only=True)
class EvaluateMasks(DataTask):
    name, chosen_by, writes = "evaluate", "predictions", ("metrics.json", "report.html")

    predictions: Path
    split: Literal["paper", "official"] = "official"

    def inputs(self) -> list[Path]:
        return files_under(self.predictions)

    def run(self, job: Job) -> int:
        if self.attachments:
            raise ConfigError("evaluate predictions=... runs no model, so it uses no attachments.")
        checked = self.checked_data(job)
        result = evaluate_masks(self.predictions, checked, split=self.split, seed=self.seed)
        _write_metrics(self, job, result.metrics, [], {})
        job.say(printing.mask_summary(result))
        job.finish(result)
        return 0


def record(task: Evaluate | EvaluateModel, job: Job, evaluation: Evaluation) -> int:
    """Write an evaluation's files, and print its summary."""
    write_evaluation(evaluation, job.out, task.table)
    recipe = evaluation.recipe
    in_force = {part.group: described(part) for part in recipe.parts}
    if isinstance(task, Evaluate):  # a saved model does not record how it was trained
        in_force = recipe.describe()
    _write_metrics(task, job, evaluation.metrics, recipe.parts, in_force)
    job.say(printing.evaluation_summary(evaluation))
    job.finish(evaluation)
    return 0


def _write_metrics(
    task: DataTask, job: Job, metrics: dict[str, Any], parts: list[Guarded], config: dict[str, Any]
) -> None:
    dataset = choose("dataset", task.dataset)
    versions = {"python": platform.python_version()}
    packages = [registry.find(part.group, part.name).package for part in (dataset, *parts)]
    for package in (*packages, *_LIBRARIES):
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    config = task.describe(dataset=described(dataset), **config)
    about = {"seconds": current().seconds, "config": config, "versions": versions}
    write_json(job.out / "metrics.json", metrics | about)
