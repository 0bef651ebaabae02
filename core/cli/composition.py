"""From the words of a command to a task, through Hydra.

Each entry point is a Hydra option that holds only its name, so composing imports no plugin. The
parameters pass through to `core.create`, which knows their names and types.
"""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import attrs
import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from core.cli.overrides import override, quoted, task_keys
from core.cli.tasks import choose_task
from core.cli.tasks.task import Task
from core.components import registry
from core.components.parameters import build, parameters
from core.errors import ConfigError
from core.pipeline.recipe import CONF, NAME


@attrs.frozen
class Command:
    task: str
    overrides: list[str]
    multirun: bool
    show: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message}. See regionwise --help.")


def parse(arguments: list[str]) -> Command:
    parser = _Parser(add_help=False)
    parser.add_argument("words", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir", type=Path)
    options = parser.parse_intermixed_args(arguments)
    defaults = {f"{group}=null" for group in registry.GROUPS}
    words = [word for word in options.words if word not in defaults]
    task = words.pop(0) if words and not re.search("[=~]", words[0]) else "evaluate"
    overrides = [override(word, task, options.multirun) for word in words]
    preset = choose_task(task, keys := task_keys(overrides)).usual_preset
    if preset and "preset" not in keys:
        overrides.insert(0, f"preset={preset}")
    if folder := options.config_dir:
        if not folder.is_dir():
            raise ConfigError(f"--config-dir: {folder} is not a folder.")
        overrides.append(f"hydra.searchpath=[{quoted(f'file://{folder.absolute()}')}]")
    return Command(task, overrides, options.multirun, bool(options.cfg))


@contextmanager
def hydra_app() -> Iterator[Any]:
    """Hydra over conf/ and the entry points, with its errors turned into ours."""
    for group in registry.GROUPS:
        for name in registry.names(group):
            ConfigStore.instance().store(name, {NAME: name}, group=group, provider="regionwise")
    try:
        with hydra.initialize_config_dir(str(CONF), "regionwise", version_base="1.3"):
            yield GlobalHydra.instance().hydra
    except OverrideParseException as error:
        raise ConfigError(f"Cannot read '{error.override}'. Put its value in quotes.") from error
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        message = str(error).split("\nConfig search path:")[0].strip()
        raise ConfigError(f"{message} {error.__cause__ or ''}".strip()) from error


def compose(command: Command) -> Task:
    with hydra_app() as app:
        return to_task(command.task, app.compose_config("config", command.overrides, RunMode.RUN))


def values_of(config: DictConfig) -> dict[str, Any]:
    keys = [str(key) for key in config if key != "hydra"]
    values: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, keys), resolve=True)
    return {key: value for key, value in values.items() if value is not None or key == "cache"}


def to_task(name: str, config: DictConfig) -> Task:
    values = values_of(config)  # always with a preset and a data set, from config.yaml
    form = choose_task(name, [key for key in values if key not in ("preset", "dataset")])
    return build(form, {key: values[key] for key in values if key in parameters(form)}, name)
