"""The pipeline, as Python users meet it."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

from core.components.guarded import Guarded
from core.data import Class, Labelling, Photo, Scene, as_photo, mask_of
from core.errors import ConfigError, ModelError
from core.io.model_file import Provenance, load_model, save_model
from core.pipeline.arrays import samples_from
from core.pipeline.checks import check
from core.pipeline.model import Model
from core.pipeline.recipe import Preset, Recipe
from core.pipeline.scale import Scale, View
from core.pipeline.splits import make_split
from core.pipeline.tiled import Tiled
from core.pipeline.training import train
from core.pipeline.views import in_blocks
from core.rules.rules import Rule, Rules
from core.runtime.context import DEFAULT_CACHE, in_session, streaming

Image = np.ndarray | str | Path | Photo


@attrs.frozen
class _Context:
    """What a model file holds of a model's context, beside its refiner."""

    objects: bool = False
    rules: tuple[Rule, ...] = ()


class Pipeline:
    """Learns from labelled photos, and labels new ones.

    `choices` replace the preset's `segmenter`, `features`, `classifier`, `relations`, `refiner`
    and `painter`, each as a name or an instance, and its `mirror`, `refit`, `view`, `objects` and
    `rules`. An instance keeps its own seed. `jobs` and `cache` apply unless the call is in a
    `core.session`. Raises `ConfigError` for an unknown name or components that do not fit together.
    """

    def __init__(
        self,
        *,
        preset: Preset = "paper",
        seed: int = 0,
        jobs: int | None = None,
        cache: str | Path | None = DEFAULT_CACHE,
        **choices: Any,
    ) -> None:
        self.recipe = Recipe.choose(preset, seed, **choices)
        self.jobs = jobs
        self.cache = cache
        self.provenance = Provenance()
        self._model: Model | None = None

    @property
    def model(self) -> Model:
        """The fitted components. Raises `ModelError` before `fit`."""
        if self._model is None:
            raise ModelError("This pipeline is not fitted yet: call fit first.")
        return self._model

    @property
    def classes(self) -> tuple[Class, ...]:
        return self.model.classes

    def fit(
        self,
        images: Any,
        masks: Sequence[Any] | None = None,
        classes: Sequence[str] | Mapping[int, str] | None = None,
        *,
        scores: Sequence[Any] | None = None,
        bands: Sequence[int] = (),
        train_images: int | None = None,
    ) -> Self:
        """Learn from `fit(images, masks, classes)`, or from all but the test part of a data set.

        Images are (H, W, 3) RGB arrays or paths. Masks are (H, W) class ids or paths, with 255 for
        void. `classes` names the ids from 0, or maps ids to names. `scores` is another model's
        output for each image. `bands` picks up to three of a photo's, counting from 1. An image
        file is turned upright, and its mask must fit it then. Raises `DataError` for input that
        cannot be used.
        """
        if masks is None and (classes is not None or scores is not None):
            raise ConfigError("`classes` and `scores` go with fit(images, masks).")
        recipe = attrs.evolve(self.recipe, refit=self.recipe.refit is not False, majority=0)
        with self.session():
            dataset = images if masks is None else samples_from(images, masks, classes, scores)
            checked = in_blocks(check(dataset, bands=bands), recipe)
            samples = checked.require_usable()
            split = make_split(samples, "official", recipe.seed, train_images, test=False)
            self._model = train(recipe, split).wrapped(Guarded)
        fingerprints = [checked.fingerprints[sample.photo.id] for sample in split.training]
        self.provenance = Provenance(list(samples.notes), sorted(fingerprints), self.model.levels)
        return self

    def predict(self, image: Image, scores: Any = None, *, view: View = "auto") -> np.ndarray:
        """Return the (H, W) mask of class ids for an RGB array, an image file or a `Photo`.

        `scores` is another model's output for it. `view` overrides the choice of scale: "whole",
        or the pixels that match the model's view. Raises `DataError` for unreadable input.
        """
        with streaming(self.jobs):
            return mask_of(self._tiled(image, scores, view).labels(), self.classes)

    def predict_proba(self, image: Image, scores: Any = None, *, view: View = "auto") -> np.ndarray:
        """Like `predict`, but return (H, W, K) probabilities in the order of `classes`."""
        with streaming(self.jobs):
            return self._tiled(image, scores, view).probabilities()

    def label(self, image: Image, scores: Any = None) -> tuple[Scene, Labelling]:
        """Return the scene of the photo as one view, and the refiner's label for each region."""
        with streaming(self.jobs):
            prediction = self.model.predict(self._photo(image, scores))
            return prediction.scene, prediction.labelling

    def _tiled(self, image: Image, scores: Any, view: View) -> Tiled:
        tiled = Tiled.of(self.model.with_view(view), self._photo(image, scores))
        if note := tiled.tiling.note:
            logging.getLogger("regionwise").warning("%s %s", tiled.tiling.photo.name, note)
        return tiled

    def _photo(self, image: Image, scores: Any) -> Photo:
        photo = self.model.as_trained(as_photo(image, scores))
        if misfit := photo.misfit:
            warnings.warn(f"{photo.name} {misfit}", stacklevel=4)
        return photo

    def save(self, path: str | Path) -> None:
        """Write the model file. Raises `ModelError` if a component's state is not plain data."""
        model = self.model
        about = self.provenance, model.scale, _Context(model.objects, model.rules.items)
        save_model(Path(path), model.classes, model.components, *about)

    def session(self) -> AbstractContextManager[Any]:
        return in_session(jobs=self.jobs, cache=self.cache)


def load(path: str | Path, *, jobs: int | None = None) -> Pipeline:
    """Open a saved pipeline, without running any code from the file.

    Raises `ModelError` if the file is damaged or needs a plugin that is not installed.
    """
    classes, components, provenance, scale, context = load_model(Path(path), Scale, _Context)
    if not all(
        0 <= at < len(classes) for rule in context.rules for at in (rule.subject, rule.other)
    ):
        raise ModelError(f"{path} is damaged: a rule names a class that it lacks.")
    pipeline = Pipeline(jobs=jobs, **{part.group: part.component for part in components})
    pipeline._model = Model(
        classes,
        *components,
        levels=provenance.levels,
        scale=scale,
        objects=context.objects,
        rules=Rules(context.rules, len(classes)),
    )
    pipeline.provenance = provenance
    return pipeline
