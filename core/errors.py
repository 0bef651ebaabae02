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
    """An exception's type and text, with the last line that it passed in the owner's package."""
    package = owner and owner.__module__.partition(".")[0]
    places = [
        (frame.f_globals.get("__name__", "").partition(".")[0] == package, depth, file, line)
        for depth, (frame, line) in enumerate(traceback.walk_tb(error.__traceback__))
        if not (file := frame.f_code.co_filename).startswith("<")  # generated code has no file
    ]
    *_, file, line = max(places)
    return f"{type(error).__name__}: {error} ({file}, line {line})"


def missing_extra(feature: str, extra: str) -> ConfigError:
    return ConfigError(
        f"{feature} needs an extra. Install it with: pip install 'regionwise[{extra}]'"
    )
