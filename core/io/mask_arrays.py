"""Finding the mask in a NumPy or MATLAB file."""

import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from core.errors import DataError
from core.io.text import reading
from core.limits import MAX_PIXELS, too_large

ARRAY_SUFFIXES = frozenset({".mat", ".npy", ".npz"})
_USUAL_NAMES = re.compile(
    r"masks?|labels?|seg(mentation)?|gt|ground_?truth|(label|type|class)_?map", re.I
)
_MOST_BYTES = 8 * MAX_PIXELS


def read_array(path: Path, variable: str | None) -> np.ndarray:
    """Return the file's only map, or else the one called `variable` or by a mask's usual name."""
    suffix = path.suffix.lower()
    with reading(path, f"as a {suffix} file of numbers"):
        if suffix == ".npy":
            return np.lib.format.open_memmap(path, "r").view(np.ndarray)
        arrays = dict(_matlab_arrays(path) if suffix == ".mat" else _zipped_arrays(path))
    maps = {name: array for name, array in arrays.items() if np.squeeze(array).ndim >= 2}
    if variable:
        chosen = [name for name in maps if f".{name}".endswith(f".{variable}")]
    else:
        chosen = [name for name in maps if _USUAL_NAMES.fullmatch(name.rpartition(".")[2])]
        chosen = chosen or list(maps)
    if not maps:
        raise DataError(f"{path}: it holds no 2-D array.")
    if len(chosen) != 1:
        raise DataError(
            f"{path}: it holds the arrays {', '.join(maps)}. "
            "Choose the mask with dataset.variable=NAME."
        )
    return maps[chosen[0]]


def _zipped_arrays(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
            raise too_large(path)
    with np.load(path) as arrays:
        yield from arrays.items()


def _matlab_arrays(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    from scipy.io import matlab

    if matlab.matfile_version(path)[0] == 2:
        raise DataError(
            f"{path}: MATLAB's v7.3 format is not read. Save it with save(..., '-v7'), or as PNG."
        )
    if any(math.prod(shape) > 4 * MAX_PIXELS for _, shape, _ in matlab.whosmat(path)):
        raise too_large(path)
    for name, value in matlab.loadmat(path, simplify_cells=True).items():
        yield from _nested(name, value)


def _nested(name: str, value: object) -> Iterator[tuple[str, np.ndarray]]:
    """The numeric arrays in structs and cells, with names such as `GTcls.Segmentation`."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        yield name, value
    elif isinstance(value, dict):
        for field, item in value.items():
            yield from _nested(f"{name}.{field}", item)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, item in enumerate(value, 1):
            yield from _nested(f"{name}.{number}", item)
