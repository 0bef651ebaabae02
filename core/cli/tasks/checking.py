"""`check`."""

import attrs

from core.cli import printing
from core.cli.job import Job
from core.cli.settings import Settings
from core.data.samples import DataProblem, Samples
from core.errors import DataError, PluginError
from core.pipeline.attachment_checks import check_attachments
from core.pipeline.checks import check
from core.pipeline.recipe import NAME, Recipe
from core.runtime.files import write_json


def run_check(job: Job) -> int:
    try:
        checked = job.checked_data()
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
