"""From the words of a command to a config, through Hydra.

Each entry point is a Hydra option that holds only its name, so composing imports no plugin. The
parameters pass through to `core.create`, which knows their names and types, inside the one job
that they concern.
"""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import attrs
import yaml
from hydra import version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from core.cli.overrides import override
from core.cli.settings import Settings
from core.components import registry
from core.errors import ConfigError
from core.pipeline.recipe import CONF, NAME, Recipe


@attrs.frozen
class Command:
    task: str
    overrides: list[str]
    multirun: bool
    show: bool
    config_dir: Path | None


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
    words = list(options.words)
    task = words.pop(0) if words and not re.search("[=~]", words[0]) else "evaluate"
    if options.config_dir and not options.config_dir.is_dir():
        raise ConfigError(f"--config-dir: {options.config_dir} is not a folder.")
    if task == "train" and not any(word.startswith("preset=") for word in words):
        words.insert(0, "preset=accurate")
    words = [it for it in words if it not in [f"{group}=null" for group in registry.GROUPS]]
    overrides = [override(word, task, options.multirun) for word in words]
    return Command(task, overrides, options.multirun, bool(options.cfg), options.config_dir)


@contextmanager
def hydra_app(command: Command) -> Iterator[Hydra]:
    """Hydra over conf/ and the entry points, with its errors turned into ours."""
    version.setbase("1.3")
    for group in registry.GROUPS:
        for name in registry.names(group):
            ConfigStore.instance().store(name, {NAME: name}, group=group, provider="regionwise")
    search_path = create_config_search_path(f"file://{CONF}")
    if command.config_dir:
        folder = f"file://{command.config_dir.absolute()}"
        search_path.prepend("command-line", folder, SearchPathQuery(provider="schema"))
    GlobalHydra.instance().clear()
    try:
        yield Hydra.create_main_hydra2("regionwise", search_path)
    except OverrideParseException as error:
        raise ConfigError(f"Cannot read '{error.override}'. Put its value in quotes.") from error
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        message = str(error).split("\nConfig search path:")[0].strip()
        raise ConfigError(f"{message} {error.__cause__ or ''}".strip()) from error


def compose(command: Command) -> Settings:
    with hydra_app(command) as app:
        return to_settings(app.compose_config("config", command.overrides, RunMode.RUN))


def to_settings(config: DictConfig) -> Settings:
    keys = [str(key) for key in config if key != "hydra"]
    values: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, keys), resolve=True)
    return Settings.read(values)


def show(command: Command) -> str:
    settings = compose(command)
    recipe = Recipe.choose(settings.preset, settings.seed, **settings.choices)
    return OmegaConf.to_yaml(settings.describe(recipe))
