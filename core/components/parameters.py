"""A component's parameters: its attrs fields, checked against their annotations."""

import difflib
import functools
import inspect
import re
import sys
import typing
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from numbers import Real
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Union

import attrs
import yaml

from core.errors import ConfigError, PluginError, RegionwiseError, located

_ACCEPTED: dict[type, Any] = {bool: bool, NoneType: NoneType, int: Real, float: Real}


def learned() -> Any:
    """Declare a field for learned state. It is not a parameter, and is None until `fit` sets it."""
    return attrs.field(default=None, init=False, repr=False, eq=False)


def parameters(cls: type) -> dict[str, "attrs.Attribute[Any]"]:
    return {field.alias: field for field in attrs.fields(cls) if field.init}


def settings(component: Any) -> dict[str, Any]:
    """The values that a component was built with."""
    fields = parameters(type(component)) if attrs.has(type(component)) else {}
    return {name: getattr(component, field.name) for name, field in fields.items()}


def suggestion(name: str, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    close = difflib.get_close_matches(name, choices, n=1)
    listed = f"Choose from: {', '.join(choices)}." if choices else "It has none."
    return f"Did you mean '{close[0]}'? {listed}" if close else listed


def build(cls: type, values: Mapping[str, Any], owner: str, prefix: str = "") -> Any:
    """Make an attrs instance, or say which value is unknown, missing or of the wrong type."""
    fields = parameters(cls)
    arguments = {}
    for name, value in values.items():
        if name not in fields:
            raise ConfigError(f"{owner} has no parameter '{name}'. {suggestion(name, fields)}")
        hint = Any if fields[name].converter else _hint(cls, fields[name])
        try:
            arguments[name] = structure(value, hint)
        except ConfigError:
            raise
        except Exception:  # cattrs has no one type for a value that does not fit
            expected = hint.__name__ if type(hint) is type else str(hint).replace("typing.", "")
            raise ConfigError(f"{prefix}{name} must be {expected}, not {value!r}.") from None
    for name, field in fields.items():
        if field.default is attrs.NOTHING and name not in arguments:
            raise ConfigError(f"{owner} needs {prefix}{name}=...")
    try:
        return cls(**arguments)
    except RegionwiseError:
        raise
    except (TypeError, ValueError) as error:  # from a validator or a converter
        raise ConfigError(f"{owner}: {error.args[0] if error.args else error!r}") from error
    except Exception as error:
        raise PluginError(f"{owner} failed with {located(error, cls)}") from error


def _hint(cls: type, field: "attrs.Attribute[Any]") -> Any:
    """Resolve one field's annotation. Resolving all fails on imports under TYPE_CHECKING."""
    owner = next((base for base in cls.__mro__ if field.name in inspect.get_annotations(base)), cls)
    alone = SimpleNamespace(__annotations__={"field": field.type or Any})
    try:
        return typing.get_type_hints(alone, vars(sys.modules[owner.__module__]))["field"]
    except (NameError, KeyError):
        return Any


def _parsed_map(text: str, names: bool) -> Any:
    """A command line's `{a:b,c:d}`, which is YAML once each colon has a space after it."""
    spaced = re.sub(r"""('[^']*'|"[^"]*")|:""", lambda found: found[1] or ": ", text)
    try:
        return yaml.load(spaced, yaml.BaseLoader if names else yaml.SafeLoader)
    except yaml.YAMLError:
        return text


def structure(value: Any, hint: Any) -> Any:
    """Convert a value to the annotated type, or raise if that would lose something."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (list, tuple, Sequence) and not isinstance(value, list | tuple):
        value = [value]
    if origin in (dict, Mapping) and isinstance(value, str):
        value = _parsed_map(value, names=str in arguments[1:])
    return _converter().structure(value, hint)


def _scalar(value: Any, kind: Any) -> Any:
    if issubclass(kind, Enum):
        return kind[value] if value in kind.__members__ else kind(value)
    accepted = _ACCEPTED.get(kind, str | Path | int)
    fits = isinstance(value, accepted) and isinstance(value, bool) == (kind is bool)
    if not fits or (kind in (int, float) and kind(value) != value):  # a fraction, or NaN
        raise TypeError(f"{value!r} is no {kind.__name__}")
    if kind is Path:
        return Path(str(value)).expanduser()
    return None if value is None else kind(value)


def _first_that_fits(value: Any, union: Any) -> Any:
    for option in sorted(typing.get_args(union), key=lambda option: option is not type(value)):
        with suppress(Exception):
            return structure(value, option)
    raise TypeError(f"{value!r} is no {union}")


@functools.cache
def _converter() -> Any:
    import cattrs  # --help does without it

    converter = cattrs.Converter(
        detailed_validation=False, structure_fallback_factory=lambda _: lambda value, _: value
    )
    for kind in (bool, NoneType, int, float, str, Path, Enum):
        converter.register_structure_hook(kind, _scalar)
    converter.register_structure_hook_func(
        lambda hint: typing.get_origin(hint) in (Union, UnionType), _first_that_fits
    )
    converter.register_structure_hook_func(
        lambda hint: isinstance(hint, type) and attrs.has(hint),
        lambda value, cls: build(cls, value, cls.__name__) if isinstance(value, Mapping) else value,
    )
    return converter
