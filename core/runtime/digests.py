"""Digests of content. Two are equal only if the values, files and code behind them are equal."""

import functools
import hashlib
import os
import uuid
from collections.abc import Iterable, Mapping
from enum import Enum
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import attrs
import numpy as np

from core.runtime.sources import source_digest


class HasDigest:
    """A value that computes its own digest, so that it can do so only once."""

    __slots__ = ()

    @property
    def digest(self) -> str:
        raise NotImplementedError


def digest(*values: Any) -> str:
    """Digest plain values, arrays, attrs instances, files (a `Path`) and named functions.

    A value of any other type, or a closure, gets a digest that never repeats.
    """
    return hashlib.sha256(_as_text(values).encode()).hexdigest()[:40]


def manifest_digest(path: Path) -> str:
    """A file's digest in an output folder's manifest. Every release must give the same one."""
    return hashlib.sha256(f"[['path',{_path_digest(path)!a},]]".encode()).hexdigest()[:40]


def _as_text(value: Any) -> str:
    match value:
        case HasDigest():
            return value.digest
        case list() | tuple():
            return f"[{','.join(map(_as_text, value))}]"
        case Enum():
            return _as_text([type(value), value.name])
        case None | str() | int() | float() | np.generic():
            return ascii(value)
        case type() | FunctionType():
            return source_digest(value)
        case np.ndarray() if not value.dtype.hasobject:
            return f"{value.dtype.str}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
        case bytes():
            return f"bytes {hashlib.sha256(value).hexdigest()}"
        case Path():
            return f"path {_path_digest(value)}"
        case Mapping():
            return f"mapping {_as_text(list(value.items()))}"
        case set() | frozenset():
            return f"set {sorted(map(digest, value))}"
        case MethodType():
            return _as_text([value.__func__, value.__self__])
        case functools.partial():
            files = filter(os.path.isfile, as_paths([*value.args, *value.keywords.values()]))
            return _as_text([value.func, value.args, value.keywords, *files])
        case _ if attrs.has(type(value)):
            names = attrs.fields_dict(type(value))
            return _as_text([type(value), *(getattr(value, name, None) for name in names)])
    return uuid.uuid4().hex


def as_paths(values: Iterable[Any]) -> list[Path]:
    """Every string among the values as a path, since a plugin may open any of them."""
    return [Path(value) for value in values if isinstance(value, str) and value.strip("./\\")]


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _path_digest(path: Path) -> str:
    try:
        if path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            return digest([(str(file.relative_to(path)), _stamp(file)) for file in files])
        return _file_digest(path.absolute(), _stamp(path))
    except OSError:  # whoever reads the file reports the cause
        return f"unreadable {path!a}"


@functools.lru_cache(maxsize=1 << 16)
def _file_digest(path: Path, stamp: tuple[int, int, int]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
