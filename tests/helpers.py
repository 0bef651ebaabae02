import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import core

REPOSITORY = Path(__file__).parents[1]
PROGRAM = [sys.executable, "-m", "core.run"]
SMALL = ["dataset.count=24", "dataset.width=96", "dataset.height=72"]


def demo(count=24, **parameters):
    return core.create(
        "dataset", "demo", **{"count": count, "width": 96, "height": 72} | parameters
    )


def process(*words, **options):
    return subprocess.run([*PROGRAM, *map(str, words)], capture_output=True, text=True, **options)


def save(path, image, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
    return path


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def export_demo(root, count=16):
    """The demo as images/, masks/ and classes.txt."""
    samples = demo(count).samples()
    for sample in samples:
        save(f"{root}/images/{sample.photo.id}.png", sample.photo.pixels)
        save(f"{root}/masks/{sample.photo.id}.png", sample.truth.astype(np.uint8))
    write(f"{root}/classes.txt", "\n".join(kind.name for kind in samples.classes))
    return samples


def read_json(path):
    return json.loads(Path(path).read_text())


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def results(out):
    """Everything about a run that must repeat."""
    metrics = read_json(f"{out}/metrics.json")
    masks = {file.name: file.read_bytes() for file in Path(out, "predictions").iterdir()}
    return metrics["visual"], metrics["refined"], read_csv(f"{out}/regions.csv"), masks


def random_regions(seed, count=6, shape=(23, 31)):
    """Voronoi cells under a warped distance, so that some are concave or in pieces."""
    rng = np.random.default_rng(seed)
    grid = np.indices(shape).reshape(2, -1).T
    sites = rng.random((count, 2)) * shape
    distances = np.linalg.norm(grid[:, None] - sites, axis=2) + 3 * np.sin(
        grid @ rng.random((2, count))
    )
    return core.Regions.renumbered(distances.argmin(axis=1).reshape(shape))
