"""Digests of code: of the package that defines something, and of all that the package imports."""

import functools
import hashlib
import importlib.util
import re
import sys
import time
import uuid
from pathlib import Path
from types import FunctionType
from typing import Any

import core

_IMPORT = re.compile(
    rb"^[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., ]+))", re.M
)
_LARGE_FILE = 1 << 20
_THIS_PROCESS = uuid.uuid4().hex


@functools.lru_cache(maxsize=4096)
def source_digest(code: type | FunctionType) -> str:
    file = getattr(sys.modules.get(code.__module__), "__file__", None)
    if file is None or "<" in code.__qualname__:  # a notebook, a lambda or a closure
        return uuid.uuid4().hex
    depth = code.__module__.count(".") + (Path(file).stem == "__init__")
    root = Path(file).parents[depth - 1] if depth else Path(file)
    described = [code.__module__, code.__qualname__, _package(root, "*", {root})]
    return hashlib.sha256(ascii(described).encode()).hexdigest()


def _package(root: Path, pattern: str, seen: set[Path]) -> list[Any]:
    files = root.rglob(pattern) if root.is_dir() else [root]
    described: list[Any] = []
    names: set[str] = set()
    for file in sorted(it for it in files if "__pycache__" not in it.parts and it.is_file()):
        status = file.stat()
        content, imported = _read(file, status.st_size, status.st_mtime_ns)
        # Code that was edited since the start may not be the code that is running.
        edited = file.suffix == ".py" and core._STARTED < status.st_mtime <= time.time()
        described.append([file.relative_to(root).as_posix(), content, edited and _THIS_PROCESS])
        names |= imported
    for name in sorted(names - sys.stdlib_module_names - {"__main__"}):
        for place in sorted(set(_places(name)) - seen):
            seen.add(place)
            installed = place.is_dir() and place.parent.name in ("site-packages", "dist-packages")
            described.append(_installed(place) if installed else _package(place, "*.py", seen))
    return described


def _places(name: str) -> list[Path]:
    """The folders of a top-level package, or the file of a module."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec and spec.submodule_search_locations:
        return [Path(it) for it in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec and spec.origin and spec.has_location else []


@functools.lru_cache(maxsize=1 << 14)
def _read(file: Path, size: int, modified: int) -> tuple[str, frozenset[str]]:
    """A file's digest and the top-level names that it imports."""
    if size > _LARGE_FILE:
        return f"{size} {modified}", frozenset()
    source = file.read_bytes()
    imports = _IMPORT.findall(source) if file.suffix == ".py" else []
    names = (part.split() for found in imports for part in b"".join(found).decode().split(","))
    return hashlib.sha256(source).hexdigest(), frozenset(it[0].split(".")[0] for it in names if it)


@functools.cache
def _installed(package: Path) -> str:
    """A library, by the hashes that its installer recorded. They are alike on every machine."""
    prefix = f"{package.name}/".encode()
    owners = [it for it in _records(package.parent) if b"\n" + prefix in it]
    lines = sorted(
        it
        for owner in owners
        for it in owner.splitlines()
        if it.startswith(prefix) and b",sha" in it
    )
    return hashlib.sha256(b"".join(lines)).hexdigest() if lines else str(package.stat().st_mtime_ns)


@functools.cache
def _records(site: Path) -> list[bytes]:
    return [b"\n" + it.read_bytes() for it in site.glob("*.dist-info/RECORD")]
