"""The pipeline, as Python users meet it."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

from core.components.interfaces import Dataset
from core.data.masks import id_mask
from core.data.photo import Photo, as_photo
from core.data.samples import Class
from core.data.scene import Labelling, Scene
from core.errors import ModelError
from core.pipeline.checks import Checked, check
from core.pipeline.fitting import fit
from core.pipeline.model_file import load_model, save_model
from core.pipeline.recipe import Recipe, require_attachments
from core.pipeline.splits import make_split
from core.pipeline.stages import Labeller
from core.runtime.context import DEFAULT_CACHE, inside_runtime, session, streaming

Image = np.ndarray | str | Path | Photo


class Pipeline:
    """Five components that label photos together.

    Give each as a name, or as an instance, which keeps its own seed. The preset supplies the rest.
    `jobs` and `cache` apply
    unless the call is inside a `core.session`.
    """

    def __init__(
        self,
        *,
        preset: str | Mapping[str, Any] = "paper",
        segmenter: Any = None,
        features: Any = None,
        classifier: Any = None,
        relations: Any = None,
        refiner: Any = None,
        mirror: bool | None = None,
        refit: bool | None = None,
        seed: int = 0,
        jobs: int | None = None,
        cache: str | Path | None = DEFAULT_CACHE,
    ) -> None:
        self.recipe = Recipe.choose(
            preset,
            seed,
            segmenter=segmenter,
            features=features,
            classifier=classifier,
            relations=relations,
            refiner=refiner,
            mirror=mirror,
            refit=refit,
        )
        self.jobs, self.cache = jobs, cache
        self.notes: list[str] = []  # how the training data was read
        self._labeller: Labeller | None = None

    @property
    def labeller(self) -> Labeller:
        if self._labeller is None:
            raise ModelError("This pipeline is not fitted yet: call fit(dataset) first.")
        return self._labeller

    @property
    def classes(self) -> tuple[Class, ...]:
        return self.labeller.classes

    def fit(self, dataset: Dataset | Checked, *, train_images: int | None = None) -> Self:
        """Learn from everything but the data set's official test part."""
        with self.session():
            samples, recipe = check(dataset).require_usable(), attrs.evolve(self.recipe, refit=True)
            split = make_split(
                samples, "official", recipe.seed, test=False, train_images=train_images
            )
            self._labeller, self.notes = fit(recipe, split), list(samples.notes)
        return self

    def label(self, image: Image) -> tuple[Scene, Labelling]:
        """A photo's regions, features and scores, and the refiner's answer."""
        photo = as_photo(image)
        require_attachments(self.labeller.parts, [photo])
        with streaming(self.jobs):
            return self.labeller.label(photo)

    def predict(self, image: Image) -> np.ndarray:
        """(H, W) class ids for an RGB array, an image file or a `Photo`."""
        scene, labelling = self.label(image)
        return id_mask(scene.regions, labelling.labels, self.classes)

    def save(self, path: str | Path) -> None:
        save_model(Path(path), self.labeller, self.notes)

    def session(self) -> AbstractContextManager[Any]:
        return nullcontext() if inside_runtime() else session(jobs=self.jobs, cache=self.cache)


def load(path: str | Path, *, jobs: int | None = None) -> Pipeline:
    """Open a saved pipeline. No code from the file is run."""
    labeller, notes = load_model(Path(path))
    pipeline = Pipeline(jobs=jobs, **{part.group: part.component for part in labeller.parts})
    pipeline._labeller, pipeline.notes = labeller, notes
    return pipeline
