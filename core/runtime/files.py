"""Writing files so that a reader sees all of one or none of it, and leaving nothing behind."""

import json
import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_temporaries: set[Path] = set()
_stopping = threading.Event()


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Delete a file or a folder when the block ends, or when the process is about to."""
    if _stopping.is_set():
        raise OSError("the run is stopping")
    _temporaries.add(path)
    try:
        yield path
    except KeyboardInterrupt:  # other threads may still write there, so it stays on the list
        _delete(path)
        raise
    except BaseException:
        _forget(path)
        raise
    _forget(path)


def delete_temporaries() -> None:
    """Delete all temporary files and let no thread make another, before the process exits."""
    _stopping.set()
    for path in 2 * list(_temporaries):  # a write that had begun may have got in the way once
        _delete(path)


def _forget(path: Path) -> None:
    _delete(path)
    _temporaries.discard(path)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends without an error."""
    with temporary(path.with_name(f".{uuid.uuid4().hex}.tmp")) as new:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield new
        new.replace(path)


def write_bytes(path: Path, data: bytes) -> None:
    """Write a file atomically, making its folder if need be."""
    with atomic(path) as new:
        new.write_bytes(data)


def write_json(path: Path, value: Any) -> None:
    """Write JSON atomically. Paths and other foreign values become text."""
    write_bytes(path, json.dumps(value, indent=2, default=str).encode() + b"\n")
