"""Finding components through entry points. Listing reads metadata; only loading imports code."""

import functools
import inspect
from collections import defaultdict
from contextlib import suppress
from importlib import metadata
from operator import attrgetter
from typing import Any

import attrs

from core.components.interfaces import INTERFACES
from core.components.parameters import build, suggestion
from core.errors import ConfigError, PluginError, located

GROUPS = tuple(INTERFACES)
STAGES = GROUPS[:-1]  # the components of a model


@attrs.frozen
class Plugin:
    """One entry point."""

    group: str
    name: str
    entry_point: metadata.EntryPoint

    @property
    def package(self) -> str:
        return self.entry_point.dist.name if self.entry_point.dist else "unknown"

    @property
    def version(self) -> str:
        return self.entry_point.dist.version if self.entry_point.dist else "unknown"

    def load(self) -> Any:
        try:
            loaded = self.entry_point.load()
        except (Exception, SystemExit) as error:
            raise self._broken(located(error)) from error
        if self.group in GROUPS:
            if not (inspect.isclass(loaded) and attrs.has(loaded)):
                raise self._broken(f"{self.entry_point.value} is not an attrs class")
            if lacking := missing_methods(self.group, loaded):
                raise self._broken(f"{loaded.__name__} has no method '{lacking[0]}'")
        return loaded

    def _broken(self, cause: str) -> PluginError:
        return PluginError(f"{self.group}={self.name}, from {self.package}, cannot load: {cause}")


def missing_methods(group: str, component: Any) -> list[str]:
    methods = [name for name in vars(INTERFACES[group]) if not name.startswith("_")]
    return [name for name in methods if not callable(getattr(component, name, None))]


@functools.cache
def installed() -> dict[str, dict[str, list[Plugin]]]:
    """Every entry point, by group and name. Two packages may claim one name."""
    found: dict[str, dict[str, list[Plugin]]] = defaultdict(dict)
    entries = metadata.entry_points()
    for group in (*GROUPS, "hooks", "analysis"):
        for entry in sorted(entries.select(group=f"regionwise.{group}"), key=attrgetter("name")):
            found[group].setdefault(entry.name, []).append(Plugin(group, entry.name, entry))
    return found


def names(group: str) -> list[str]:
    """Return the names installed in a group. Raises `ConfigError` for an unknown group."""
    if group not in GROUPS:
        raise ConfigError(f"There is no group '{group}'. {suggestion(group, GROUPS)}")
    return list(installed()[group])


def find(group: str, name: str) -> Plugin:
    if name not in names(group):
        raise ConfigError(f"There is no {group} '{name}'. {suggestion(name, names(group))}")
    plugin, *rivals = installed()[group][name]
    if rivals:
        packages = " and ".join(rival.package for rival in (plugin, *rivals))
        raise PluginError(f"{group}={name} is offered by both {packages}. Uninstall one of them.")
    return plugin


def loadable(group: str) -> dict[str, Any]:
    """A group's classes by name, without those of broken plugins."""
    classes = {}
    for name in names(group):
        with suppress(PluginError):
            classes[name] = find(group, name).load()
    return classes


def plugin_of(group: str, component: Any) -> Plugin | None:
    """The entry point through which a component's class is installed."""
    cls = type(component)
    for plugins in installed()[group].values():
        for plugin in plugins:
            if plugin.entry_point.module.split(".")[0] == cls.__module__.split(".")[0]:
                with suppress(PluginError):
                    if plugin.load() is cls:
                        return plugin
    return None


def create(group: str, name: str, /, **parameters: Any) -> Any:
    """Build a component by its group and name, such as `create("refiner", "bip", nodes=500)`.

    Raises `ConfigError` for an unknown name or a bad parameter, and `PluginError` if it is broken.
    """
    return build(find(group, name).load(), parameters, f"{group}={name}", f"{group}.")
