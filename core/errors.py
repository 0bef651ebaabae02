"""Mistakes that a user can mend. The command line prints these without a traceback."""

import traceback


class RegionwiseError(Exception):
    """The base of every error that regionwise raises on purpose."""

    blamed = False  # whether the message already names the component that failed


class ConfigError(RegionwiseError, ValueError):
    """A name, a parameter or a combination of components that cannot run."""


class DataError(RegionwiseError, ValueError):
    """A file or an array that is missing, damaged, ambiguous or past a limit."""


class PluginError(RegionwiseError, RuntimeError):
    """A plugin that cannot be loaded, raised an exception or broke its interface."""


class ModelError(RegionwiseError, ValueError):
    """A model that is not fitted yet, or cannot be saved or loaded."""


def located(error: BaseException, owner: type | None = None) -> str:
    """An exception's type, text and line. A line in the owner's package is preferred."""
    package = owner and owner.__module__.partition(".")[0]
    places, own_places = [], []
    for frame, line in traceback.walk_tb(error.__traceback__):
        if not frame.f_code.co_filename.startswith("<"):  # generated code has no file
            places.append(f"{frame.f_code.co_filename}, line {line}")
            if frame.f_globals.get("__name__", "").partition(".")[0] == package:
                own_places.append(places[-1])
    return f"{type(error).__name__}: {error} ({(own_places or places)[-1]})"


def missing_extra(feature: str, extra: str) -> ConfigError:
    command = f"pip install 'regionwise[{extra}]'"
    return ConfigError(f"{feature} needs an extra. Install it with: {command}")
