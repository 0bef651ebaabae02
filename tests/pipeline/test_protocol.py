"""Splits, scores and what a refiner may see."""

import itertools
from typing import ClassVar

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import jaccard_score, recall_score

import core
from core.pipeline.splits import divide, make_split
from helpers import demo

PIXELS = np.zeros((2, 2, 3), np.uint8)


def samples(count, **fields):
    items = [
        core.Sample(
            PIXELS, PIXELS[..., 0], **{key: value_of(i) for key, value_of in fields.items()}
        )
        for i in range(count)
    ]
    return core.Samples(items, ["a"])


def sizes(split):
    return len(split.context), len(split.tuning), len(split.test)


@given(st.integers(6, 80), st.integers(1, 2), st.integers(0, 99))
def test_a_split_keeps_groups_whole_and_loses_nothing(count, size, seed):
    items = samples(count, group=lambda i: str(i // size)).items
    parts = divide(items, (1, 1, 2), seed)
    assert all(parts)
    assert sorted(sample.photo.id for part in parts for sample in part) == sorted(
        sample.photo.id for sample in items
    )
    assert sum(len({sample.group for sample in part}) for part in parts) == len(
        {sample.group for sample in items}
    )


def test_a_split_balances_strata_and_follows_its_seed():
    data = samples(120, stratum=lambda i: str(i % 6))
    split = make_split(data, "paper", 0)
    assert np.bincount([int(sample.stratum) for sample in split.test]).tolist() == [10] * 6
    assert split.test == make_split(data, "paper", 0).test != make_split(data, "paper", 1).test


@pytest.mark.parametrize(
    ("parts", "scored", "fitted"),
    [
        (["train", "train", "val", "test"], (20, 10, 10), (20, 10, 0)),
        (["train", "test"], (16, 4, 20), (16, 4, 0)),
        (["train", "val"], (16, 4, 20), (20, 20, 0)),
        ([None], (24, 8, 8), (32, 8, 0)),
    ],
)
def test_the_official_split_cuts_what_the_set_lacks(parts, scored, fitted):
    data = samples(40, part=lambda i: parts[i % len(parts)])
    assert sizes(make_split(data, "official", 0)) == scored
    assert sizes(make_split(data, "official", 0, test=False)) == fitted
    assert sum(sizes(make_split(data, "official", 0, train_images=10))[:2]) == 10


def test_duplicates_are_one_group():
    data = demo(6).samples()
    copy = core.Sample(core.Photo(data[0].photo.pixels, "copy"), data[0].truth)
    checked = core.check(core.Samples([*data, copy], data.classes))
    assert checked.samples[0].group == checked.samples[-1].group != checked.samples[1].group
    with pytest.raises(core.DataError, match="3 different labelled photos"):
        core.evaluate(core.Pipeline(), core.Samples([data[0], data[1], copy], data.classes))


@attrs.define
class SceneNumber:
    def extract(self, photo, regions):
        return np.full((len(regions), 1), int(photo.id[-4:]))


@attrs.define
class Memory:
    """Scores 1 for an image that it was trained on."""

    seen: np.ndarray = core.learned()
    trainings: ClassVar[list] = []

    def fit(self, features, labels):
        self.seen = np.unique(features)
        self.trainings.append(set(self.seen))
        return self

    def scores(self, features):
        return np.isin(features, self.seen) * np.ones(9)


@attrs.define
class Spy:
    reads_context: bool

    def fit(self, context, tuning):
        for scene in [*(context if self.reads_context else []), *tuning]:
            assert not scene.scores.any()
        return self

    def refine(self, scene):
        assert not hasattr(scene, "truth")
        assert not scene.scores.any()
        return core.Labelling(scene.visual)


@pytest.mark.parametrize("split", ["paper", "official"])
def test_a_refiner_sees_only_held_out_scores_and_pays_only_for_those_it_reads(split):
    counts = []
    for reads in (False, True):
        Memory.trainings.clear()
        pipeline = core.Pipeline(
            features=SceneNumber(), classifier=Memory(), refiner=Spy(reads), cache=None
        )
        test = {
            int(sample.photo.id[-4:])
            for sample in core.evaluate(pipeline, demo(), split=split).split.test
        }
        assert not any(test & seen for seen in Memory.trainings)
        counts.append(len(Memory.trainings))
    assert counts[0] == 1 < counts[1]


def test_pixel_metrics_equal_scikit_learns():
    data = demo().samples()
    holed = [
        attrs.evolve(sample, truth=np.where(np.arange(96) < 30, -1, sample.truth))
        for sample in data
    ]
    result = core.evaluate(
        core.Pipeline(), core.Samples(holed, [*data.classes, core.Class(9, "absent")])
    )
    labelled = [(sample.truth, result.model.predict(sample.photo)) for sample in result.split.test]
    truth, painted = np.concatenate(
        [(t[t >= 0], prediction.labels[t >= 0]) for t, prediction in labelled], axis=1
    )
    assert result.refined["pixel_accuracy"] == pytest.approx((truth == painted).mean())
    assert result.refined["miou"] == pytest.approx(jaccard_score(truth, painted, average="macro"))
    assert result.refined["class_accuracy"] == pytest.approx(
        recall_score(truth, painted, labels=np.unique(truth), average="macro")
    )

    right = []
    for full, prediction in labelled:
        scene = prediction.scene
        for n, label in enumerate(prediction.labelling.labels):
            shares = (
                np.bincount(full[scene.regions.label_map == n] + 1, minlength=2)[1:]
                / scene.regions.areas[n]
            )
            right += [shares.argmax() == label] if shares.max() > 0.66 else []
    assert result.refined["region_accuracy"] == pytest.approx(np.mean(right))


def test_flat_photos_of_one_class_each_give_a_result():
    items = [
        core.Sample(np.full((20, 20, 3), i + i % 2 * 200, np.uint8), np.full((20, 20), i % 2))
        for i in range(24)
    ]
    for refiner in core.names("refiner"):
        result = core.evaluate(
            core.Pipeline(refiner=refiner), core.Samples(items, ["dark", "light"])
        )
        assert result.visual["region_accuracy"] == 1


@pytest.mark.parametrize("refiner", ["ga", "bip", "ebm", "crf"])
def test_150_classes(refiner):
    result = core.evaluate(core.Pipeline(refiner=refiner), demo(16, variants=17))
    assert result.tally.region_confusion.shape[1] == 153
    assert result.tally.total("known") > 0


QUICK = {
    "grid": {"cells": 28},
    "slic": {"regions": 6},
    "sift": {"words": 8, "step": 8},
    "dinov2": {"side": 98},
    "rf": {"trees": 2},
    "logitboost": {"rounds": 2},
    "mlp": {"steps": (2, 2), "hidden": 8},
    "ga": {"levels": 5, "smoothing": 1, "population": 20, "generations": 2},
    "bip": {"support": 0, "confidence": 0, "nodes": 5},
    "ebm": {"delta": 0, "mu": 1, "nu": 0.1},
    "crf": {"steps": 1},
}


@pytest.mark.parametrize("features", core.names("features"))
@pytest.mark.parametrize("segmenter", core.names("segmenter"))
def test_every_combination_runs_or_is_refused_at_the_start(request, segmenter, features):
    if features == "dinov2":
        request.getfixturevalue("backbone")
    data, items = demo(8, width=56, height=56).samples(), []
    for sample in data:
        truth = sample.truth % 3
        given = {"regions": sample.truth, "scores": np.eye(3)[truth] * 0.7 + 0.1}
        items.append(core.Sample(core.Photo(sample.photo.pixels, sample.photo.id, given), truth))
    stages, groups, ran = [], ("segmenter", "features", "classifier", "relations", "refiner"), 0
    with core.session(cache=None, jobs=1, on_stage=lambda name, _: stages.append(name)):
        checked = core.check(core.Samples(items, ["a", "b", "c"]))
        for names in itertools.product([segmenter], [features], *map(core.names, groups[2:])):
            parts = {
                group: core.create(group, name, **QUICK.get(name, {}))
                for group, name in zip(groups, names)
            }
            # A refiner sees the same kind of objects whatever the features, so one kind is enough.
            parts["objects"] = None if features == "given" else False
            stages.clear()
            try:
                ran += core.evaluate(core.Pipeline(**parts), checked).tally.total("known") > 0
            except core.ConfigError as error:
                assert not stages
                assert "needs features=given" in str(error) or "handles up to" in str(error)
    assert ran >= 24
