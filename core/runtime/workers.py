"""Mapping a function over items, on this machine's cores or on a Dask cluster.

Local workers are threads: the heavy work is in compiled code that releases the GIL, and threads
start at once, share the store's memory and cannot outlive the run.
"""

import functools
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from core.runtime.context import Runtime, current, using
from core.runtime.store import MEMORY_BYTES, Store

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 4  # results a worker may finish before the consumer takes them
_LARGEST_CHUNK = 16
# After CBC has run, Ctrl-C ends only a wait that has a timeout. Windows takes up to 49 days.
_LONGEST_WAIT = 4_000_000  # seconds


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, using this machine's cores. A `label` shows progress.

    Inside another parallel map it runs serially, so cores are never oversubscribed.
    """
    runtime = current()
    if runtime.in_worker:
        return map(function, items)
    return _with_bar(_on_threads(function, items, runtime), len(items), label)


def distributed_map(
    function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
) -> Iterator[Result]:
    """Like `parallel_map`, but on the run's cluster if it has one. Everything must pickle."""
    runtime = current()
    if runtime.client is None:
        return parallel_map(function, items, label)
    return _with_bar(_on_cluster(function, items, runtime), len(items), label)


def progress(items: Sequence[Item], label: str) -> Iterator[Item]:
    """Iterate, with a progress bar if the run shows any."""
    return _with_bar(iter(items), len(items), label)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Hold BLAS and OpenMP to one thread, so results do not depend on the number of cores."""
    with _thread_pools(len(sys.modules)).limit(limits=1):
        yield


@functools.lru_cache(maxsize=1)
def _thread_pools(module_count: int) -> ThreadpoolController:
    """Finding the libraries is slow, so it is repeated only after an import."""
    return ThreadpoolController()


def _with_bar(results: Iterator[Result], total: int, label: str | None) -> Iterator[Result]:
    if label is None or not current().progress:
        return results
    # A log file gets a line now and then; a terminal gets a moving bar.
    interval = 0.1 if sys.stderr.isatty() else 10
    return iter(tqdm(results, label, total, leave=False, delay=0.3, mininterval=interval))


def _in_order(submit: Callable[[Any], Any], items: Iterable[Any], window: int) -> Iterator[Any]:
    pending: deque[Any] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= window:
            yield pending.popleft().result(_LONGEST_WAIT)
    while pending:
        yield pending.popleft().result(_LONGEST_WAIT)


def _on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], runtime: Runtime
) -> Iterator[Result]:
    # Even one job runs off the main thread, which stays free to answer Ctrl-C.
    jobs = runtime.jobs if len(items) == 1 else 1
    inner = Runtime(runtime.store, jobs, in_worker=len(items) > 1)

    def run(item: Item) -> Result:
        with using(inner):
            return function(item)

    pool = ThreadPoolExecutor(runtime.jobs, "regionwise")
    try:
        with one_thread_each():
            yield from _in_order(lambda item: pool.submit(run, item), items, _AHEAD * runtime.jobs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _on_cluster(
    function: Callable[[Item], Result], items: Sequence[Item], runtime: Runtime
) -> Iterator[Result]:
    client, store = runtime.client, runtime.store
    slots = max(1, sum(client.nthreads().values()))
    size = max(1, min(_LARGEST_CHUNK, len(items) // (_AHEAD * slots)))

    def submit(start: int) -> Any:
        # One opaque callable: Dask would search lists for tasks, and scattered data dies with
        # its worker.
        chunk = list(items[start : start + size])
        task = functools.partial(_run_chunk, function, chunk, store.folder, store.limit)
        return client.submit(task, pure=False)

    for results in _in_order(submit, range(0, len(items), size), _AHEAD * slots):
        yield from results


def _run_chunk(function: Any, items: list[Any], folder: Path | None, limit: float) -> list[Any]:
    with using(Runtime(_worker_store(folder, limit), jobs=1, in_worker=True)), one_thread_each():
        return [function(item) for item in items]


@functools.lru_cache(maxsize=1)
def _worker_store(folder: Path | None, limit: float) -> Store:
    return Store(folder, limit, MEMORY_BYTES // 2)
