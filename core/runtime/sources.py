"""Digests of code: the package that defines something, and everything that the package imports."""

import ast
import functools
import hashlib
import importlib.util
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import cachetools

import core

_LARGE_FILE = 1 << 20  # bytes; a larger one counts by its size and date
_THIS_PROCESS = uuid.uuid4().hex


@cachetools.cached(cachetools.LRUCache(4096), condition=threading.Condition())
def source_digest(code: type | FunctionType) -> str:
    """Threads that ask together wait for one of them to read the files."""
    file = getattr(sys.modules.get(code.__module__), "__file__", None)
    if file is None or "<" in code.__qualname__:  # a notebook, a lambda or a closure
        return uuid.uuid4().hex
    depth = code.__module__.count(".") + (Path(file).stem == "__init__")
    root = Path(file).parents[depth - 1] if depth else Path(file)
    described = [code.__module__, code.__qualname__, _package(root, "*", {root})]
    return hashlib.sha256(ascii(described).encode()).hexdigest()


def _package(root: Path, pattern: str, seen: set[Path]) -> list[Any]:
    """The digests of the files under `root`, and of every package that they import."""
    files = root.rglob(pattern) if root.is_dir() else [root]
    described: list[Any] = []
    names: set[str] = set()
    for file in sorted(files):
        if "__pycache__" in file.parts or not file.is_file():
            continue
        status = file.stat()
        content, imported = _read(file, status.st_size, status.st_mtime_ns)
        # Code that was edited since the start may not be the code that is running.
        edited = file.suffix == ".py" and core._STARTED < status.st_mtime <= time.time()
        described.append([file.relative_to(root).as_posix(), content, edited and _THIS_PROCESS])
        names |= imported
    for name in sorted(names - sys.stdlib_module_names - {"__main__"}):
        for place in sorted(set(_places(name)) - seen):
            seen.add(place)
            described.append(_installed(place) or _package(place, "*.py", seen))
    return described


def _places(name: str) -> list[Path]:
    """The folders of a top-level package, or the file of a module."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec and spec.submodule_search_locations:
        return [Path(folder) for folder in spec.submodule_search_locations]
    return [Path(spec.origin)] if spec and spec.origin and spec.has_location else []


@functools.lru_cache(maxsize=1 << 14)
def _read(file: Path, size: int, modified: int) -> tuple[str, set[str]]:
    """A file's digest, and the top-level names that it imports."""
    if size > _LARGE_FILE and file.suffix != ".py":
        return f"{size} {modified}", set()
    source = file.read_bytes()
    content = hashlib.sha256(source).hexdigest()
    # Most files have all their imports at the top, and parsing only that is much quicker.
    top = source[: source.find(b"\n", source.rfind(b"import")) + 1 or None]
    for text in (top, source) if file.suffix == ".py" else ():
        with suppress(SyntaxError, ValueError):
            return content, {name.partition(".")[0] for name in _imports(ast.parse(text))}
    return content, set()


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield node.module
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _imports(child)


@functools.cache
def _installed(package: Path) -> str | None:
    """A library's digest, from the hashes that its installer recorded. None if there are none."""
    prefix = f"{package.name}/".encode()
    owners = [record for record in _records(package.parent) if b"\n" + prefix in record]
    lines = b"".join(owners).splitlines()
    hashed = sorted(line for line in lines if line.startswith(prefix) and b",sha" in line)
    return hashlib.sha256(b"".join(hashed)).hexdigest() if hashed else None


@functools.cache
def _records(site: Path) -> list[bytes]:
    return [b"\n" + record.read_bytes() for record in site.glob("*.dist-info/RECORD")]
