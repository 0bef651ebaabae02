"""`--help`, which imports no plugin, and `plugins`, which tries them all."""

import inspect
from typing import Any

import attrs

from core.components import registry
from core.components.parameters import parameters
from core.errors import PluginError

_USAGE = """\
Label the regions of an image, then correct the labels with spatial context.

usage: regionwise [TASK] [-m] [KEY=VALUE ...]

Tasks
  evaluate   fit on a split and score the test images (the default); -m sweeps: refiner=ga,bip
  study      the paper's whole study: repeats=3 features=[mpeg7] classifiers=[svm] refiners=[ga]
  check      list everything that is wrong with a data set
  train      fit on your photos and write model.regionwise
  predict    label photos: model=FILE input=DIR_OR_IMAGE [table=true] [coco=true]
  plugins    list every component with its package and parameters

Components (GROUP=NAME, and GROUP.PARAMETER=VALUE)
{components}

Keys
  preset=paper|fast|accurate|given   split=paper|official   seed=0   train_images=N
  out=DIR   jobs=N   cache=DIR|null   cache_gb=20   cluster=tcp://HOST:PORT
  attachments.scores=DIR   attachments.regions=DIR   (another model's output)

Options
  --cfg job          print the settings in force, and run nothing
  --config-dir DIR   also take presets and experiments from DIR
  --version

Examples
  regionwise refiner=bip features=mpeg7
  regionwise train dataset=folder dataset.root=DIR"""


def usage() -> str:
    lines = [f"  {group + ':':<12}{', '.join(registry.names(group))}" for group in registry.GROUPS]
    return _USAGE.format(components="\n".join(lines))


def plugins() -> str:
    lines = []
    for group in (*registry.GROUPS, "hooks"):
        lines.append(f"{group}:")
        for name, rivals in registry.installed()[group].items():
            for plugin in rivals:
                lines.append(f"  {name}  ({plugin.package} {plugin.version})")
                lines += [f"      {line}" for line in _details(plugin)]
    return "\n".join(lines)


def _details(plugin: registry.Plugin) -> list[str]:
    try:
        if plugin.group == "hooks":
            from core.components.hookspec import register

            register(loaded := plugin.load())
        else:
            loaded = registry.find(plugin.group, plugin.name).load()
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
