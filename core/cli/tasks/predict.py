"""`predict`."""

import sys
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path

import attrs

from core.cli.tasks.task import Job, Task, files_under
from core.components.stored import Stored
from core.data import Photo
from core.errors import ConfigError, DataError
from core.evaluation.predictor import Predictor
from core.io.attachments import attach, find_photos
from core.pipeline.model import Model
from core.pipeline.pipeline import load
from core.runtime import stage, streaming


@attrs.frozen(kw_only=True)
class Predict(Task):
    name, writes = "predict", ("classes.json",)

    model: Path | None = None
    input: Path | None = None
    attachments: dict[str, Path] = attrs.Factory(dict)
    overlays: bool = True
    table: bool = False
    coco: bool = False
    cache: str | None = None  # the output folder itself remembers what is done

    @cached_property
    def loaded(self) -> Model:
        return load(str(self.model)).model

    @cached_property
    def photos(self) -> list[Photo]:
        if not (self.model and self.input):
            raise ConfigError("predict needs model=FILE and input=DIR_OR_IMAGE.")
        photos = find_photos(self.input)
        if bands := self.loaded.levels.bands:  # with these, a TIFF's pages may be one photo
            photos = find_photos(self.input, bands)
        return attach(photos, self.attachments)

    def inputs(self) -> list[Path]:
        files = [Path(str(self.model)), *(Path(photo.name) for photo in self.photos)]
        return files + files_under(*self.attachments.values())

    def run(self, job: Job) -> int:
        assert job.folder
        model = self.loaded.wrapped(Stored) if self.cache else self.loaded
        asked = {"mask": True, "overlay": self.overlays, "rows": self.table}
        wanted = tuple(kind for kind in asked if asked[kind])
        predictor = Predictor(model, job.folder, wanted, partial(print, file=sys.stderr))
        with nullcontext() if self.cache else streaming(), stage("predict"):
            labelled, earlier = predictor.run(self.photos)
            if not labelled:
                raise DataError("No photo could be labelled.")
            if self.table:
                predictor.write_table(labelled, job.out / "regions.csv")
            if self.coco:
                predictor.write_coco(labelled, job.out / "coco.json")
        done_before = f" {earlier} of them were already done." if earlier else ""
        job.say(f"Labelled {len(labelled)} of {len(self.photos)} photos.{done_before}")
        job.finish(None)
        return int(len(labelled) < len(self.photos))
