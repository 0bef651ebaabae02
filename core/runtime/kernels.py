"""The one way that loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with numba. The result releases the GIL and is kept between runs."""
    return _compiled(function, fastmath=False)


def fast_kernel(function: Function) -> Function:
    """Like `kernel`, but floats must be finite and may be reordered, so sums use SIMD."""
    return _compiled(function, fastmath=True)


def _compiled(function: Function, fastmath: bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # nowhere to write: compile on each run
        compiled.enable_caching()
    return cast(Function, compiled)
