"""What each interface must return. Both a run and `core.testing` check this."""

from typing import Any

import numpy as np

from core.data import Labelling, Photo, Prediction, Regions, Relations, Samples, Scene
from core.data.features import Features, TokenFeatures


class BrokenContract(Exception):
    """Its text completes the sentence "The component returned ..."."""


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise BrokenContract(otherwise)


def _instance(value: Any, cls: type) -> None:
    _require(isinstance(value, cls), f"a {type(value).__name__}, not a core.{cls.__name__}")


def _table(value: Any, rows: int, what: str) -> np.ndarray:
    array = np.asarray(value)
    _require(array.dtype.kind in "biuf", f"{what} of type {array.dtype}, not numbers")
    fits = array.ndim == 2 and len(array) == rows
    _require(fits, f"{what} of shape {array.shape}, not {rows} rows")
    _require(np.isfinite(array).all(), f"{what} with NaN or infinite values")
    return array


def _fractions(value: Any, rows: int, what: str) -> np.ndarray:
    array = _table(value, rows, what)
    inside = -1e-4 <= array.min(initial=0) <= array.max(initial=0) <= 1.0001
    _require(inside, f"{what} outside 0..1")
    return array


def samples(value: Any) -> Samples:
    _instance(value, Samples)
    return value


def regions(value: Any, photo: Photo) -> Regions:
    _instance(value, Regions)
    _require(value.shape == photo.shape, f"a map of shape {value.shape} for a {photo.shape} photo")
    return value


def features(value: Any, count: int) -> Features:
    if not isinstance(value, TokenFeatures):
        array = _table(value, count, "features")
        _require(array.shape[1], "features with no column")
        return array
    _require(len(value) == count, f"features for {len(value)} regions, not {count}")
    finite = np.isfinite(value.tokens).all() and np.isfinite(value.local).all()
    _require(finite, "features with NaN or infinite values")
    return value


def scores(value: Any, count: int, trained: np.ndarray) -> np.ndarray:
    """The scores with a column for every class, including those that training did not contain."""
    array = _fractions(value, count, "scores")
    width, class_count = array.shape[1], len(trained)
    seen = np.flatnonzero(trained)
    fits = width == len(seen) or seen.max() < width <= class_count
    _require(fits, f"scores with {width} columns for {class_count} classes")
    full = np.zeros((count, class_count), np.float32)
    full[:, seen if width == len(seen) else slice(width)] = array
    return full.clip(0, 1, out=full)


def relations(value: Any, regions: Regions) -> Relations:
    _instance(value, Relations)
    _pairs(value.pairs, len(regions))
    return value.measured(regions)


def labelling(value: Any, count: int, class_count: int) -> Labelling:
    _instance(value, Labelling)
    labels = value.labels
    _require(labels.shape == (count,), f"labels of shape {labels.shape} for {count} regions")
    _require(np.isfinite(labels).all(), "labels with NaN or infinite values")
    _integers(labels, 0, class_count)
    if value.probabilities is not None:
        width = _fractions(value.probabilities, count, "probabilities").shape[1]
        _require(width == class_count, f"probabilities with {width} columns, not {class_count}")
    _pairs(value.pairs, count)
    for terms, size in ((value.region_terms, count), (value.edge_terms, len(value.pairs))):
        for name, term in terms.items():
            _require(np.shape(term) == (size,), f"a term '{name}' that is not of shape ({size},)")
            _require(np.isfinite(term).all(), f"a term '{name}' with NaN or infinite values")
    return value


def prediction(value: Any, scene: Scene) -> Prediction:
    _instance(value, Prediction)
    shape = value.runs.shape
    _require(shape == scene.regions.shape, f"a mask of shape {shape}, not {scene.regions.shape}")
    _integers(value.runs.values, -1, scene.scores.shape[1])
    return value


def _integers(labels: np.ndarray, lowest: int, class_count: int) -> None:
    _require(labels.dtype.kind in "iu", f"labels of type {labels.dtype}, not integers")
    inside = lowest <= labels.min() <= labels.max() < class_count
    _require(inside, f"labels outside {lowest}..{class_count - 1}")


def _pairs(pairs: np.ndarray, count: int) -> None:
    inside = len(pairs) == 0 or 0 <= pairs.min() <= pairs.max() < count
    _require(inside, f"pairs outside regions 0..{count - 1}")
