"""What the benchmarks share."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import core


def dataset(data: Path, name: str) -> core.Checked:
    return core.check(core.create("dataset", name, root=data / name))


def timed(function: Callable[[Any], Any], items: Sequence[Any]) -> tuple[float, list[Any]]:
    """Mean seconds an item, after one call to warm up, and the results."""
    function(items[0])
    start = time.perf_counter()
    results = [function(item) for item in items]
    return (time.perf_counter() - start) / len(items), results


def show(title: str, header: list[str], rows: list[list[Any]], decimals: int = 2) -> None:
    print(core.Table("", title, header, rows, decimals=decimals).markdown(), flush=True)
