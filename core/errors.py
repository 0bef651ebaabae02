"""Mistakes that a user can mend. The command line prints these without a traceback."""


class RegionwiseError(Exception):
    """The base of every error that regionwise raises on purpose."""


class ConfigError(RegionwiseError, ValueError):
    """A name, a parameter or a combination of components that cannot run."""


class DataError(RegionwiseError, ValueError):
    """A file or an array that is missing, damaged, ambiguous or past a limit."""


class PluginError(RegionwiseError, RuntimeError):
    """A plugin that cannot be loaded, raised an exception or broke its interface."""


class ModelError(RegionwiseError, ValueError):
    """A model that is not fitted yet, or cannot be saved or loaded."""


def missing_extra(feature: str, extra: str) -> ConfigError:
    return ConfigError(
        f"{feature} needs an extra. Install it with: pip install 'regionwise[{extra}]'"
    )
