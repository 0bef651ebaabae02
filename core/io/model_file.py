"""Saving and loading a model. docs/model-file.md specifies the format."""

from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.components import registry
from core.components.guarded import Guarded
from core.components.parameters import structure
from core.data import Class, Levels, class_faults
from core.errors import ConfigError, ModelError, RegionwiseError
from core.io.archive import read_archive, write_archive
from core.runtime import Arrays, flatten_fields, rebuild_fields

FORMAT_VERSION = 2


@attrs.frozen
class Provenance:
    """What a model was trained on."""

    notes: list[str] = attrs.Factory(list)  # how the data was read
    training_photos: list[str] | None = None  # fingerprints of their pixels, if recorded
    levels: Levels = attrs.Factory(Levels)


def save_model(
    path: Path,
    classes: Sequence[Class],
    components: list[Guarded],
    provenance: Provenance,
    scale: Any,
    extras: Any,
) -> None:
    """`scale` and `extras` are attrs instances. The second holds only JSON values."""
    arrays: Arrays = {}
    classifier = components[registry.STAGES.index("classifier")]
    content = {
        "regionwise": metadata.version("regionwise"),
        "classes": [kind.as_json() for kind in classes],
        "class_count": len(classes),
        "trained_classes": np.flatnonzero(classifier.trained).tolist(),
        **attrs.asdict(provenance),
        **attrs.asdict(extras),
        "components": {part.group: flatten_component(part, arrays) for part in components},
        "scale": flatten_fields(scale, arrays),
    }
    write_archive(path, "model", FORMAT_VERSION, content, arrays)


def load_model(
    path: Path, scale_type: type, extras_type: type
) -> tuple[tuple[Class, ...], list[Guarded], Provenance, Any, Any]:
    content, arrays = read_archive(path, "model", FORMAT_VERSION)
    try:
        if content["format_version"] == 1:  # which gave each region its label
            content["components"]["painter"] = {"name": "flat", "fields": {}}
        classes = structure(content["classes"], tuple[Class, ...])
        if faults := class_faults(classes):
            raise ModelError(faults[0])
        if content.get("class_count", len(classes)) != len(classes):
            raise ModelError("classes were added or removed. Edit only names, ids and colours.")
        trained = np.zeros(len(classes), bool)
        trained[content["trained_classes"]] = True
        components = [
            attrs.evolve(_restored(group, content["components"][group], arrays), trained=trained)
            for group in registry.STAGES
        ]
        provenance, extras = (
            structure(
                {key: content[key] for key in attrs.fields_dict(kind) if key in content}, kind
            )
            for kind in (Provenance, extras_type)
        )
        scale = rebuild_fields(scale_type, content.get("scale", {}), arrays, ())
        return classes, components, provenance, scale, extras
    except RegionwiseError as error:
        raise ModelError(f"{path} cannot be opened: {error}") from error
    except (LookupError, TypeError, ValueError, AttributeError, ImportError) as error:
        raise ModelError(f"{path} is damaged, or its plugins have changed ({error!r}).") from error


def flatten_component(guarded: Guarded, arrays: Arrays) -> dict[str, Any]:
    """A component's entry in the file. Raises `ModelError` if it could not be loaded again."""
    plugin = registry.plugin_of(guarded.group, guarded.component)
    kind = type(guarded.component)
    try:
        if plugin is None:
            raise ModelError(f"it has no entry point in regionwise.{guarded.group}.")
        fields = flatten_fields(guarded.component, arrays)
        rebuild_fields(kind, fields, arrays, nested_packages(kind))
    except ModelError as error:
        raise ModelError(f"{guarded} cannot be saved: {error}") from error
    origin = {"name": plugin.name, "package": plugin.package, "version": plugin.version}
    return origin | {"fields": fields}


def _restored(group: str, stored: dict[str, Any], arrays: Arrays) -> Guarded:
    name = stored["name"]
    try:
        cls = registry.find(group, name).load()
    except ConfigError:
        raise ModelError(
            f"it needs the plugin {group}={name}. "
            f"Install the package {stored['package']} (it was saved with {stored['version']})."
        ) from None
    return Guarded(group, name, rebuild_fields(cls, stored["fields"], arrays, nested_packages(cls)))


def nested_packages(cls: type) -> set[str]:
    """Where a component's nested classes may come from: core, its own package and its bases'."""
    return {"core", *(base.__module__.split(".")[0] for base in cls.__mro__ if attrs.has(base))}
