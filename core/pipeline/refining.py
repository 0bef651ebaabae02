"""Improving another model's output, with no labels and no training."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.components.interfaces import HasScoreMap
from core.data import Class, Photo, as_photo, class_faults, mask_of
from core.errors import ConfigError, DataError
from core.io.class_table import numbered_rows, read_class_table
from core.pipeline.model import Model, require_attachments
from core.pipeline.recipe import Recipe
from core.pipeline.tiled import Tiled
from core.rules.language import Source
from core.runtime import streaming

PRESET = "refine"


def refine(
    image: Any, scores: Any, classes: Sequence[str] | Path | None = None, rules: Source = None
) -> np.ndarray:
    """Return the (H, W) channel numbers of `scores`, with boundaries moved to the photo's edges.

    `image` is an (H, W, 3) RGB array or a file. `scores` is (K, h, w) or (h, w, K) logits or
    probabilities of any size, as an array, a CPU tensor or a file. It may also be one channel for
    two classes, or a mask, whose values are kept. `classes` names the channels, which settles their
    axis. `rules` is a file, a text or a list of lines. Raises `DataError` if either input cannot be
    read, and `ConfigError` for a mistake in the rules.
    """
    with streaming():
        photo = as_photo(image, scores)
        model = untrained_model(_usual_recipe(), [photo], classes).with_rules(rules)
        return mask_of(Tiled.of(model, photo).labels(), model.classes)


@functools.cache
def _usual_recipe() -> Recipe:
    return Recipe.choose(PRESET, 0)


def untrained_model(
    recipe: Recipe, photos: Sequence[Photo], classes: Sequence[str] | Path | None
) -> Model:
    """A model that passes the photos' scores on. Its classes are their channels or values."""
    require_attachments(recipe.parts, photos)
    if not isinstance(reader := recipe.features.component, HasScoreMap):
        raise ConfigError(f"{recipe.features} does not read another model's scores.")
    with recipe.features.blamed():
        found = tuple(reader.find_classes(photos, _named(classes)))
    if faults := class_faults(found):
        raise DataError(f"classes: {faults[0]}")
    classifier = attrs.evolve(recipe.classifier, trained=np.ones(len(found), bool))
    model = Model(found, *recipe.parts)
    return attrs.evolve(model, features=model.features.fitted(photos, found), classifier=classifier)


def _named(classes: Sequence[str] | Path | None) -> list[Class]:
    if isinstance(classes, str | Path):
        rows = numbered_rows(read_class_table(Path(classes)))
        named = [
            (Class(row.id, row.name), row) for row in rows if row.id is not None and row.id >= 0
        ]
        return [attrs.evolve(kind, colour=row.colour or kind.colour) for kind, row in named]
    return [
        Class(number, str(name)) for number, name in enumerate(() if classes is None else classes)
    ]
