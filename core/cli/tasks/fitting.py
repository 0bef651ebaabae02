"""`evaluate` and `train`."""

import platform
from contextlib import suppress
from importlib import metadata

import attrs

from core.cli import printing
from core.cli.job import Job
from core.cli.settings import Settings
from core.components import registry
from core.components.parameters import settings as settings_of
from core.evaluation.evaluate import Evaluation, evaluate
from core.evaluation.outputs import write_evaluation
from core.pipeline.model_file import require_savable
from core.pipeline.pipeline import Pipeline
from core.pipeline.recipe import NAME, choose
from core.runtime.context import current
from core.runtime.files import write_json
from core.runtime.output_folder import MODEL

_LIBRARIES = ("numpy", "numba", "scikit-learn", "opencv-python-headless", "onnxruntime")


def _pipeline(settings: Settings) -> Pipeline:
    return Pipeline(preset=settings.preset, seed=settings.seed, **settings.choices)


def evaluate_job(job: Job) -> Evaluation:
    settings, pipeline = job.settings, _pipeline(job.settings)
    split = settings.split or "paper"
    evaluation = evaluate(
        pipeline, job.checked_data(), split=split, train_images=settings.train_images
    )
    _record(job, evaluation, split)
    return evaluation


def _record(job: Job, evaluation: Evaluation, split: str) -> None:
    write_evaluation(evaluation, job.out, job.settings.table)
    dataset = choose("dataset", job.settings.dataset)
    config = attrs.evolve(
        job.settings, dataset={NAME: dataset.name} | settings_of(dataset.component)
    )
    plugins = [registry.find(part.group, part.name) for part in (dataset, *evaluation.recipe.parts)]
    versions = {"python": platform.python_version()} | {it.package: it.version for it in plugins}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    about = {"config": config.describe(evaluation.recipe) | {"split": split}, "versions": versions}
    metrics = evaluation.metrics | {"seconds": current().seconds} | about
    write_json(job.out / "metrics.json", metrics)
    job.say(printing.evaluation_summary(evaluation))
    job.finish(evaluation)


def run_evaluate(job: Job) -> int:
    evaluate_job(job)
    return 0


def run_train(job: Job) -> int:
    settings = job.settings
    pipeline, split = _pipeline(settings), settings.split or "official"
    require_savable(pipeline.recipe.parts)
    checked = job.checked_data()
    if split == "official" and any(sample.part == "test" for sample in checked.samples):
        # Score the very model that will be saved.
        pipeline.recipe = attrs.evolve(pipeline.recipe, refit=True)
    evaluation = evaluate(pipeline, checked, split=split, train_images=settings.train_images)
    pipeline.fit(checked, train_images=settings.train_images).save(job.out / MODEL)
    _record(job, evaluation, split)
    job.say(f"Saved {MODEL}, refitted on every image outside an official test part.")
    return 0
