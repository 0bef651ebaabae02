"""From the words of a command to a config, through Hydra.

Each entry point is a Hydra option that holds only its name, so composing imports no plugin. The
parameters pass through to `core.create`, which knows their names and types, inside the one job
that they concern.
"""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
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

from core.cli.settings import Settings
from core.components import registry
from core.components.parameters import parameters, suggestion
from core.errors import ConfigError, PluginError, missing_extra
from core.pipeline.recipe import CONF, NAME, Recipe

_PATH_KEYS = ("out", "cache", "model", "input", "cluster", "combine")
_LAUNCHER_EXTRAS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit"}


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
    overrides = [_override(word, task, options.multirun) for word in words]
    return Command(task, overrides, options.multirun, bool(options.cfg), options.config_dir)


def _override(word: str, task: str, multirun: bool) -> str:
    """Rewrite one word so that Hydra takes it as the user meant it."""
    key, equals, value = word.partition("=")
    bare = key.lstrip("+")
    group, dot, _ = bare.partition(".")
    if word.startswith("~"):
        return word
    if not equals:
        raise ConfigError(f"'{word}' is not KEY=VALUE. Quote a path that has spaces.")
    if bare == "hydra/launcher":
        _require_launcher(value)
    if (
        task == "study"
        and bare in ("features", "classifier", "refiner")
        and re.search("[,[]", value)
    ):
        plural = "feature_sets" if bare == "features" else f"{bare}s"
        return f"{plural}=[{value.strip('[]')}]"
    if bare in registry.GROUPS and re.fullmatch(r"[\w,-]+", value):
        for name in set(value.split(",")) - {"null", *registry.names(bare)}:
            raise ConfigError(
                f"There is no {bare} '{name}'. {suggestion(name, registry.names(bare))}"
            )
    if (
        key == bare
        and not re.match("hydra[./]", key)
        and group not in (keys := parameters(Settings))
    ):
        raise ConfigError(f"There is no key '{group}'. {suggestion(group, keys)}")
    if dot and group in (*registry.GROUPS, "attachments"):
        key = f"++{bare}"
    if _is_path(bare, value):
        sweeps = multirun and bare != "out" and not Path(value).exists()
        paths = (
            value.split(",")
            if sweeps and all(Path(it).exists() for it in value.split(","))
            else [value]
        )
        value = ",".join(map(quoted, paths))
    elif group == "dataset" and dot and value[:1] in "[{":
        value = _quote_names(value)
    return f"{key}={value}"


def _is_path(key: str, value: str) -> bool:
    if value in ("null", "") or (value[0] in "'\"" and value[-1] == value[0]):
        return False
    if key == "combine" and not Path(value).exists():
        return not value.startswith("[")
    group, _, name = key.partition(".")
    return key in _PATH_KEYS or group == "attachments" or name in _path_parameters(group, name)


def _path_parameters(group: str, wanted: str) -> set[str]:
    """The parameters that hold a path in any component of a group."""
    found: set[str] = set()
    for name in registry.names(group) if wanted and group in registry.GROUPS else []:
        try:
            fields = parameters(registry.find(group, name).load())
        except PluginError:
            continue
        found |= {key for key, field in fields.items() if "Path" in str(field.type)}
    return found


def quoted(text: str) -> str:
    """Text that Hydra's grammar and OmegaConf's interpolation both leave alone."""
    text = re.sub(r"(\\*)\$\{", lambda found: found[1] * 2 + r"\${", text)
    return (
        "'"
        + re.sub(r"(\\*)('|$)", lambda found: found[1] * 2 + found[2].replace("'", r"\'"), text)
        + "'"
    )


def _quote_names(value: str) -> str:
    """Quote the bare items of a list or the values of a map, which may be names with any letter."""

    def quote(found: re.Match[str]) -> str:
        item = found[0].strip()
        return (
            found[0]
            if re.fullmatch(r"[-\w. ]*", item, re.ASCII) or item[0] in "'\""
            else quoted(item)
        )

    return re.sub(r"""\s*(?:'[^']*'|"[^"]*"|[^][{},:]+)(?=\s*[]},])""", quote, value)


def _require_launcher(name: str) -> None:
    extra = _LAUNCHER_EXTRAS.get(name)
    if extra and not (
        find_spec("hydra_plugins") and find_spec(f"hydra_plugins.hydra_{extra}_launcher")
    ):
        raise missing_extra(f"hydra/launcher={name}", extra)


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
