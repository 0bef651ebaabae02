"""A labelled shape, whichever tool drew it, and how shapes become a map of class keys."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import attrs
import numpy as np
from PIL import Image, ImageDraw

import core

UNPAINTED = -2  # the key of pixels that no shape covers
LINE_WIDTH, POINT_RADIUS = 10, 5  # labelme's
_FARTHEST = 1e6  # pixels; drawing libraries overflow or stall far beyond
_ELLIPSE_CORNERS = 180

Size = tuple[int, int]  # height and width
Patch = tuple[int, int, np.ndarray]  # left, top, and a boolean mask to put there
Kind = Literal["polygon", "box", "ellipse", "circle", "line", "point", "mask"]


def points_of(coordinates: object) -> np.ndarray:
    """Return (P, 2) x and y. Raises `ValueError` for a point far outside any image."""
    points = np.array(coordinates, float).reshape(-1, 2)
    if not (np.abs(points) < _FARTHEST).all():
        raise ValueError("a point lies far outside its image")
    return points


def has_area(points: np.ndarray) -> bool:
    return len(points) >= 3 and np.linalg.matrix_rank(points - points[0]) == 2


def checked_size(size: Size) -> Size:
    if min(size) < 1 or size[0] * size[1] > core.MAX_PIXELS:
        raise ValueError(f"its size {size[1]}x{size[0]} is outside 1 to {core.MAX_PIXELS:,} pixels")
    return size


@attrs.frozen
class Shape:
    """A box has two opposite corners, an ellipse its centre and radii, and a circle its centre
    and a point on its rim. A mask has a function that decodes it, given the photo's size.
    """

    names: tuple[str, ...]  # of its class; some tools allow none, or several
    kind: Kind
    points: np.ndarray = attrs.field(
        default=(), converter=points_of, eq=attrs.cmp_using(eq=np.array_equal)
    )
    degrees: float = attrs.field(default=0.0, converter=float)  # clockwise, about its centre
    about_corner: bool = False  # a box turns about its first corner instead
    mask: partial[Patch] | None = attrs.field(default=None, eq=lambda mask: mask and mask.args)

    @property
    def name(self) -> str:
        return "+".join(self.names)

    @property
    def is_degenerate(self) -> bool:
        match self.kind:
            case "polygon":
                return not has_area(self.points)
            case "box":
                return not np.ptp(self.points, axis=0).all()
            case "ellipse":
                return not self.points[1].all()
            case "line":
                return len(self.points) < 2
        return False


@attrs.frozen(kw_only=True)
class Style:
    outlines: bool = False  # whether an area includes each pixel on its outline, as in labelme
    percent: bool = False  # whether coordinates are percentages of the photo's sides
    line_width: int = LINE_WIDTH


@core.cached
def draw(
    shapes: Sequence[Shape], keys: Sequence[int], size: Size | Path, style: Style, source: str
) -> core.Runs:
    """Paint each shape's key, later ones on top, at a size or at that of an upright photo."""
    size = core.upright_shape(size) if isinstance(size, Path) else size
    with core.reading(f"its annotation in {source}", "shapes"):
        image = Image.new("I", checked_size(size)[::-1], UNPAINTED)
        pen = ImageDraw.Draw(image)
        for shape, key in zip(shapes, keys):
            points = shape.points * size[::-1] / 100 if style.percent else shape.points
            if shape.kind == "line":
                pen.line(points.ravel().tolist(), key, style.line_width)
            elif shape.kind == "point":
                for point in points:
                    pen.ellipse([*point - POINT_RADIUS, *point + POINT_RADIUS], key, key)
            elif shape.kind == "circle":
                radius = np.linalg.norm(points[1] - points[0])
                pen.ellipse([*points[0] - radius, *points[0] + radius], key, key)
            elif style.outlines and shape.kind == "box":
                pen.rectangle([*points.min(axis=0), *points.max(axis=0)], key, key)
            elif style.outlines and shape.kind == "polygon":
                pen.polygon(points.ravel().tolist(), key, key)
            else:
                patch = shape.mask(size) if shape.mask else _fill(_corners(shape, points), size)
                pen.bitmap(patch[:2], Image.fromarray(patch[2]), key)
        return core.Runs.encode(np.asarray(image))


def _corners(shape: Shape, points: np.ndarray) -> np.ndarray:
    """Return a polygon, box or ellipse as a polygon."""
    if shape.kind == "polygon":
        return points
    if shape.kind == "box":
        (left, top), (right, bottom) = points
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        pivot = points[0] if shape.about_corner else points.mean(axis=0)
    else:
        pivot, radii = points
        angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
        corners = pivot + radii * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    cos, sin = np.cos(np.radians(shape.degrees)), np.sin(np.radians(shape.degrees))
    return pivot + (corners - pivot) @ [[cos, sin], [-sin, cos]]


def _fill(corners: np.ndarray, size: Size) -> Patch:
    """Fill the pixels whose centres lie in a polygon, working only within its box."""
    from pycocotools import mask as rle

    if not (np.abs(corners) < 4 * max(size)).all():
        raise ValueError("a shape lies far outside its image")
    first = np.floor(corners.min(axis=0)).clip(0, size[::-1])
    width, height = (np.ceil(corners.max(axis=0)).clip(0, size[::-1]) - first + 1).astype(int)
    encoded = rle.frPyObjects([(corners - first).ravel().tolist()], int(height), int(width))
    return int(first[0]), int(first[1]), rle.decode(encoded[0]).view(bool)
