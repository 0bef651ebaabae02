"""Decorators that compile loops with numba, with the same options everywhere."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Floats = NDArray[np.floating]
Ints = NDArray[np.integer]


def kernel(function: Function) -> Function:
    """Compile a function with numba. It releases the GIL and is cached on disk between runs.

    Indices are not checked. With `NUMBA_DISABLE_JIT=1` it runs as plain Python, for debugging.
    """
    return _compiled(function, fastmath=False)


def fast_kernel(function: Function) -> Function:
    """Like `kernel`, but may reorder float arithmetic to use SIMD. Floats must be finite."""
    return _compiled(function, fastmath=True)


def _compiled(function: Function, fastmath: bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    if is_jitted(compiled):  # false with NUMBA_DISABLE_JIT=1
        with suppress(RuntimeError):  # no writable cache folder, so compile on each run
            compiled.enable_caching()
    return cast(Function, compiled)
