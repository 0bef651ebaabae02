"""The genetic algorithm's cross-validation keeps each group of scenes in one fold."""

import attrs
import numpy as np
import pytest

import core
from core.testing import scenes
from regionwise_ga import training


def fit(tuning, **parameters):
    return core.create("refiner", "ga", **parameters).fit(scenes(10, seed=1), tuning)


def grouped(groups):
    return [attrs.evolve(scene, group=group) for scene, group in zip(scenes(len(groups)), groups)]


@pytest.mark.parametrize("groups", ["aaaabbbbccccdddd", "aaaabbbb", "aaaa"])
def test_a_group_is_held_out_whole(monkeypatch, groups):
    tuning, held_out = grouped(groups), []
    group_of = {row.tobytes(): scene.group for scene in tuning for row in scene.scores}
    visual_tables = training._visual_tables

    def record(scores, truth, rows, *settings):
        counted = {group_of[row.tobytes()] for row in scores[rows]}
        left_out = {group_of[row.tobytes()] for row in scores[(truth >= 0) & ~rows]}
        assert not counted & left_out
        held_out.extend(left_out)
        return visual_tables(scores, truth, rows, *settings)

    monkeypatch.setattr(training, "_visual_tables", record)
    fit(tuning)
    assert set(held_out) == set(groups)


def test_a_scene_without_a_group_is_its_own_group():
    unnamed, named = fit(grouped([None] * 9)), fit(grouped("abcdefghi"))
    assert np.array_equal(unnamed.networks.joint, named.networks.joint)
    assert sorted(training._folds(grouped([None] * 3)).values()) == [0, 1, 2]


def test_a_single_group_gets_the_first_levels_and_is_still_counted():
    networks = fit(grouped("a" * 9), levels=[5, 20]).networks
    assert networks.evidence.shape[1] == 5
    assert (networks.evidence[:, -1] > networks.evidence[:, 0]).all()
