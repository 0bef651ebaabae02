"""`--help`, which imports no plugin, and `plugins`, which tries them all."""

import inspect
from pathlib import Path
from typing import Any

import attrs

from core.components import registry
from core.components.parameters import parameters
from core.errors import PluginError


def usage() -> str:
    lines = [f"  {group + ':':<12}{', '.join(registry.names(group))}" for group in registry.GROUPS]
    return Path(__file__).with_name("usage.txt").read_text().format(components="\n".join(lines))


def plugins() -> str:
    lines = []
    for group in registry.installed():
        lines.append(f"{group}:")
        for name, rivals in registry.installed()[group].items():
            for plugin in rivals:
                lines.append(f"  {name}  ({plugin.package} {plugin.version})")
                lines += [f"      {line}" for line in _details(plugin)]
    return "\n".join(lines)


def _details(plugin: registry.Plugin) -> list[str]:
    try:
        is_component = plugin.group in registry.GROUPS  # which may have a rival of the same name
        loaded = (registry.find(plugin.group, plugin.name) if is_component else plugin).load()
        if plugin.group == "hooks":
            from core.components import hookspec

            hookspec.register(hookspec.new_manager(), loaded, plugin.name)
    except Exception as error:
        return [f"BROKEN: {error if isinstance(error, PluginError) else repr(error)}"]
    summary = (inspect.getdoc(loaded) or "").split("\n\n")[0].replace("\n", " ")
    fields = parameters(loaded) if inspect.isclass(loaded) and attrs.has(loaded) else {}
    listed = "  ".join(f"{name}={_default(field.default)}" for name, field in fields.items())
    return [line for line in (summary, listed) if line]


def _default(value: Any) -> str:
    if hasattr(value, "factory"):
        value = "..." if value.takes_self else value.factory()
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_default, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return "(required)" if value is attrs.NOTHING else str(value)
