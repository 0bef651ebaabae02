"""A component as the pipeline holds it: named, digested, and blamed for its own faults."""

import copy
import inspect
import os
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs

from core.components import registry
from core.components.contracts import BrokenContract
from core.components.parameters import settings
from core.errors import ConfigError, ModelError, PluginError, RegionwiseError
from core.runtime.digests import digest
from core.runtime.state import Arrays, flatten, rebuild
from core.runtime.workers import one_thread_each


@attrs.frozen(eq=False)
class Part:
    group: str
    name: str
    component: Any
    fit_seconds: float = 0.0

    @classmethod
    def of(cls, group: str, component: Any) -> "Part":
        component = component() if inspect.isclass(component) else component
        if lacking := registry.missing_methods(group, component):
            kind = type(component).__name__
            raise ConfigError(f"A {kind} is no {group}: it has no method '{lacking[0]}'.")
        plugin = registry.plugin_of(group, component)
        return cls(group, plugin.name if plugin else type(component).__name__, component)

    def __str__(self) -> str:
        return f"{self.group}={self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        """attrs cannot copy or pickle an instance while an `init=False` field is still unset."""
        cls = type(self.component)
        names = attrs.fields_dict(cls) if attrs.has(cls) else {}
        fields = {it: getattr(self.component, it) for it in names if hasattr(self.component, it)}
        if len(fields) == len(names):
            return Part, (self.group, self.name, self.component, self.fit_seconds)
        return _assembled, (self.group, self.name, cls, fields, self.fit_seconds)

    @cached_property
    def digest(self) -> str:
        """Of its source, settings and learned state. State that cannot be seen never matches."""
        try:
            flatten(self.component, {})
        except ModelError:
            return digest(object())
        texts = [it for it in settings(self.component).values() if isinstance(it, str)]
        folders = [Path(it) for it in texts if it.strip("./\\") and os.path.isdir(it)]  # noqa: PTH112
        return digest(self.component, folders)

    @contextmanager
    def blamed(self, subject: str = "") -> Iterator[Any]:
        """Yield the component, and put its name on whatever goes wrong in the block."""
        who = f"{self} on {subject}" if subject else str(self)
        try:
            yield self.component
        except BrokenContract as error:
            raise PluginError(f"{who} returned {error}.") from error
        except RegionwiseError as error:
            if str(error).startswith(tuple(f"{group}=" for group in registry.GROUPS)):
                raise  # from a stage that this one read on demand
            raise type(error)(f"{self if subject in str(error) else who}: {error}") from error
        except (Exception, SystemExit) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
            raise PluginError(f"{who} failed with {cause}") from error

    def fitted(self, *arguments: Any) -> "Part":
        """A fitted copy. `fit` may take fewer arguments than are offered, or be absent."""
        if not hasattr(self.component, "fit"):
            return self
        start = time.perf_counter()
        with self.blamed(), one_thread_each():
            component = copy.deepcopy(self).component
            while len(arguments) > 1 and not _accepts(component.fit, arguments):
                arguments = arguments[:-1]
            returned = component.fit(*arguments)
        component = returned if isinstance(returned, type(component)) else component
        return Part(self.group, self.name, _as_stored(component), time.perf_counter() - start)

    def admit(self, regions: int, classes: int, photo: str) -> None:
        """Refuse a photo that has more regions than the component can handle."""
        limit: Any = getattr(self.component, "max_regions", None)
        limit = limit(classes) if callable(limit) else limit
        if limit is not None and regions > limit:
            raise ConfigError(
                f"{self} handles up to {limit:,} regions an image here, but {photo} has "
                f"{regions:,}. Use fewer regions (preset=paper, segmenter=kmcc or segmenter=slic), "
                "or the parts made for fine cells (features=dinov2 relations=local refiner=crf)."
            )


def _assembled(group: str, name: str, cls: type, fields: dict[str, Any], seconds: float) -> Part:
    component: Any = object.__new__(cls)
    for field, value in fields.items():
        object.__setattr__(component, field, value)
    return Part(group, name, component, seconds)


def _accepts(function: Any, arguments: tuple[Any, ...]) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    return True


def _as_stored(component: Any) -> Any:
    """The component as the cache will return it, so that a first run equals later ones."""
    arrays: Arrays = {}
    try:
        return rebuild(flatten(component, arrays), arrays, packages=None)
    except ModelError:
        return component
