"""The checks. Each runs on any interface, through a trial that knows that interface's calls."""

import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.components import contracts
from core.components.guarded import Guarded
from core.data import Labelling, Scene
from core.io.archive import read_archive, write_archive
from core.io.model_file import nested_packages
from core.pipeline.checks import check
from core.runtime import Arrays, digest, flatten_fields, rebuild_fields
from core.testing import fixtures

Make = Callable[[], Guarded]


@attrs.frozen
class _Trial:
    training: list[Any]  # the arguments of `fit`
    inputs: list[Any]  # and of the method for one photo
    call: Callable[..., Any]  # from a guarded component and the inputs to its result

    def fit(self, make: Make) -> Guarded:
        if make().group == "classifier":
            return make().fitted_to_rows(self.training[0], self.training[1], len(fixtures.CLASSES))
        return make().fitted(*self.training) if self.training else make()

    def run(self, guarded: Guarded) -> str:
        return digest(self.call(guarded, *self.inputs))


def _trial(group: str, regions: int = 4, classes: tuple[int, ...] = fixtures.ALL) -> _Trial:
    """A trial on this many regions of all classes, after training on only these classes."""
    photo, cut = fixtures.photo(0, regions)
    photos, cuts = zip(*(fixtures.photo(seed, len(classes)) for seed in range(1, 5)))
    training = fixtures.scenes(24, 1, classes=classes)
    test = fixtures.scenes(1, 2, regions)[0]
    rows = np.concatenate([scene.features[scene.truth >= 0] for scene in training])
    labels = np.concatenate([scene.truth[scene.truth >= 0] for scene in training])
    values = test.regions, test.features, test.scores, test.relations
    scene = Scene(*values, test.photo, test.classes)
    sets = [training[:12], training[12:]]
    return {
        "dataset": _Trial([], [], _checked_samples),
        "segmenter": _Trial([], [photo], Guarded.segment),
        "relations": _Trial([], [cut], Guarded.relate),
        "features": _Trial(
            [[*photos], fixtures.CLASSES, [*cuts], [cut.label_map for cut in cuts]],
            [photo, cut],
            Guarded.extract,
        ),
        "classifier": _Trial([rows, labels], [test.features], Guarded.scores),
        "refiner": _Trial(sets, [scene], _refined),
        "painter": _Trial([*sets, fixtures.Visual()], [scene, Labelling(scene.visual)], _painted),
    }[group]


def _refined(refiner: Guarded, scene: Scene) -> Labelling:
    with refiner.blamed():  # on the scene itself, not a copy, so that a change to it is seen
        return contracts.labelling(refiner.component.refine(scene), *scene.scores.shape)


def _painted(painter: Guarded, scene: Scene, labelling: Labelling) -> list[np.ndarray]:
    prediction = painter.paint(scene, labelling)
    shape = (*scene.regions.shape, len(scene.classes))
    assert prediction.probabilities.shape == shape, f"{painter}'s probabilities are not {shape}"
    return [prediction.labels, prediction.probabilities]


def _checked_samples(dataset: Guarded) -> list[Any]:
    samples = check(dataset.component).require_usable()
    pickle.dumps(samples)  # a launcher sends them between processes
    listed = [(sample.digest, sample.part, sample.group, sample.stratum) for sample in samples]
    return [samples.classes, listed]


def _run(make: Make, **case: Any) -> str:
    trial = _trial(make().group, **case)
    return trial.run(trial.fit(make))


def shapes_and_ranges(make: Make) -> None:
    _run(make)


def determinism(make: Make) -> None:
    trial = _trial(make().group)
    fitted = trial.fit(make)
    first = trial.run(fitted)
    assert trial.run(fitted) == first, f"{fitted} answers differently when asked again"
    assert _run(make) == first, f"{fitted} answers differently when built and fitted again"


def inputs_unchanged(make: Make) -> None:
    trial = _trial(make().group)
    before = digest(trial.training, trial.inputs)
    trial.run(trial.fit(make))
    assert digest(trial.training, trial.inputs) == before, f"{make()} changed its arguments"


def one_region(make: Make) -> None:
    _run(make, regions=1)


def unseen_class(make: Make) -> None:
    _run(make, classes=(0, 2))


def save_and_load(make: Make) -> None:
    trial = _trial(make().group)
    fitted = trial.fit(make)
    cls = type(fitted.component)
    arrays: Arrays = {}
    content = {"fields": flatten_fields(fitted.component, arrays)}
    with tempfile.TemporaryDirectory() as folder:
        write_archive(Path(folder, "model"), "model", 1, content, arrays)
        content, arrays = read_archive(Path(folder, "model"), "model", 1)
    component = rebuild_fields(cls, content["fields"], arrays, nested_packages(cls))
    loaded = attrs.evolve(fitted, component=component)
    assert trial.run(loaded) == trial.run(fitted), f"{fitted} differs once saved and loaded"


_ALL = (shapes_and_ranges, determinism, inputs_unchanged, one_region, unseen_class, save_and_load)
CHECKS = {function.__name__: function for function in _ALL}
