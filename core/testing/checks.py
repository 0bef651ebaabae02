"""The checks. Each runs on any interface, through a trial that knows that interface's calls."""

import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.components import contracts
from core.components.part import Part
from core.data.scene import Scene
from core.pipeline.checks import check
from core.pipeline.model_file import nested_packages
from core.runtime.archive import read_archive, write_archive
from core.runtime.digests import digest
from core.runtime.state import Arrays, flatten_fields, rebuild_fields
from core.testing import fixtures

Make = Callable[[], Part]


@attrs.frozen
class _Trial:
    training: list[Any]  # the arguments of `fit`
    inputs: list[Any]  # and of the per-image method
    call: Callable[..., Any]  # from a component and the inputs to its checked result

    def fit(self, make: Make) -> Part:
        return make().fitted(*self.training) if self.training else make()

    def run(self, part: Part) -> str:
        with part.blamed() as component:
            return digest(self.call(component, *self.inputs))


def _trial(group: str, regions: int = 4, classes: tuple[int, ...] = fixtures.ALL) -> _Trial:
    """A trial on this many regions of all classes, after training on only these classes."""
    photo, cut = fixtures.photo(0, regions)
    count, training = len(fixtures.CLASSES), fixtures.scenes(24, 1, classes=classes)
    (test,) = fixtures.scenes(1, 2, regions)
    if group == "dataset":
        return _Trial([], [], _checked_samples)
    if group == "segmenter":
        return _Trial([], [photo], lambda it, photo: contracts.regions(it.segment(photo), photo))
    if group == "relations":
        return _Trial([], [cut], lambda it, cut: contracts.relations(it.relate(cut), regions))
    if group == "features":
        photos = [fixtures.photo(seed, len(classes))[0] for seed in range(1, 5)]
        arguments = [photos, list(fixtures.CLASSES)]
        return _Trial(
            arguments,
            [photo, cut],
            lambda it, *inputs: contracts.features(it.extract(*inputs), regions),
        )
    if group == "classifier":
        rows = np.concatenate([it.features[it.truth >= 0] for it in training])
        labels = np.concatenate([it.truth[it.truth >= 0] for it in training])
        seen = np.unique(labels)
        return _Trial(
            [rows, labels],
            [test.features],
            lambda it, rows: contracts.scores(it.scores(rows), regions, seen, count),
        )
    scene = Scene(test.regions, test.features, test.scores, test.relations)
    return _Trial(
        [training[:12], training[12:]],
        [scene],
        lambda it, scene: contracts.labelling(it.refine(scene), regions, count),
    )


def _checked_samples(dataset: Any) -> list[Any]:
    samples = check(dataset).require_usable()
    pickle.dumps(samples)  # a launcher sends them between processes
    return [samples.classes, [(it.digest, it.part, it.group, it.stratum) for it in samples]]


def _run(make: Make, **case: Any) -> str:
    trial = _trial(make().group, **case)
    return trial.run(trial.fit(make))


def shapes_and_ranges(make: Make) -> None:
    _run(make)


def determinism(make: Make) -> None:
    trial = _trial(make().group)
    part = trial.fit(make)
    first = trial.run(part)
    assert trial.run(part) == first, f"{part} answers differently when asked again"
    assert _run(make) == first, f"{part} answers differently when built and fitted again"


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
    trial, arrays = _trial(make().group), Arrays()
    part = trial.fit(make)
    cls = type(part.component)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model")
        write_archive(file, "model", 1, {"fields": flatten_fields(part.component, arrays)}, arrays)
        content, arrays = read_archive(file, "model", 1)
    loaded = attrs.evolve(
        part, component=rebuild_fields(cls, content["fields"], arrays, nested_packages(cls))
    )
    assert trial.run(loaded) == trial.run(part), f"{part} answers differently once saved and loaded"


CHECKS = {
    it.__name__: it
    for it in (
        shapes_and_ranges,
        determinism,
        inputs_unchanged,
        one_region,
        unseen_class,
        save_and_load,
    )
}
