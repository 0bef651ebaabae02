"""Content digests: equal only if the values, files and code behind them are equal."""

import functools
import hashlib
import importlib.util
import os
import re
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

import attrs
import numpy as np

_IMPORT = re.compile(
    rb"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., ]+))", re.M
)
_FILE_NAME = re.compile(r".{0,1000}\.\w{1,12}")
_LARGE_FILE = 1 << 20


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


@functools.lru_cache(maxsize=4096)
def source_digest(code: type | FunctionType) -> str:
    """Digest the package that defines a class or function, and all that the package imports."""
    file = getattr(sys.modules.get(code.__module__), "__file__", None)
    if file is None or "<" in code.__qualname__:  # a notebook, a lambda or a closure
        return uuid.uuid4().hex
    depth = code.__module__.count(".") + (Path(file).stem == "__init__")
    root = Path(file).parents[depth - 1] if depth else Path(file)
    return digest(code.__module__, code.__qualname__, _package_digests(root, {root}))


def _package_digests(root: Path, seen: set[Path]) -> list[Any]:
    files = root.rglob("*") if root.is_dir() else [root]
    sources = sorted(f for f in files if "__pycache__" not in f.parts and f.is_file())
    digests: list[Any] = []
    names: set[str] = set()
    for file in sources:
        content, imported = _read_source(file, _stamp(file))
        digests.append([str(file.relative_to(root)), content])
        names |= imported
    for name in sorted(names - sys.stdlib_module_names - {"__main__"}):
        origin = _origin(name)
        if origin is None:
            continue
        package = origin.parent if origin.stem == "__init__" else origin
        if package.is_dir() and {"site-packages", "dist-packages"} & set(origin.parts):
            digests.append(_stamp(origin)[:2])  # an installed library: upgrades rewrite this file
        elif package not in seen:
            seen.add(package)
            digests.append(_package_digests(package, seen))
    return digests


def _origin(name: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None


@functools.lru_cache(maxsize=1 << 14)
def _read_source(file: Path, stamp: tuple[int, int, int]) -> tuple[str, frozenset[str]]:
    """A file's digest and the top-level names that it imports."""
    if stamp[0] > _LARGE_FILE:
        return str(stamp[:2]), frozenset()
    source = file.read_bytes()
    imports = _IMPORT.findall(source) if file.suffix == ".py" else []
    names = (part.split() for found in imports for part in b"".join(found).decode().split(","))
    return _hash(source), frozenset(name[0].split(".")[0] for name in names if name)
