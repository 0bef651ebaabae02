"""The hooks of a run. Offer a module, class or object under the entry point `regionwise.hooks`.

Mark each implementation with `@core.hookimpl`; it may leave out arguments that it does not need.
Files that it writes under `run.out` are published with the run's own. An exception in a hook is
reported and stops nothing.
"""

import inspect
import sys
from pathlib import Path
from typing import Any

import attrs
import pluggy

from core.components.registry import installed

hookspec = pluggy.HookspecMarker("regionwise")
hookimpl = pluggy.HookimplMarker("regionwise")


@attrs.frozen
class Run:
    task: str
    config: dict[str, Any]
    out: Path  # where to write now; its files move to the user's folder when the run succeeds


@hookspec
def run_started(run: Run) -> None:
    """A task, or one job of a sweep, begins."""


@hookspec
def stage_finished(run: Run, stage: str, seconds: float) -> None:
    """A stage is done for all images."""


@hookspec
def run_finished(run: Run, result: Any) -> None:
    """A task succeeded. `result` is an `Evaluation` (evaluate, train), a `Comparison` (study),
    a `Checked` (check, even with errors) or None (predict)."""


@hookspec
def sweep_finished(run: Run, comparison: Any) -> None:
    """Every job of a sweep has ended, and `comparison` holds their results and failures."""


class Hooks:
    """Calls each installed hook plugin apart, so that one cannot silence another."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._managers = {}
        for plugins in installed()["hooks"].values():
            for plugin in plugins:
                try:
                    self._managers[f"'{plugin.name}' of {plugin.package}"] = register(plugin.load())
                except (Exception, SystemExit) as error:
                    _report(f"'{plugin.name}' of {plugin.package}", error)

    def call(self, hook: str, **arguments: Any) -> None:
        for name, manager in self._managers.items():
            try:
                getattr(manager.hook, hook)(run=self.run, **arguments)
            except (Exception, SystemExit) as error:
                _report(name, error)


def register(plugin: Any) -> pluggy.PluginManager:
    """Raises if the plugin implements an unknown hook or asks for an unknown argument."""
    manager = pluggy.PluginManager("regionwise")
    manager.add_hookspecs(sys.modules[__name__])
    manager.register(plugin() if inspect.isclass(plugin) else plugin)
    manager.check_pending()
    return manager


def _report(name: str, error: BaseException) -> None:
    print(
        f"warning: the hook plugin {name} failed: {type(error).__name__}: {error}", file=sys.stderr
    )
