"""A component's parameters: its attrs fields, checked against their annotations."""

import difflib
import inspect
import re
import sys
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from enum import EnumType
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, Union

import attrs
import yaml

from core.errors import ConfigError


def learned() -> Any:
    """A field for learned state: not a parameter, and None until `fit` sets it."""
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
            arguments[name] = _conform(value, hint)
        except TypeError:
            expected = hint.__name__ if type(hint) is type else str(hint).replace("typing.", "")
            raise ConfigError(f"{prefix}{name} must be {expected}, not {value!r}.") from None
    for name, field in fields.items():
        if field.default is attrs.NOTHING and name not in arguments:
            raise ConfigError(f"{owner} needs {prefix}{name}=...")
    try:
        return cls(**arguments)
    except ConfigError:
        raise
    except (TypeError, ValueError) as error:  # from a validator or a converter
        raise ConfigError(f"{owner}: {error.args[0] if error.args else error!r}") from error


def _hint(cls: type, field: "attrs.Attribute[Any]") -> Any:
    """One field's annotation, since another's may name what only a type checker imports."""
    owner = next((it for it in cls.__mro__ if field.name in inspect.get_annotations(it)), cls)
    alone = types.SimpleNamespace(__annotations__={"field": field.type or Any})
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


def _conform(value: Any, hint: Any) -> Any:
    """`value` as the annotated type. Only conversions that lose nothing are made."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    number = isinstance(value, Real) and not isinstance(value, bool)
    if origin in (Union, types.UnionType):
        for option in sorted(arguments, key=lambda option: option is not type(value)):
            try:
                return _conform(value, option)
            except TypeError:
                continue
    elif origin is Literal:
        if value in arguments:
            return value
    elif origin is int:
        if number and (isinstance(value, Integral) or float(value).is_integer()):
            return int(value)
    elif origin is float:
        if number and value == value:
            return float(value)
    elif origin in (str, Path):
        if isinstance(value, str | Path | int) and not isinstance(value, bool):
            return str(value) if origin is str else Path(str(value)).expanduser()
    elif origin in (list, tuple, Sequence):
        items = value if isinstance(value, list | tuple) else [value]  # one value is a list of one
        fixed = origin is tuple and arguments and Ellipsis not in arguments
        hints = arguments if fixed else [arguments[0] if arguments else Any] * len(items)
        if len(hints) == len(items):
            return (list if origin is list else tuple)(map(_conform, items, hints))
    elif origin in (dict, Mapping):
        keys, values = arguments or (Any, Any)
        if isinstance(value, str):
            value = _parsed_map(value, names=values is str)
        if isinstance(value, Mapping):
            return {_conform(key, keys): _conform(item, values) for key, item in value.items()}
    elif isinstance(origin, EnumType):
        members: Any = origin.__members__
        for member in members.values():
            if value in (member, member.name, member.value):
                return member
    elif isinstance(origin, type) and attrs.has(origin) and isinstance(value, Mapping):
        return build(origin, value, origin.__name__)
    elif origin not in (bool, type(None)) or type(value) is origin:
        return value
    raise TypeError
