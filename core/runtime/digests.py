"""Content digests: equal only if the values, files and code behind them are equal."""

import functools
import hashlib
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import attrs
import numpy as np

from core.runtime.sources import source_digest

_FILE_NAME = re.compile(r".{0,1000}\.\w{1,12}")


def digest(*values: Any) -> str:
    """Digest plain values, arrays, attrs instances, files (a `Path`) and named functions.

    An object with a `digest` attribute speaks for itself. Anything whose content cannot be seen,
    such as a closure, gets a digest that never repeats.
    """
    hasher = hashlib.sha256()
    for chunk in _chunks(values):
        hasher.update(chunk)
    return hasher.hexdigest()[:40]


def _chunks(value: Any) -> Iterator[Any]:
    if value is None or isinstance(value, str | int | float | np.generic):
        yield ascii(value).encode() + b","
    elif isinstance(known := getattr(value, "digest", None), str):
        yield known.encode()
    elif isinstance(value, list | tuple):
        yield b"["
        for item in value:
            yield from _chunks(item)
        yield b"]"
    else:
        yield from _chunks(_content(value))


def _content(value: Any) -> Any:
    """Reduce a value one step towards nested lists of plain values."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [value.dtype.str, value.shape, _hash(np.ascontiguousarray(value).tobytes())]
    if isinstance(value, Enum):
        return [type(value), value.name]
    if isinstance(value, bytes):
        return ["bytes", _hash(value)]
    if isinstance(value, Path):
        return ["path", _path_digest(value)]
    if isinstance(value, Mapping):
        return ["mapping", list(value.items())]
    if isinstance(value, set | frozenset):
        return ["set", sorted(map(digest, value))]
    if isinstance(value, functools.partial):
        return [
            value.func,
            _with_files(value.args),
            list(value.keywords),
            _with_files(value.keywords.values()),
        ]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, type | FunctionType):
        return source_digest(value)
    if attrs.has(type(value)):
        return [
            type(value),
            _with_files(getattr(value, it.name, None) for it in attrs.fields(type(value))),
        ]
    return uuid.uuid4().hex


def _with_files(values: Iterable[Any]) -> list[Any]:
    """A setting or an argument may name its file by a string, and that file counts too."""
    return [(it, Path(it)) if _names_a_file(it) else it for it in values]


def _names_a_file(value: Any) -> bool:
    plausible = isinstance(value, str) and _FILE_NAME.fullmatch(value)
    return bool(plausible) and os.path.isfile(value)  # noqa: PTH113 - this one never raises


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _path_digest(path: Path) -> str:
    try:
        if path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            return digest([(str(file.relative_to(path)), _stamp(file)) for file in files])
        return _file_digest(path.absolute(), _stamp(path))
    except OSError:  # whoever reads the file reports why it cannot
        return f"unreadable {path}"


@functools.lru_cache(maxsize=1 << 16)
def _file_digest(path: Path, stamp: tuple[int, int, int]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
