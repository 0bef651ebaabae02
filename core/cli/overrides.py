"""Rewriting a command's words, so that Hydra's grammar takes each as the user meant it."""

import re
from importlib.util import find_spec
from pathlib import Path

from core.components import registry
from core.components.parameters import parameters
from core.errors import ConfigError, missing_extra

_PATH_KEYS = ("out", "cache", "model", "input", "predictions", "classes", "rules", "cluster")
_STUDY_LISTS = {"features": "feature_sets", "classifier": "classifiers", "refiner": "refiners"}
_LAUNCHER_EXTRAS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit"}
_ITEM = re.compile(r"""\s*(?:'[^']*'|"[^"]*"|[^][,]+)(?=\s*[],])""")
_BARE = re.compile(r"""[-+\w.:/*$%@?|\\, (){}]*|['"].*""", re.ASCII)  # Hydra can read these


def override(word: str, task: str, multirun: bool) -> str:
    if word.startswith("~"):
        return word
    key, equals, value = word.partition("=")
    if not equals:
        raise ConfigError(f"'{word}' is not KEY=VALUE. Quote a path that has spaces.")
    if task == "study" and key in _STUDY_LISTS and re.search("[,[]", value):
        return f"++{_STUDY_LISTS[key]}=[{value.strip('[]')}]"
    _refuse_unknown(key, value)
    group, _, parameter = key.lstrip("+").partition(".")
    is_option = not parameter and (group in (*registry.GROUPS, "preset") or key[:1] == "+")
    if not is_option and not re.match("hydra[./]", group + "."):  # config.yaml lists only groups
        key = f"++{key.lstrip('+')}"
    if value in ("null", "") or (value[0] in "'\"" and value[-1] == value[0]):
        return f"{key}={value}"
    if group in _PATH_KEYS or group == "attachments" or _is_path(group, parameter, value):
        swept = multirun and all(Path(path).exists() for path in value.split(","))
        return f"{key}={','.join(map(quoted, value.split(','))) if swept else quoted(value)}"
    if group == "combine" or (parameter and group in registry.GROUPS):
        return f"{key}={_literal(value)}"
    return f"{key}={value}"


def task_keys(overrides: list[str]) -> list[str]:
    """The task's keys that these overrides set. `+name=` is Hydra's way to add a config file."""
    found = (re.match(r"(?:\+\+)?(\w+)(?:\.[^=]*)?=(?!null$)", word) for word in overrides)
    return [match[1] for match in found if match and match[1] != "hydra"]


def quoted(text: str) -> str:
    """Text that Hydra's grammar and OmegaConf's interpolation both leave alone."""
    text = re.sub(r"(\\*)\$\{", lambda found: found[1] * 2 + r"\${", text)
    text = re.sub(r"(\\*)('|$)", lambda found: found[1] * 2 + found[2].replace("'", r"\'"), text)
    return f"'{text}'"


def _literal(value: str) -> str:
    """Quote whatever Hydra could not read bare. A map is quoted whole, and parsed later."""
    if value.startswith("["):
        return _ITEM.sub(lambda found: _literal(found[0].strip()), value)
    return value if _BARE.fullmatch(value) and not value.startswith("{") else quoted(value)


def _refuse_unknown(key: str, value: str) -> None:
    if key in registry.GROUPS and re.fullmatch(r"[\w,-]+", value):
        for name in sorted(set(value.split(",")) - set(registry.names(key))):
            registry.find(key, name)
    if key == "hydra/launcher" and (extra := _LAUNCHER_EXTRAS.get(value)):
        modules = "hydra_plugins", f"hydra_plugins.hydra_{extra}_launcher"
        if not all(map(find_spec, modules)):
            raise missing_extra(f"{key}={value}", extra)


def _is_path(group: str, parameter: str, value: str) -> bool:
    """Whether the value is a path for some component's parameter of this name."""
    if re.fullmatch(r"\[.*]|[-+\d.,e]+|true|false", value) and not Path(value).exists():
        return False
    classes = registry.loadable(group) if parameter and group in registry.GROUPS else {}
    fields = [parameters(cls).get(parameter) for cls in classes.values()]
    return any(field and "Path" in str(field.type) for field in fields)
