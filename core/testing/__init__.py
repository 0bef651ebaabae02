"""The promises of each interface, as tests. In a test file, one line is enough:

test_mine = core.testing.conformance("refiner", "mine", alpha=0.3)
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from core.components.guarded import Guarded
from core.components.registry import create
from core.errors import RegionwiseError
from core.testing.checks import CHECKS
from core.testing.fixtures import scenes

__all__ = ["CHECKS", "conformance", "run_check", "scenes"]


def conformance(group: str, component: Any, /, **parameters: Any) -> Callable[[str], None]:
    """Return a pytest function with a case for each check. `component` is a name or a class."""
    import pytest

    @pytest.mark.parametrize("check", list(CHECKS))
    def test(check: str) -> None:
        run_check(check, group, component, **parameters)

    return test


def run_check(check: str, group: str, component: Any, /, **parameters: Any) -> None:
    """Raise an AssertionError if the component breaks the promise that `check` names."""

    def make() -> Guarded:
        build = partial(create, group, component) if isinstance(component, str) else component
        return Guarded.of(group, build(**parameters))

    try:
        CHECKS[check](make)
    except RegionwiseError as error:
        raise AssertionError(f"{check}: {error}") from error
