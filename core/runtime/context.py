"""The resources of the current run: its store, its cores and its cluster."""

import functools
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import attrs
import platformdirs

from core.errors import ConfigError, missing_extra
from core.runtime.digests import digest
from core.runtime.files import temporary
from core.runtime.store import Store

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_CACHE = "default"
DEFAULT_CACHE_GB = 20.0


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@attrs.frozen
class Runtime:
    store: Store = attrs.field(factory=lambda: Store(None, memory=256 * 1024**2))
    jobs: int = attrs.field(factory=all_cores)
    client: Any = None  # of a Dask cluster
    progress: bool = False
    in_worker: bool = False
    on_stage: Callable[[str, float], None] | None = None
    seconds: dict[str, float] = attrs.field(factory=dict)


_OUTSIDE = Runtime()
_current: ContextVar[Runtime] = ContextVar("runtime", default=_OUTSIDE)


def current() -> Runtime:
    return _current.get()


def available_cores() -> int:
    """Return how many threads the caller may use: 1 inside a parallel stage, otherwise `jobs`."""
    return current().jobs


@contextmanager
def using(state: Runtime) -> Iterator[Runtime]:
    token = _current.set(state)
    try:
        yield state
    finally:
        _current.reset(token)


@contextmanager
def session(
    *,
    jobs: int | None = None,
    cache: str | Path | None = DEFAULT_CACHE,
    cache_gb: float = DEFAULT_CACHE_GB,
    cluster: str | None = None,
    progress: bool = False,
    on_stage: Callable[[str, float], None] | None = None,
) -> Iterator[Runtime]:
    """Run the block with these cores, this cache folder and, if given, this Dask scheduler.

    With `cache=None`, results go to a temporary folder that is deleted afterwards. Raises
    `ConfigError` if the folder cannot be made or the scheduler does not answer.
    """
    if jobs is not None and jobs < 1 and jobs != -1:
        raise ConfigError(f"jobs must be at least 1, or null for all cores (got {jobs}).")
    if cache == DEFAULT_CACHE:
        cache = os.environ.get("REGIONWISE_CACHE") or platformdirs.user_cache_path("regionwise")
    with ExitStack() as stack:
        if not cache:
            cache = stack.enter_context(temporary(Path(tempfile.mkdtemp("-regionwise"))))
        store = Store.create(Path(cache).expanduser().absolute(), cache_gb * 1024**3)
        client = stack.enter_context(_connect(cluster)) if cluster else None
        cores = jobs if jobs and jobs > 0 else all_cores()
        runtime = Runtime(store, cores, client, progress, on_stage=on_stage)
        yield stack.enter_context(using(runtime))
        store.trim()


def in_session(**resources: Any) -> AbstractContextManager[Any]:
    """A new session with these resources, unless the caller is inside one."""
    return nullcontext() if current() is not _OUTSIDE else session(**resources)


def streaming(jobs: int | None = None) -> AbstractContextManager[Runtime]:
    """Run a block whose photos are each read once, so that nothing is stored on disk."""
    cores = jobs if jobs and jobs > 0 and current() is _OUTSIDE else current().jobs
    return using(attrs.evolve(current(), store=_OUTSIDE.store, jobs=cores))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("cluster=", "dask") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
        client.wait_for_workers(1, timeout=60)
    except (OSError, ValueError) as error:
        message = f"No Dask scheduler with a worker answers at {address}: {error}"
        raise ConfigError(message) from error
    return client


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Time a stage of the run, and announce it when it ends."""
    runtime = current()
    start = time.perf_counter()
    yield
    seconds = time.perf_counter() - start
    runtime.seconds[name] = runtime.seconds.get(name, 0) + seconds
    if runtime.on_stage:
        runtime.on_stage(name, seconds)


def cached(function: Callable[P, T]) -> Callable[P, T]:
    """Keep a function's results, keyed by its package's source and its arguments' content.

    A `Path` argument counts by its file's bytes. Callers share a result, and must not change it.
    """
    return _memoised(function, on_disk=True)


def remembered(function: Callable[P, T]) -> Callable[P, T]:
    """Like `cached`, but only in memory: for results as quick to compute as to read."""
    return _memoised(function, on_disk=False)


def _memoised(function: Callable[P, T], on_disk: bool) -> Callable[P, T]:
    @functools.wraps(function)
    def memoised(*args: P.args, **kwargs: P.kwargs) -> T:
        key = digest(function, args, kwargs or None)
        return current().store.get(key, lambda: function(*args, **kwargs), on_disk)

    return memoised
