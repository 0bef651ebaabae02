"""Saving and loading a fitted pipeline. docs/model-file.md specifies the format."""

from importlib import metadata
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.components import registry
from core.components.part import Part
from core.data.samples import Class
from core.errors import ConfigError, ModelError, RegionwiseError
from core.pipeline.stages import Describing, Labeller, Relating, Scoring, Segmenting
from core.runtime.archive import read_archive, write_archive
from core.runtime.state import Arrays, flatten_fields, rebuild_fields

FORMAT_VERSION = 1


def save_model(path: Path, labeller: Labeller, notes: list[str]) -> None:
    arrays: Arrays = {}
    content = {
        "regionwise": metadata.version("regionwise"),
        "classes": [attrs.asdict(it) for it in labeller.classes],
        "trained_classes": labeller.scoring.seen.tolist(),
        "notes": notes,
        "components": {part.group: _stored(part, arrays) for part in labeller.parts},
    }
    write_archive(path, "model", FORMAT_VERSION, content, arrays)


def load_model(path: Path) -> tuple[Labeller, list[str]]:
    content, arrays = read_archive(path, "model", FORMAT_VERSION)
    try:
        segmenter, features, classifier, relations, refiner = (
            _restored(group, content["components"][group], arrays) for group in registry.STAGES
        )
        classes = tuple(
            Class(it["id"], it["name"], tuple(it["colour"])) for it in content["classes"]
        )
        segmenting, seen = Segmenting(segmenter), np.array(content["trained_classes"], np.int64)
        scoring = Scoring(Describing(segmenting, features), classifier, seen, len(classes))
        return Labeller(classes, scoring, Relating(segmenting, relations), refiner), content[
            "notes"
        ]
    except RegionwiseError as error:
        raise ModelError(f"{path} cannot be opened: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError, ImportError) as error:
        raise ModelError(f"{path} is damaged, or its plugins have changed ({error!r}).") from error


def require_savable(parts: list[Part]) -> None:
    """Raise now what `save_model` would raise for these components as they stand."""
    for part in parts:
        _stored(part, {})


def _stored(part: Part, arrays: Arrays) -> dict[str, Any]:
    plugin = registry.plugin_of(part.group, part.component)
    if plugin is None:
        raise ModelError(
            f"{part} cannot be saved: it has no entry point in regionwise.{part.group}."
        )
    try:
        fields = flatten_fields(part.component, arrays)
        rebuild_fields(type(part.component), fields, arrays, nested_packages(type(part.component)))
    except ModelError as error:
        raise ModelError(f"{part} cannot be saved: {error}") from error
    return {
        "name": plugin.name,
        "package": plugin.package,
        "version": plugin.version,
        "fields": fields,
    }


def _restored(group: str, stored: dict[str, Any], arrays: Arrays) -> Part:
    name = stored["name"]
    try:
        cls = registry.find(group, name).load()
    except ConfigError:
        raise ModelError(
            f"it needs the plugin {group}={name}. "
            f"Install the package {stored['package']} (it was saved with {stored['version']})."
        ) from None
    return Part(group, name, rebuild_fields(cls, stored["fields"], arrays, nested_packages(cls)))


def nested_packages(cls: type) -> set[str]:
    """Where a component's nested classes may come from: core, its own package and its bases'."""
    own = {base.__module__.split(".")[0] for base in cls.__mro__ if attrs.has(base)}
    return own | {"core"}
