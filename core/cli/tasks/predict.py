"""`predict` and `refine`, which label a folder of photos."""

import sys
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path

import attrs

from core.cli.tasks.task import Choice, Job, Task, files_under
from core.components.stored import Stored
from core.data import Photo
from core.errors import ConfigError, DataError
from core.evaluation.predictor import Predictor
from core.io.attachments import attach, find_photos
from core.pipeline.model import Model
from core.pipeline.pipeline import load
from core.pipeline.recipe import Recipe
from core.pipeline.refining import PRESET, untrained_model
from core.pipeline.scale import View
from core.runtime import stage, streaming


@attrs.frozen(kw_only=True)
class Labelling(Task):
    writes = ("classes.json",)

    input: Path | None = None
    attachments: dict[str, Path] = attrs.Factory(dict)
    overlays: bool = True
    coco: bool = False
    rules: Path | None = None
    cache: str | None = None  # the output folder itself remembers what is done

    @property
    def loaded(self) -> Model:
        raise NotImplementedError

    @property
    def photos(self) -> list[Photo]:
        raise NotImplementedError

    @property
    def wants_table(self) -> bool:
        return False

    def inputs(self) -> list[Path]:
        return [
            *(Path(photo.name) for photo in self.photos),
            *files_under(*self.attachments.values(), self.rules),
        ]

    def run(self, job: Job) -> int:
        assert job.folder
        model = self.loaded.with_rules(self.rules)
        model = model.wrapped(Stored) if self.cache else model
        if self.rules and self.loaded.rules:
            job.say(f"The rules of {self.rules} replace the model's own.")
        asked = {"overlay": self.overlays, "rows": self.wants_table, "changes": bool(model.rules)}
        wanted = tuple(kind for kind in asked if asked[kind])
        predictor = Predictor(model, job.folder, wanted, partial(print, file=sys.stderr))
        with nullcontext() if self.cache else streaming(), stage(self.name):
            labelled, earlier = predictor.run(self.photos)
            if not labelled:
                raise DataError("No photo could be labelled.")
            predictor.write_tables(labelled, job.out)
            if self.coco:
                predictor.write_coco(labelled, job.out / "coco.json")
        done_before = f" {earlier} of them were already done." if earlier else ""
        job.say(f"Labelled {len(labelled)} of {len(self.photos)} photos.{done_before}")
        if model.rules:
            job.say(
                "The masks keep the rules. rule_changes.csv lists the objects that they changed."
            )
        job.finish(None)
        return int(len(labelled) < len(self.photos))


@attrs.frozen(kw_only=True)
class Predict(Labelling):
    name = "predict"

    model: Path | None = None
    view: View = "auto"
    table: bool = False

    @cached_property
    def loaded(self) -> Model:
        return load(str(self.model)).model.with_view(self.view)

    @cached_property
    def photos(self) -> list[Photo]:
        if not (self.model and self.input):
            raise ConfigError("predict needs model=FILE and input=DIR_OR_IMAGE.")
        photos = find_photos(self.input)
        if bands := self.loaded.levels.bands:  # with these, a TIFF's pages may be one photo
            photos = find_photos(self.input, bands)
        return attach(photos, self.attachments)

    @property
    def wants_table(self) -> bool:
        return self.table

    def inputs(self) -> list[Path]:
        return [*super().inputs(), Path(str(self.model))]


@attrs.frozen(kw_only=True)
class Refine(Labelling):
    name = "refine"

    classes: Path | None = None
    bands: tuple[int, ...] = ()
    features: Choice = None  # its parameters say how to read the scores

    @cached_property
    def loaded(self) -> Model:
        recipe = Recipe.choose(PRESET, 0, features=self.features)
        return untrained_model(recipe, self.photos, self.classes)

    @cached_property
    def photos(self) -> list[Photo]:
        if not (self.input and self.attachments):
            raise ConfigError("refine needs input=DIR_OR_IMAGE and attachments.scores=DIR.")
        return attach(find_photos(self.input, self.bands), self.attachments)

    def inputs(self) -> list[Path]:
        return [*super().inputs(), *files_under(self.classes)]

    def run(self, job: Job) -> int:
        for note in self.loaded.notes:
            job.say(note)
        return super().run(job)
