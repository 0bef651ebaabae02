import errno
import sys
from functools import partial
from pathlib import Path

import attrs
import numpy as np
import pytest

import core
from helpers import demo, save

CALLS = []


@core.cached
def doubled(value):
    CALLS.append(value)
    return {
        "twice": (np.full(1000, 2) * len(value.read_bytes() if isinstance(value, Path) else value),)
    }


def calls(*values, **options):
    CALLS.clear()
    with core.session(**{"cache": "cache"} | options):
        for value in values:
            size = len(value.read_bytes() if isinstance(value, Path) else value)
            assert doubled(value)["twice"][0][0] == 2 * size
    return len(CALLS)


def entries():
    return list(Path("cache").glob("*/*/*"))


def test_files_count_by_content():
    for name, content in [("a", "1"), ("b", "1"), ("c", "2")]:
        Path(name).write_text(content)
    assert calls(Path("a"), Path("b"), Path("c")) == 2
    assert calls(Path("a")) == 0
    Path("a").write_text("3")
    assert calls(Path("a")) == 1
    assert calls(Path("a"), cache=None) == 1


def test_a_file_named_by_a_string_counts_too():
    digests = []
    for value in (1, 2):
        save("a.png", np.full((2, 2, 3), value, np.uint8))
        digests.append(core.Photo(partial(core.read_photo, "a.png")).digest)
    assert digests[0] != digests[1]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:50], lambda data: b"", lambda data: data[:500] + b"\7" + data[501:]],
)
def test_a_damaged_entry_is_computed_again(damage):
    calls("a")
    entries()[0].write_bytes(damage(entries()[0].read_bytes()))
    assert [calls("a"), calls("a")] == [1, 0]


def test_a_full_disk_costs_only_the_caching(monkeypatch):
    def half(path, data):
        with path.open("wb") as file:
            file.write(data[:9])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", half)
        assert calls("a") == 1
    assert entries() == []


def test_the_limit_drops_old_entries_and_none_of_the_users_files():
    mine = save("cache/ab/mine.png", np.zeros((4, 4), np.uint8))
    for size in range(1, 30):
        calls("x" * size, cache_gb=50_000 / 1024**3)
    assert 0 < sum(entry.stat().st_size for entry in entries()) <= 50_000
    assert calls("x" * 29) == 0
    assert mine.exists()


@pytest.mark.parametrize(
    "choice",
    [
        {"features": "sift", "classifier": "rf", "refiner": "ga"},
        {"classifier": "logitboost", "refiner": "bip"},
        {"classifier": "mlp", "refiner": "crf"},
    ],
)
def test_results_depend_on_neither_jobs_nor_the_cache(choice):
    runs = [
        core.evaluate(core.Pipeline(jobs=jobs, cache=cache, **choice), demo(12))
        for jobs, cache in [(1, None), (3, "cache"), (2, "cache")]
    ]
    assert len({run.model.digest for run in runs}) == 1
    assert runs[0].metrics == runs[1].metrics == runs[2].metrics


def test_another_refiner_recomputes_no_earlier_stage(monkeypatch):
    core.study(demo(), features=["mpeg7"], classifiers=["svm"], refiners=["ebm"])
    for group, name, method in [
        ("segmenter", "kmcc", "segment"),
        ("features", "mpeg7", "extract"),
        ("classifier", "svm", "fit"),
    ]:
        monkeypatch.setattr(
            type(core.create(group, name)), method, lambda *_: sys.exit("recomputed")
        )
    assert not core.study(
        demo(), features=["mpeg7"], classifiers=["svm"], refiners=["ebm", "bip"]
    ).failures


def test_state_that_cannot_be_stored_still_runs_and_is_never_reused():
    class Plain:
        def __init__(self, label):
            self.label = label

        def fit(self, context, tuning):
            return self

        def refine(self, scene):
            return core.Labelling(np.full(len(scene.regions), self.label))

    first, second = (core.evaluate(core.Pipeline(refiner=Plain(label)), demo()) for label in (0, 2))
    assert [
        result.tally.region_confusion[1].sum(axis=0).argmax() for result in (first, second)
    ] == [0, 2]


@attrs.define
class Vandal:
    def fit(self, context, tuning):
        for scene in tuning:
            scene.scores[:] = scene.truth[:] = 0
        return self

    def refine(self, scene):
        scene.scores[:] = 0
        return core.Labelling(scene.visual)


def test_a_refiner_cannot_spoil_what_others_share():
    alone = core.evaluate(core.Pipeline(cache=None), demo())
    with core.session(cache=None):
        assert core.evaluate(core.Pipeline(refiner=Vandal()), demo()).visual == alone.visual
        assert core.evaluate(core.Pipeline(), demo()).refined == alone.refined
