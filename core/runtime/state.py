"""Values as JSON and plain arrays, which is how the store and the model file keep them.

Each value is tagged with its type at run time, because a plugin's learned fields need no exact
annotation. A converter that follows annotations, such as cattrs, could not read them back.
"""

import functools
import importlib
from collections.abc import Collection, Mapping
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

import attrs
import numpy as np

import core
from core.errors import ModelError

Arrays = dict[str, np.ndarray]


def flatten(value: Any, arrays: Arrays, where: str = "value") -> Any:
    """Return `value` as a JSON tree whose arrays are moved into `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in (str, int, float, bool):
        return value
    if type(value) in (np.ndarray, np.memmap) and value.dtype.kind in "biuf":
        name = str(len(arrays))
        arrays[name] = np.asarray(value, order="C")
        return {"array": name}
    if isinstance(value, Enum):
        return {"enum": _class_name(type(value)), "name": value.name}
    if isinstance(value, PurePath):
        return {"path": str(value)}
    if type(value) in (list, tuple):
        items = [flatten(item, arrays, where) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if type(value) is dict:
        return {"dict": [flatten(list(item), arrays, where) for item in value.items()]}
    if attrs.has(type(value)):
        return {"class": _class_name(type(value)), "fields": flatten_fields(value, arrays)}
    raise ModelError(
        f"{where} is a {type(value).__name__}, which cannot be stored. "
        "Keep learned state as numeric arrays, JSON values or nested attrs classes."
    )


def flatten_fields(instance: Any, arrays: Arrays) -> dict[str, Any]:
    cls = type(instance)
    if not attrs.has(cls):
        raise ModelError(f"{cls.__name__} is not an attrs class, so it cannot be stored.")
    names = attrs.fields_dict(cls)
    for extra in getattr(instance, "__dict__", {}).keys() - names:
        if not isinstance(getattr(cls, extra, None), functools.cached_property):
            raise ModelError(f"{cls.__name__}.{extra} is not an attrs field, so it would be lost.")
    return {
        name: flatten(getattr(instance, name), arrays, f"{cls.__name__}.{name}")
        for name in names
        if hasattr(instance, name)
    }


def rebuild(tree: Any, arrays: Mapping[str, np.ndarray], packages: Collection[str] | None) -> Any:
    """Invert `flatten`. Classes come only from `packages`, if given, and no `__init__` runs."""
    match tree:
        case list():
            return [rebuild(item, arrays, packages) for item in tree]
        case {"array": name}:
            return arrays[name]
        case {"path": path}:
            return Path(path)
        case {"enum": cls, "name": name}:
            return _find_class(cls, packages).__members__[name]
        case {"tuple": items}:
            return tuple(rebuild(items, arrays, packages))
        case {"dict": items}:
            return dict(rebuild(items, arrays, packages))
        case {"class": name, "fields": fields}:
            return rebuild_fields(_find_class(name, packages), fields, arrays, packages)
    return tree


def rebuild_fields(
    cls: type,
    fields: dict[str, Any],
    arrays: Mapping[str, np.ndarray],
    packages: Collection[str] | None,
) -> Any:
    known = attrs.fields_dict(cls)
    if unknown := sorted(fields.keys() - known):
        raise ModelError(f"the installed {cls.__name__} has no field '{unknown[0]}'")
    instance = with_fields(cls, {name: rebuild(fields[name], arrays, packages) for name in fields})
    for name in [name for name in known if name not in fields]:
        default: Any = known[name].default
        if hasattr(default, "factory"):
            default = default.factory(instance) if default.takes_self else default.factory()
        if default is not attrs.NOTHING:
            object.__setattr__(instance, name, default)
    return instance


def with_fields(cls: type, values: Mapping[str, Any]) -> Any:
    """An instance that has exactly these fields. Its `__init__` is not run."""
    instance: Any = object.__new__(cls)
    for name, value in values.items():
        object.__setattr__(instance, name, value)
    return instance


def _class_name(cls: type) -> str:
    if "<" in cls.__qualname__:
        raise ModelError(f"{cls.__name__} is defined inside a function, so it cannot be stored.")
    # Public classes go by their public name, which outlives any move inside core.
    public = cls.__module__.startswith("core.") and getattr(core, cls.__name__, None) is cls
    return f"{'core' if public else cls.__module__}:{cls.__qualname__}"


def _find_class(name: str, packages: Collection[str] | None) -> Any:
    module, _, qualified = name.partition(":")
    parts = module.split(".")
    if packages is not None and (parts[0] not in packages or "__main__" in parts[1:]):
        raise ModelError(f"it names {name}, which is outside its component's package")
    cls: Any = functools.reduce(getattr, qualified.split("."), importlib.import_module(module))
    if not (isinstance(cls, type) and (attrs.has(cls) or issubclass(cls, Enum))):
        raise ModelError(f"it names {name}, which is not an attrs class")
    return cls
