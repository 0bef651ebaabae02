"""`predict`."""

import sys

from core.cli.job import Job
from core.cli.settings import Settings
from core.data.photo import Photo
from core.errors import ConfigError, DataError
from core.evaluation.predict import Predictor, find_photos
from core.pipeline.pipeline import load


def input_photos(settings: Settings) -> list[Photo]:
    if not (settings.model and settings.input):
        raise ConfigError("predict needs model=FILE and input=DIR_OR_IMAGE.")
    return find_photos(settings.input, settings.attachments)


def run_predict(job: Job) -> int:
    settings, failures = job.settings, []
    if chosen := [key for key, value in settings.choices.items() if value is not None]:
        raise ConfigError(
            f"predict takes its {chosen[0]} from the model. Train again to change it."
        )

    def report(message: str) -> None:
        failures.append(message)
        print(f"error: {message}", file=sys.stderr)

    photos, labeller = input_photos(settings), load(str(settings.model)).labeller
    predictor = Predictor(labeller, settings.overlays, bool(settings.table), settings.coco)
    predictor.run(photos, job.out, report)
    if len(failures) == len(photos):
        raise DataError("No photo could be labelled.")
    job.say(f"Labelled {len(photos) - len(failures)} of {len(photos)} photos.")
    job.finish(None)
    return int(bool(failures))
