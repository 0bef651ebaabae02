"""The hooks of a run. Offer a module, class or object under the entry point `regionwise.hooks`.

Mark each implementation with `@core.hookimpl`; it may leave out arguments that it does not need.
Files that it writes under `run.out` are published with the run's own. An exception in a hook is
reported and stops nothing.
"""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import pluggy

from core.components.registry import installed
from core.errors import located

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
    """A task succeeded. CONTRIBUTING.md lists the type of each task's `result`."""


@hookspec
def sweep_finished(run: Run, comparison: Any) -> None:
    """Every job of a sweep has ended, and `comparison` holds their results and failures."""


class Hooks:
    """Calls the installed hook plugins one by one, so that a failing one silences no other."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._manager = new_manager()
        for rivals in installed()["hooks"].values():
            for plugin in rivals:
                with _reported(name := f"'{plugin.name}' of {plugin.package}"):
                    register(self._manager, plugin.load(), name)

    def call(self, hook: str, **arguments: Any) -> None:
        for name, plugin in self._manager.list_name_plugin():
            others = self._manager.get_plugins() - {plugin}
            with _reported(name):
                self._manager.subset_hook_caller(hook, others)(run=self.run, **arguments)


def new_manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("regionwise")
    manager.add_hookspecs(sys.modules[__name__])
    return manager


def register(manager: pluggy.PluginManager, plugin: Any, name: str) -> None:
    """Raises if the plugin implements an unknown hook or asks for an unknown argument."""
    try:
        manager.register(plugin() if inspect.isclass(plugin) else plugin, name)
        manager.check_pending()
    except pluggy.PluginValidationError:
        manager.unregister(name=name)
        raise


@contextmanager
def _reported(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        print(f"warning: the hook plugin {name} failed: {located(error)}", file=sys.stderr)
