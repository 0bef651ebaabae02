"""The tasks. Each writes under `run.out` and returns its result and its exit status."""

import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs

from core.cli import printing
from core.cli.settings import Settings
from core.components import registry
from core.components.hookspec import Hooks, Run
from core.components.parameters import parameters
from core.components.parameters import settings as settings_of
from core.data.samples import DataProblem, Samples
from core.errors import ConfigError, DataError, PluginError
from core.evaluation import analyses
from core.evaluation.comparison import STUDY_FILE, Comparison
from core.evaluation.evaluate import Evaluation, evaluate
from core.evaluation.outputs import write_evaluation
from core.evaluation.predict import Predictor, find_photos
from core.evaluation.study import all_refiners, study
from core.pipeline.attachment_checks import check_attachments
from core.pipeline.checks import Checked, check
from core.pipeline.model_file import require_savable
from core.pipeline.pipeline import Pipeline, load
from core.pipeline.recipe import NAME, Recipe, choose, name_of, read_preset
from core.runtime.context import current, session
from core.runtime.files import write_json
from core.runtime.output_folder import MODEL, default_folder, publishing

_LIBRARIES = ("numpy", "numba", "scikit-learn", "opencv-python-headless", "onnxruntime")
_EVALUATION_FILES = ["metrics.json", "classes.json", "report.html"]


def run_task(task: str, settings: Settings) -> int:
    out = settings.out or default_folder(task)
    inputs = [it for it in (settings.model, *settings.combine) if it]
    if task == "predict":
        inputs += [Path(photo.name) for photo in _photos(settings)]
    inputs += [file for it in settings.attachments.values() for file in (it, *it.rglob("*"))]
    function, planned = _TASKS[task]
    interruption = None
    with publishing(out, task, planned, inputs) as staging, running(task, settings, staging) as job:
        try:
            status = function(job)
        except KeyboardInterrupt as error:
            if task != "predict" or not (staging / "predictions").exists():
                raise
            interruption = error  # no cache keeps the masks that are done, so publish them
    print(f"\nResults are in {out}")
    if interruption:
        raise interruption
    return status


@attrs.frozen
class Job:
    settings: Settings
    out: Path
    hooks: Hooks
    quiet: bool

    def say(self, text: str) -> None:
        if not self.quiet:
            print(text)

    def finish(self, result: Any) -> None:
        self.hooks.call("run_finished", result=result)


@contextmanager
def running(task: str, settings: Settings, out: Path, quiet: bool = False) -> Iterator[Job]:
    hooks = Hooks(Run(task, settings.describe(), out))
    with session(
        jobs=settings.jobs,
        cache=None if task == "predict" else settings.cache,
        cache_gb=settings.cache_gb,
        cluster=settings.cluster,
        progress=True,
        on_stage=lambda stage, seconds: hooks.call("stage_finished", stage=stage, seconds=seconds),
    ):
        hooks.call("run_started")
        yield Job(settings, out, hooks, quiet)


def _checked(job: Job) -> Checked:
    checked = check(choose("dataset", job.settings.dataset).component, job.settings.attachments)
    if len(checked.samples):
        job.say(printing.data_summary(checked) + "\n")
    return checked


def _pipeline(settings: Settings) -> Pipeline:
    return Pipeline(preset=settings.preset, seed=settings.seed, **settings.choices)


def evaluate_job(job: Job) -> Evaluation:
    settings, pipeline = job.settings, _pipeline(job.settings)
    split = settings.split or "paper"
    evaluation = evaluate(pipeline, _checked(job), split=split, train_images=settings.train_images)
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
    write_json(
        job.out / "metrics.json", evaluation.metrics | {"seconds": current().seconds} | about
    )
    job.say(printing.evaluation_summary(evaluation))
    job.finish(evaluation)


def _evaluate(job: Job) -> int:
    evaluate_job(job)
    return 0


def _train(job: Job) -> int:
    settings = job.settings
    pipeline, split = _pipeline(settings), settings.split or "official"
    require_savable(pipeline.recipe.parts)
    checked = _checked(job)
    if split == "official" and any(sample.part == "test" for sample in checked.samples):
        pipeline.recipe = attrs.evolve(
            pipeline.recipe, refit=True
        )  # score the very model to be saved
    evaluation = evaluate(pipeline, checked, split=split, train_images=settings.train_images)
    pipeline.fit(checked, train_images=settings.train_images).save(job.out / MODEL)
    _record(job, evaluation, split)
    job.say(f"Saved {MODEL}, refitted on every image outside an official test part.")
    return 0


def _check(job: Job) -> int:
    try:
        checked = _checked(job)
    except (DataError, PluginError) as error:  # check.json is written whatever is wrong
        problem = DataProblem("error", "unreadable data set", "", str(error), "")
        checked = check(Samples([], [], problems=[problem]))
    if job.settings.attachments and len(checked.samples):
        checked = check_attachments(checked, _attachment_readers(job.settings))
    classes = checked.samples.classes
    summary = {
        "images": len(checked.samples),
        "classes": {it.name: int(pixels) for it, pixels in zip(classes, checked.class_pixels)},
        "void_pixels": checked.void_pixels,
        "problems": [attrs.asdict(problem) for problem in checked.problems],
        "notes": list(checked.samples.notes),
    }
    write_json(job.out / "check.json", summary)
    job.say(printing.check_summary(checked))
    job.finish(checked)
    return int(bool(checked.errors))


def _attachment_readers(settings: Settings) -> Recipe:
    """The `given` components, with the user's parameters, for the attachments that are set."""
    segmenter = {NAME: "given"} if "regions" in settings.attachments else None
    return Recipe.choose(
        "given",
        settings.seed,
        segmenter=settings.segmenter or segmenter,
        features=settings.features,
    )


def _study(job: Job) -> int:
    settings = job.settings
    if settings.combine:
        comparison = Comparison.combine(settings.combine)
    else:
        paper = settings.preset == read_preset("paper")
        axes: dict[str, Any] = {
            "features": _axis(
                "features", settings.feature_sets, settings, paper and ["mpeg7", "sift"]
            ),
            "classifiers": _axis(
                "classifier", settings.classifiers, settings, paper and ["svm", "rf", "logitboost"]
            ),
            "refiners": _axis("refiner", settings.refiners, settings, paper and all_refiners()),
        }
        shared = (
            "segmenter",
            "relations",
            "mirror",
            "refit",
            "repeats",
            "seed",
            "train_images",
            "controls",
            "preset",
        )
        options = {key: getattr(settings, key) for key in shared}
        comparison = study(_checked(job), split=settings.split or "paper", **axes, **options)
    comparison.save(job.out)
    for table in analyses.study_tables(comparison):
        table.write(job.out / "tables")
    status = summarise(comparison, job.out)
    job.finish(comparison)
    return status


def _axis(
    group: str, listed: list[str] | None, settings: Settings, default: Any
) -> list[dict[str, Any]]:
    """A study's choices for one stage. A parameter goes to each of them that has it."""
    values = dict(getattr(settings, group) or {})
    named = values.pop(NAME, None)
    names = listed or ([named] if named else default or [name_of(group, None, settings.preset)])
    choices = [{NAME: name} for name in dict.fromkeys(names)]
    for key, value in values.items():
        for choice in [it for it in choices if _takes(group, it[NAME], key)] or choices:
            choice[key] = value
    return choices


def _takes(group: str, name: str, parameter: str) -> bool:
    try:
        return parameter in parameters(registry.find(group, name).load())
    except PluginError:
        return False


def summarise(comparison: Comparison, out: Path) -> int:
    """How sweeps and studies end: one table, summary.csv, and a status that tells of failures."""
    comparison.write_summary(out)
    print(analyses.results_table(comparison).text())
    if comparison.failures:
        print(
            f"error: {len(comparison.failures)} of {len(comparison.records)} runs failed.",
            file=sys.stderr,
        )
    return int(bool(comparison.failures))


def _photos(settings: Settings) -> list[Any]:
    if not (settings.model and settings.input):
        raise ConfigError("predict needs model=FILE and input=DIR_OR_IMAGE.")
    return find_photos(settings.input, settings.attachments)


def _predict(job: Job) -> int:
    settings, failures = job.settings, []
    if chosen := [key for key, value in settings.choices.items() if value is not None]:
        raise ConfigError(
            f"predict takes its {chosen[0]} from the model. Train again to change it."
        )

    def report(message: str) -> None:
        failures.append(message)
        print(f"error: {message}", file=sys.stderr)

    photos, labeller = _photos(settings), load(str(settings.model)).labeller
    Predictor(labeller, settings.overlays, bool(settings.table), settings.coco).run(
        photos, job.out, report
    )
    if len(failures) == len(photos):
        raise DataError("No photo could be labelled.")
    job.say(f"Labelled {len(photos) - len(failures)} of {len(photos)} photos.")
    job.finish(None)
    return int(bool(failures))


_TASKS = {
    "evaluate": (_evaluate, _EVALUATION_FILES),
    "train": (_train, [*_EVALUATION_FILES, MODEL]),
    "check": (_check, ["check.json", "report.html"]),
    "study": (_study, ["summary.csv", "report.html", STUDY_FILE]),
    "predict": (_predict, ["classes.json"]),
}
