"""Whole tasks in their own processes: time and peak memory (on Linux), as one size varies."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

import core
from benchmarks.common import show

_DATA = "dataset=folder dataset.root=set"
_COMMANDS = {  # in this order and with one cache, as a user would run them
    "check": f"check {_DATA}",
    "evaluate": _DATA,
    "sweep": f"-m refiner=ga,bip,ebm {_DATA}",
    "study": f"study features=mpeg7 classifier=svm refiners=[ga,crf] {_DATA}",
    "train": f"train preset=paper {_DATA} out=trained",
    "predict": "predict model=trained/model.regionwise input=set/images",
}
_OPENING = "import core, pathlib; data = core.create('dataset', 'folder', root='set'); "
_SCRIPTS = {
    "check": "core.check(data)",
    "evaluate": "core.evaluate(core.Pipeline(), data)",
    "study": "core.study(data, features=['mpeg7'], classifiers=['svm'], refiners=['ga', 'crf'])",
    "train": "core.Pipeline().fit(data).save('model')",
    "predict": "model = core.load('model'); "
    "all(mask.size for mask in core.parallel_map(model.predict, "
    "sorted(pathlib.Path('set/images').iterdir())))",
}


def _measure(arguments: list[str], cache: str) -> str:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        environment = os.environ | {"REGIONWISE_CACHE": cache}
        child = subprocess.Popen(
            [sys.executable, *arguments], stdout=errors, stderr=errors, env=environment
        )
        peak = 0
        while child.poll() is None:  # the child's rusage would count this process's memory too
            status = Path(f"/proc/{child.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.02)
        errors.seek(0)
        if child.returncode:
            raise RuntimeError(errors.read())
    result = f"{time.perf_counter() - start:.1f} s, {peak / 1024**2:.1f} GB"
    print(result, *arguments, file=sys.stderr)
    return result


def command(words: str, cache: str = "cache") -> str:
    return _measure(["-m", "core.run", *words.split()], cache)


@contextmanager
def _generated(
    count: int = 60, width: int = 320, height: int = 213, classes: int = 9
) -> Iterator[None]:
    """Work in a new folder that holds generated scenes as JPEG photos and PNG masks."""
    demo = core.create(
        "dataset", "demo", count=count, width=width, height=height, variants=-(-classes // 9)
    )

    def export(sample: core.Sample) -> None:
        Image.fromarray(sample.photo.pixels).save(f"set/images/{sample.photo.id}.jpg", quality=92)
        Image.fromarray((sample.truth % classes).astype(np.uint8)).save(
            f"set/masks/{sample.photo.id}.png"
        )

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for kind in ("images", "masks"):
            Path("set", kind).mkdir(parents=True)
        Path("set/classes.txt").write_text(
            "\n".join(f"class_{number}" for number in range(classes))
        )
        list(core.parallel_map(export, demo.samples().items))
        yield


def _every_task(title: str, sizes: dict[str, dict[str, int]]) -> None:
    """Python shares all its code with the command line, so it skips the slowest size."""
    rows = []
    for label, size in sizes.items():
        with _generated(**size):
            rows.append([label, "command line", *map(command, _COMMANDS.values())])
            if label != list(sizes)[-1]:
                scripts = (_SCRIPTS.get(task) for task in _COMMANDS)
                rows.append(
                    [
                        label,
                        "Python",
                        *(
                            _measure(["-c", _OPENING + script], "other") if script else ""
                            for script in scripts
                        ),
                    ]
                )
    show(title, ["size", "through", *_COMMANDS], rows)


def images(data: Path) -> None:
    _every_task(
        "Images of 0.07 megapixels", {str(count): {"count": count} for count in (60, 600, 6000)}
    )


def pixels(data: Path) -> None:
    sides = {"0.07": (320, 213), "2": (1732, 1155), "24": (6000, 4000)}
    _every_task(
        "Megapixels, 12 images",
        {size: {"count": 12, "width": w, "height": h} for size, (w, h) in sides.items()},
    )


def _each_refiner(words: str) -> list[str]:
    command(f"{_DATA} {words} refiner=none")
    return [
        command(f"{_DATA} {words} refiner={refiner}") for refiner in ("ga", "bip", "ebm", "crf")
    ]


def regions(data: Path) -> None:
    with _generated(classes=21):
        rows = [
            [
                count,
                *_each_refiner(
                    f"segmenter=slic segmenter.regions={count} segmenter.compactness=30"
                ),
            ]
            for count in (10, 50, 200)
        ]
    show(
        "Regions asked of slic: evaluate on 60 images of 21 classes, earlier stages cached",
        ["regions", "ga", "bip", "ebm", "crf"],
        rows,
    )


def classes(data: Path) -> None:
    rows = []
    for count in (5, 21, 150):
        with _generated(classes=count):
            rows.append([count, *_each_refiner("")])
    show(
        "Classes: evaluate on 60 images, earlier stages cached",
        ["classes", "ga", "bip", "ebm", "crf"],
        rows,
    )


def headline(data: Path) -> None:
    study = f"study dataset=msrc dataset.root={data / 'msrc'} refiners=[ga,bip,ebm]"
    train = f"train dataset=facade dataset.root={data / 'facade'}"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        command("refiner=bip", "compiling")
        commands = {
            "--help": "--help",
            "the demo, from an empty cache": "refiner=bip features=mpeg7",
            "the paper's 24 figures on MSRC, from an empty cache": study,
            "the same study again": study,
            "train on Facade, from an empty cache": train,
        }
        show(
            "Whole commands",
            ["command", "time and peak memory"],
            [[name, command(words)] for name, words in commands.items()],
        )
