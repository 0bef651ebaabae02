"""The tasks. Each writes into its job's folder and returns its exit status."""

from pathlib import Path

from core.cli.job import running
from core.cli.settings import Settings
from core.cli.tasks.checking import run_check
from core.cli.tasks.fitting import run_evaluate, run_train
from core.cli.tasks.predicting import input_photos, run_predict
from core.cli.tasks.studying import run_study
from core.evaluation.comparison import STUDY_FILE
from core.runtime.output_folder import MODEL, default_folder, publishing

_EVALUATION_FILES = ["metrics.json", "classes.json", "report.html"]
# Each task, and files that it is sure to write.
_TASKS = {
    "evaluate": (run_evaluate, _EVALUATION_FILES),
    "train": (run_train, [*_EVALUATION_FILES, MODEL]),
    "check": (run_check, ["check.json", "report.html"]),
    "study": (run_study, ["summary.csv", "report.html", STUDY_FILE]),
    "predict": (run_predict, ["classes.json"]),
}


def run_task(task: str, settings: Settings) -> int:
    out = settings.out or default_folder(task)
    inputs = [it for it in (settings.model, *settings.combine) if it]
    if task == "predict":
        inputs += [Path(photo.name) for photo in input_photos(settings)]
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
