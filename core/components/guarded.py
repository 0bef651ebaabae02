"""The wrapper that checks a component's results, and names the component when it fails."""

import copy
import inspect
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np

from core.components import contracts, registry
from core.components.interfaces import HasScoreMap, Learner, Requirements, Reviser
from core.components.parameters import settings
from core.data import Features, Labelling, Photo, Prediction, Regions, Relations, Scene, ScoreMap
from core.errors import ConfigError, ModelError, PluginError, RegionwiseError, located
from core.runtime import HasDigest, as_paths, digest, one_thread_each
from core.runtime.state import Arrays, flatten, rebuild, with_fields


@attrs.frozen(eq=False)
class Guarded(HasDigest):
    """A component of any group, with the methods of that group's interface."""

    group: str
    name: str
    component: Any
    fit_seconds: float = 0.0
    trained: np.ndarray = attrs.Factory(lambda: np.empty(0))  # (K,) the classes a classifier saw

    @classmethod
    def of(cls, group: str, component: Any) -> Self:
        component = component() if inspect.isclass(component) else component
        kind = type(component).__name__
        if lacking := registry.missing_methods(group, component):
            raise ConfigError(f"A {kind} is no {group}: it has no method '{lacking[0]}'.")
        plugin = registry.plugin_of(group, component)
        return cls(group, plugin.name if plugin else kind, component)

    def __str__(self) -> str:
        return f"{self.group}={self.name}"

    def segment(self, photo: Photo) -> Regions:
        with self.blamed(photo):
            return contracts.regions(self.component.segment(photo), photo)

    def extract(self, photo: Photo, regions: Regions) -> Features:
        with self.blamed(photo):
            return contracts.features(self.component.extract(photo, regions), len(regions))

    def score_map(self, photo: Photo) -> ScoreMap | None:
        with self.blamed(photo):
            return (
                self.component.score_map(photo) if isinstance(self.component, HasScoreMap) else None
            )

    def scores(self, features: Features) -> np.ndarray:
        features = features if self.requirements.reads_tokens else np.asarray(features)
        with self.blamed():
            return contracts.scores(self.component.scores(features), len(features), self.trained)

    def relate(self, regions: Regions) -> Relations:
        with self.blamed():
            return contracts.relations(self.component.relate(regions), regions)

    def refine(self, scene: Scene) -> Labelling:
        own_copy = attrs.evolve(scene, scores=scene.scores.copy())
        start = time.perf_counter()
        with self.blamed(scene.photo):
            labelling = contracts.labelling(self.component.refine(own_copy), *scene.scores.shape)
        return attrs.evolve(labelling, seconds=time.perf_counter() - start)

    def paint(self, scene: Scene, labelling: Labelling) -> Prediction:
        with self.blamed(scene.photo):
            return contracts.prediction(self.component.paint(scene, labelling), scene)

    def revise(self, prediction: Prediction) -> Prediction:
        if not isinstance(self.component, Reviser):
            return prediction
        with self.blamed(prediction.scene.photo):
            return contracts.prediction(self.component.revise(prediction), prediction.scene)

    def fitted_to_masks(self, predictions: Sequence[Prediction]) -> Self:
        if not isinstance(self.component, Reviser):
            return self
        return self._fitted("fit_masks", predictions)

    def fitted(self, *offered: Any) -> Self:
        """A copy that is fitted to as many of the offered arguments as its `fit` takes."""
        if not isinstance(self.component, Learner):
            return self
        for count in range(len(offered), 0, -1):
            with suppress(TypeError):
                inspect.signature(self.component.fit).bind(*offered[:count])
                break
        return self._fitted("fit", *offered[:count])

    def fitted_to_rows(self, features: Features, labels: np.ndarray, class_count: int) -> Self:
        """A fitted copy of a classifier, whose scores will have a column for every class."""
        trained = np.bincount(labels, minlength=class_count) > 0
        return attrs.evolve(Guarded._fitted(self, "fit", features, labels), trained=trained)

    def _fitted(self, method: str, *arguments: Any) -> Self:
        start = time.perf_counter()
        with self.blamed(), one_thread_each():
            component = copy.deepcopy(self).component
            returned = getattr(component, method)(*arguments)
        component = returned if isinstance(returned, type(component)) else component
        with suppress(ModelError):  # as the store will return it, so a first run equals later ones
            arrays: Arrays = {}
            component = rebuild(flatten(component, arrays), arrays, packages=None)
        seconds = self.fit_seconds + time.perf_counter() - start
        return attrs.evolve(self, component=component, fit_seconds=seconds)

    @cached_property
    def requirements(self) -> Requirements:
        return Requirements.of(self.component)

    @cached_property
    def digest(self) -> str:
        """A digest of its source, its settings, the files that they name, and its learned state."""
        try:
            flatten(self.component, {})
        except ModelError:  # its state cannot be seen, so no stored result may match
            return digest(object())
        named = filter(os.path.exists, as_paths(_leaves(settings(self.component))))
        return digest(self.component, self.trained, *named)

    @contextmanager
    def blamed(self, photo: Photo | None = None) -> Iterator[None]:
        """Put the component's name, and the photo's, on whatever goes wrong in the block."""
        who = f"{self} on {photo.name}" if photo else str(self)
        try:
            yield
        except contracts.BrokenContract as error:
            raise _blamed(PluginError(f"{who} returned {error}.")) from error
        except RegionwiseError as error:
            if error.blamed:  # on an earlier component, whose result this one asked for
                raise
            names_photo = photo and photo.name in str(error)
            raise _blamed(type(error)(f"{self if names_photo else who}: {error}")) from error
        except (Exception, SystemExit) as error:
            cause = located(error, type(self.component))
            raise _blamed(PluginError(f"{who} failed with {cause}")) from error

    def __reduce__(self) -> tuple[Any, ...]:
        """attrs cannot copy or pickle an instance while an `init=False` field is still unset."""
        component = self.component
        kind = type(component)
        names = attrs.fields_dict(kind) if attrs.has(kind) else {}
        fields = {name: getattr(component, name) for name in names if hasattr(component, name)}
        held = component if len(fields) == len(names) else _Unfinished(kind, fields)
        return type(self), (self.group, self.name, held, self.fit_seconds, self.trained)


@attrs.frozen
class _Unfinished:
    """Copying or unpickling this gives an instance of `kind` with only these fields set."""

    kind: type
    fields: dict[str, Any]

    def __reduce__(self) -> tuple[Any, ...]:
        return with_fields, (self.kind, self.fields)


def _blamed(error: RegionwiseError) -> RegionwiseError:
    error.blamed = True
    return error


def _leaves(value: Any) -> list[Any]:
    value = settings(value) if attrs.has(type(value)) else value
    items = list(value.values()) if isinstance(value, dict) else value
    if isinstance(items, list | tuple):
        return [leaf for item in items for leaf in _leaves(item)]
    return [value]
