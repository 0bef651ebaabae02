"""`predict`."""

import sys
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path

import attrs

from core.cli.tasks.task import Job, Task, files_under
from core.components.stored import Stored
from core.data import Photo
from core.errors import ConfigError, DataError
from core.evaluation.outputs import Predictor
from core.io.attachments import attach, find_photos
from core.pipeline.pipeline import load
from core.runtime import streaming


@attrs.frozen(kw_only=True)
class Predict(Task):
    name, writes = "predict", ("classes.json",)

    model: Path | None = None
    input: Path | None = None
    attachments: dict[str, Path] = attrs.Factory(dict)
    overlays: bool = True
    table: bool = False
    coco: bool = False
    cache: str | None = None  # photos are seldom labelled twice

    @cached_property
    def photos(self) -> list[Photo]:
        if not (self.model and self.input):
            raise ConfigError("predict needs model=FILE and input=DIR_OR_IMAGE.")
        return attach(find_photos(self.input), self.attachments)

    def inputs(self) -> list[Path]:
        files = [Path(str(self.model)), *(Path(photo.name) for photo in self.photos)]
        return files + files_under(*self.attachments.values())

    def run(self, job: Job) -> int:
        model, failures = load(str(self.model)).model, []

        def report(message: str) -> None:
            failures.append(message)
            print(f"error: {message}", file=sys.stderr)

        model = model.wrapped(Stored) if self.cache else model
        with nullcontext() if self.cache else streaming():
            Predictor(model, self.overlays, self.table, self.coco).run(self.photos, job.out, report)
        if len(failures) == len(self.photos):
            raise DataError("No photo could be labelled.")
        job.say(f"Labelled {len(self.photos) - len(failures)} of {len(self.photos)} photos.")
        job.finish(None)
        return int(bool(failures))
