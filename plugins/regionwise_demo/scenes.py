"""Drawing one scene from its seed."""

import numpy as np
from PIL import Image, ImageDraw

# A look is a colour and a roughness. Only position tells apart classes with the same look.
_BLUE, _WHITE = ((105, 155, 215), 4), ((228, 228, 225), 5)
_GREEN, _BROWN = ((75, 135, 60), 14), ((125, 78, 48), 7)
CLASSES = {  # the colour in masks, and the look in photos
    "sky": ((135, 200, 250), _BLUE),
    "sea": ((20, 70, 170), _BLUE),
    "sand": ((235, 200, 110), ((215, 190, 135), 9)),
    "grass": ((130, 205, 70), _GREEN),
    "tree": ((15, 100, 50), _GREEN),
    "cloud": ((245, 245, 245), _WHITE),
    "sheep": ((240, 130, 190), _WHITE),
    "boat": ((225, 50, 40), _BROWN),
    "cow": ((120, 70, 150), _BROWN),
}
SKY, SEA, SAND, GRASS, TREE, CLOUD, SHEEP, BOAT, COW = range(len(CLASSES))
_COLOUR_SPREAD = 13


def truth(seed: int, index: int, height: int, width: int, variants: int) -> np.ndarray:
    shapes, classes, variant = _layout(seed, index, height, width, variants)
    return (classes + len(CLASSES) * variant).astype(np.int16)[shapes]


def photo(seed: int, index: int, height: int, width: int, variants: int) -> np.ndarray:
    shapes, classes, variant = _layout(seed, index, height, width, variants)
    rng = np.random.default_rng([seed, index, 1])
    looks = [look for _, look in CLASSES.values()]
    noise = rng.normal(0, _COLOUR_SPREAD, (len(classes), 3))
    colours = np.array([looks[k][0] for k in classes]) + noise
    if variant:
        colours += np.random.default_rng(variant).uniform(-45, 45, 3)
    roughness = np.array([looks[k][1] for k in classes]) * rng.uniform(0.6, 1.4, len(classes))
    grain = rng.standard_normal((height, width), np.float32) * roughness.astype(np.float32)[shapes]
    pixels = colours.astype(np.int16)[shapes]
    pixels += grain.astype(np.int16)[..., None]
    return pixels.clip(0, 255, out=pixels).astype(np.uint8)


def _layout(
    seed: int, index: int, height: int, width: int, variants: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return an (H, W) map of numbered shapes, each shape's class, and the scene's variant."""
    rng, classes = np.random.default_rng([seed, index]), [SKY]
    image = Image.new("L", (width, height))

    def draw(label: int, x: np.ndarray, y: np.ndarray) -> None:
        ImageDraw.Draw(image).polygon(list(zip(x * width, y * height)), len(classes))
        classes.append(label)

    def band(label: int, top: float) -> None:
        x = np.linspace(0, 1, 24)
        y = top + 0.02 * np.sin(rng.uniform(3, 8) * x + rng.uniform(0, 6))
        draw(label, np.r_[x, 1, 0], np.r_[y, 1, 1])

    def blobs(label: int, most: int, level: float) -> None:
        for slot in rng.permutation(4)[: rng.integers(1, most + 1)]:
            turn = np.linspace(0, 2 * np.pi, 32)
            size, lobes = rng.uniform(0.075, 0.105), rng.integers(3, 6)
            radius = size * (1 + 0.12 * np.sin(lobes * turn + slot))
            x, y = (slot + rng.uniform(0.4, 0.6)) / 4, level + rng.uniform(-0.03, 0.03)
            draw(label, x + radius * np.cos(turn), y + 0.8 * radius * np.sin(turn))

    horizon = rng.uniform(0.3, 0.45)
    blobs(CLOUD, 2, horizon / 2.6)
    if rng.random() < 0.5:  # a coast
        band(SAND, horizon)
        band(SEA, horizon + rng.uniform(0.1, 0.18))
        blobs(BOAT, 3, horizon + 0.36)
    else:  # a pasture
        band(TREE, horizon)
        band(SAND, horizon + 0.14)
        band(GRASS, horizon + rng.uniform(0.21, 0.26))
        blobs(SHEEP if rng.random() < 0.5 else COW, 3, horizon + 0.42)
    return np.asarray(image), np.array(classes), int(rng.integers(variants))
