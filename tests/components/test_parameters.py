from __future__ import annotations

import enum
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import attrs
import numpy as np
import pytest

import core
from core.components.parameters import build
from core.runtime.state import flatten, rebuild
from helpers import demo

if TYPE_CHECKING:
    import torch


class Mode(enum.StrEnum):
    BEST = "best"


@attrs.frozen
class Inner:
    size: int = 1


@attrs.frozen
class Settings:
    alpha: float = 0.5
    mode: Mode = Mode.BEST
    inner: Inner = attrs.Factory(Inner)
    files: list[Path] | None = None
    side: Literal["left", "right"] = "left"
    device: torch.device | None = None


def test_values_take_their_annotated_types_and_keep_them_when_stored():
    built = build(Settings, {"alpha": 1, "mode": "best", "inner": {"size": 3}, "files": "a"}, "it")
    assert built == Settings(1.0, Mode.BEST, Inner(3), [Path("a")])
    assert rebuild(flatten(built.mode, {}), {}, None) is Mode.BEST


@pytest.mark.parametrize(
    "values",
    [{"alpha": "x"}, {"alpha": True}, {"mode": "worst"}, {"inner": {"size": 0.5}}, {"side": "up"}],
)
def test_other_values_are_refused(values):
    with pytest.raises(core.ConfigError, match="must be"):
        build(Settings, values, "it")


def test_an_array_that_would_lose_its_mask_is_not_stored():
    with pytest.raises(core.ModelError, match="MaskedArray"):
        flatten(np.ma.masked_array([1], [True]), {})


def test_the_python_api_refuses_misspelt_settings():
    with pytest.raises(core.ConfigError, match="Did you mean 'segmenter'"):
        core.study(demo(), segmentor="slic")
    with pytest.raises(core.ConfigError, match="paper or official"):
        core.evaluate(core.Pipeline(), demo(), split="Paper")


def test_a_study_keeps_two_settings_of_one_refiner_apart():
    refiners = [core.create("refiner", "ebm", nu=nu) for nu in (0, 1)]
    study = core.study(
        demo(), features=["mpeg7"], classifiers=["svm"], refiners=refiners, controls=False
    )
    assert study.values("refiner") == ["ebm #1", "ebm #2"]
