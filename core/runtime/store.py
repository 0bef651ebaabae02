"""Results by key: recent ones in memory, and all of them on disk up to a size limit.

Each entry is a file of its own, since clusters share the folder over network file systems, on
which a database's locks are unsafe.
"""

import json
import os
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs
import cachetools
import numpy as np
import safetensors.numpy

from core.errors import ConfigError, ModelError
from core.runtime.files import atomic
from core.runtime.state import Arrays, flatten, rebuild

MEMORY_BYTES = 768 * 1024**2
_SUBFOLDER = "regionwise-entries"  # the only place where the store deletes anything
_LEDGER_STEP = 64 * 1024**2


class Store:
    """An entry that is absent, damaged or cannot be written is simply computed again."""

    def __init__(self, folder: Path | None, limit: float = 0, memory: int = MEMORY_BYTES) -> None:
        self.folder = folder
        self.limit = limit
        self._written = 0  # bytes that the ledger does not have yet
        # With a condition, threads that ask for the same key wait for one computation.
        self.get = cachetools.cached(
            cachetools.LRUCache(memory, getsizeof=_footprint),
            key=lambda key, *_: key,
            condition=threading.Condition(),
        )(self._read_or_compute)

    @classmethod
    def create(cls, folder: Path, limit: float) -> "Store":
        try:
            (folder / _SUBFOLDER).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(
                f"Cannot use {folder} as the cache: {error.strerror}. Set cache=DIR or cache=null."
            ) from error
        return cls(folder, limit)

    def trim(self) -> None:
        """Past the limit, delete the entries that were used longest ago.

        Runs append what they wrote to a ledger, so the folder is listed only when it may be full.
        """
        if self.folder is None:
            return
        written, self._written = self._written, 0
        ledger = self.folder / _SUBFOLDER / "ledger"
        with suppress(OSError), ledger.open("a+", errors="replace") as file:
            file.write(f"{written}\n" if written else "")
            file.seek(0)
            lines = file.read().split()
            if not all(map(str.isdecimal, lines)) or sum(map(float, lines)) >= self.limit:
                file.truncate(0)
                file.write(f"{_evict(ledger.parent, 0.8 * self.limit)}\n")

    def _read_or_compute(self, key: str, compute: Callable[[], Any], on_disk: bool) -> Any:
        if self.folder is None or not on_disk:
            return compute()
        path = self.folder / _SUBFOLDER / key[:2] / key
        with suppress(OSError, ModelError):
            value = _decode(path.read_bytes(), key)
            with suppress(OSError):
                os.utime(path)
            return value
        value = compute()
        with suppress(OSError, ModelError):  # a full disk, or state that is not plain data
            data = _encode(value, key)
            with atomic(path) as new:
                self._written += new.write_bytes(data)
        if self._written > _LEDGER_STEP:
            self.trim()
        return value


def _evict(folder: Path, target: float) -> int:
    """Delete the oldest entries until at most `target` bytes are left, and return how many."""
    entries = []
    for path in folder.glob("*/*"):
        with suppress(OSError):  # another run deleted it first
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries):
        if total <= target:
            break
        path.unlink(missing_ok=True)
        total -= size
    return total


def _footprint(value: Any) -> int:
    """Roughly how many bytes a value keeps alive."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes) + 200
    if isinstance(value, dict):
        value = list(value.values())
    elif attrs.has(type(value)):
        value = [getattr(value, field.name, None) for field in attrs.fields(type(value))]
    return 100 + (sum(map(_footprint, value)) if isinstance(value, list | tuple) else 0)


def _encode(value: Any, key: str) -> bytes:
    arrays: Arrays = {}
    tree = json.dumps(flatten(value, arrays)).encode()
    body = safetensors.numpy.save(arrays | {"tree": np.frombuffer(tree, np.uint8)})
    return body + _checksum(body, key)


def _decode(data: bytes, key: str) -> Any:
    body = data[:-4]
    if data[-4:] != _checksum(body, key):
        raise ModelError("damaged cache entry")
    arrays = safetensors.numpy.load(body)
    return rebuild(json.loads(arrays["tree"].tobytes()), arrays, packages=None)


def _checksum(body: bytes, key: str) -> bytes:
    return zlib.crc32(body, zlib.crc32(key.encode())).to_bytes(4)
