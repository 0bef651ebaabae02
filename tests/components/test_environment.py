"""Results do not depend on numba's compiler or on OpenCV's thread count."""

import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

import core
from helpers import demo

SCRIPT = """
import sys
import numpy as np
import core
from core.testing import scenes

photo = core.create("dataset", "demo", count=1, width=48, height=36).samples()[0].photo
regions = core.create("segmenter", "kmcc", reduction=2, block=3).segment(photo)
halves = core.Regions.renumbered(np.indices(photo.shape)[1] // 24)
features = core.create("features", "mpeg7").extract(photo, halves)
forest = core.create("classifier", "rf", trees=3).fit(features, np.arange(2))
results = {"kmcc": regions.label_map, "mpeg7": features, "rf": forest.scores(features)}
training = scenes(6, regions=4)
for name, options in {"ga": {"generations": 2}, "bip": {}, "ebm": {}, "crf": {}}.items():
    refiner = core.create("refiner", name, **options).fit(training[:3], training[3:])
    results[name] = refiner.refine(training[0]).labels
np.savez(sys.argv[1], **results)
"""


def test_kernels_give_the_same_results_as_plain_python():
    # Arithmetic that overflows only in plain Python shows as a RuntimeWarning.
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", SCRIPT]
    for name, disabled in (("compiled", "0"), ("plain", "1")):
        subprocess.run(
            [*command, name], env=os.environ | {"NUMBA_DISABLE_JIT": disabled}, check=True
        )
    with np.load("compiled.npz") as compiled, np.load("plain.npz") as plain:
        for name in compiled:
            assert plain[name] == pytest.approx(compiled[name]), name


def test_importing_the_plugins_leaves_opencv_threads_alone():
    script = (
        "import cv2; cv2.setNumThreads(3); before = cv2.getNumThreads();"
        "import regionwise_kmcc.segmentation, regionwise_sift.descriptors;"
        "assert cv2.getNumThreads() == before"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_results_do_not_depend_on_opencv_threads():
    from regionwise_sift.descriptors import describe

    photo, before = demo(1, width=400, height=300).samples()[0].photo, cv2.getNumThreads()

    def results(threads):
        cv2.setNumThreads(threads)
        regions = core.create("segmenter", "kmcc").segment(photo)
        return regions.label_map, *describe.__wrapped__(photo, 16, (2.0, 4.0), 480)

    try:
        assert all(map(np.array_equal, results(1), results(4)))
    finally:
        cv2.setNumThreads(before)
