import itertools

import attrs
import numpy as np
import pytest

import core
from core.components.registry import STAGES
from core.testing import CHECKS, conformance, run_check

QUICK = {
    "dinov2": {"side": 56},
    "rf": {"trees": 5},
    "mlp": {"steps": (20, 20)},
    "logitboost": {"rounds": 10},
}
BUILT_IN = [(group, name) for group in STAGES for name in core.names(group)]

test_demo = conformance("dataset", "demo", count=6)


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize(("group", "name"), BUILT_IN)
def test_built_ins_conform(request, group, name, check):
    if name == "dinov2":
        request.getfixturevalue("backbone")
    run_check(check, group, name, **QUICK.get(name, {}))


_calls = itertools.count()


@attrs.define
class Faulty:
    fault: str
    state: object = attrs.field(default=None, init=False)

    def fit(self, context, tuning):
        self.state = (lambda: 0) if self.fault == "save_and_load" else None
        if self.fault == "unseen_class":
            assert all(any(k in scene.truth for scene in context) for k in range(4))
        return self

    def refine(self, scene):
        labels = scene.scores.argmax(axis=1)
        if self.fault == "shapes_and_ranges":
            labels += 4
        if self.fault == "determinism":
            labels[0] = next(_calls) % 4
        if self.fault == "inputs_unchanged":
            scene.scores[:] = scene.scores.round()
        if self.fault == "one_region":
            labels //= int(1 / (len(labels) - 1)) + 1
        return core.Labelling(labels)


@pytest.mark.parametrize("fault", CHECKS)
def test_each_check_fails_on_its_own_fault_alone(fault):
    with pytest.raises(AssertionError):
        run_check(fault, "refiner", Faulty, fault=fault)
    run_check(fault, "refiner", Faulty, fault="none")


@attrs.define
class Misshapen:
    def samples(self):
        photo = np.zeros((4, 4, 3), np.uint8)
        return core.Samples([core.Sample(photo, np.zeros((2, 9), int))], ["a"])

    def segment(self, photo):
        return core.Regions([[0]])

    def extract(self, photo, regions):
        return np.full((len(regions), 2), np.nan)

    def fit(self, first, second=None):
        return self

    def scores(self, features):
        return features + 2

    def relate(self, regions):
        return core.Relations([[0, 99]], [[1]], ["near"])


@pytest.mark.parametrize("group", ["dataset", "segmenter", "features", "classifier", "relations"])
def test_each_interface_has_its_ranges_checked(group):
    with pytest.raises(AssertionError, match=r"returned|mask"):
        run_check("shapes_and_ranges", group, Misshapen)
