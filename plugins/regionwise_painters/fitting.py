"""Fitting the network, as freely and as strongly as held-out photos show to be safe."""

from functools import partial
from itertools import product

import attrs
import numpy as np

import core
from regionwise_painters import Learned
from regionwise_painters.draft import RANKS
from regionwise_painters.evidence import BY_CLASS, WIDTH
from regionwise_painters.network import Weights, forward, gradients

FOLDS = 2
_BATCH, _EPOCHS, _FEWEST_STEPS = 1024, 4, 200
_RATE = 4e-3
_ROBUSTNESS = 0.7  # the loss is (1 - p ** this) / this, so hopeless pixels do not steer the fit
_STRENGTHS = (0.0, 0.4, 0.7, 1.0)


@attrs.frozen
class Style:
    by_class: bool  # whether the network knows the candidates' classes
    decay: float


# Knowing the classes helps where the scores are biased, or a class has a look of its own. With
# few or varied photos, the network would only memorise their errors.
_STYLES = (Style(False, 0.1), Style(True, 1.0))


@attrs.frozen(eq=False)
class Pixels:
    """Labelled pixels that are in doubt."""

    inputs: np.ndarray  # (P, WIDTH)
    logits: np.ndarray  # (P, RANKS)
    classes: np.ndarray  # (P, RANKS)
    truth: np.ndarray
    counts: np.ndarray  # of the scene's pixels that each stands for
    folds: np.ndarray


def fit(painter: Learned, pixels: Pixels, settled: np.ndarray) -> Weights:
    """`settled` is the (K, K) confusion of the pixels that are not in doubt."""
    count = len(settled)
    totals = settled.sum(axis=1) + np.bincount(pixels.truth, pixels.counts, count)
    is_right = (pixels.classes == pixels.truth[:, None]) & (pixels.logits > -1e20)
    costs = pixels.counts * is_right.any(axis=1) / totals[pixels.truth] ** painter.balance
    if min(np.count_nonzero(costs[pixels.folds == fold]) for fold in range(FOLDS)) < _BATCH // 4:
        return {}
    descend = partial(_descend, painter, pixels, is_right, count)

    def held_out(trial: tuple[Style, int]) -> np.ndarray:
        weights = descend(trial[0], costs * (pixels.folds != trial[1]))
        rows = np.flatnonzero(pixels.folds == trial[1])
        chunks = np.array_split(rows, len(rows) // _BATCH + 1)
        inputs = ((pixels.inputs[some].astype(np.float32), pixels.classes[some]) for some in chunks)
        return np.concatenate([forward(weights, *pair)[-1] for pair in inputs])

    trials = list(product(_STYLES, range(FOLDS)))
    changes = {style: np.empty_like(pixels.logits) for style in _STYLES}
    for (style, fold), found in zip(trials, core.parallel_map(held_out, trials)):
        changes[style][pixels.folds == fold] = found

    def miou(choice: tuple[Style, float]) -> float:
        ranks = (pixels.logits + choice[1] * changes[choice[0]]).argmax(axis=1)
        confusion = np.pad(settled.astype(float), [(0, 0), (0, 1)])
        labels = pixels.classes[np.arange(len(ranks)), ranks]
        np.add.at(confusion, (pixels.truth, labels), pixels.counts)
        return core.ious(confusion)[totals > 0].mean()

    style, strength = max(product(_STYLES, _STRENGTHS), key=miou)
    if not strength:
        return {}
    weights = descend(style, costs)
    return weights | {"last": weights["last"] * np.float32(strength)}


def _descend(
    painter: Learned,
    pixels: Pixels,
    is_right: np.ndarray,
    class_count: int,
    style: Style,
    costs: np.ndarray,
) -> Weights:
    rng = np.random.default_rng(painter.seed)
    steps = int(np.clip(_EPOCHS * np.count_nonzero(costs) // _BATCH, _FEWEST_STEPS, painter.steps))
    batches = rng.choice(len(costs), (steps, _BATCH), p=costs / costs.sum())
    sample = pixels.inputs[batches[:20].ravel()].astype(np.float32)
    mean, factor = sample.mean(axis=0), 1 / np.maximum(sample.std(axis=0), 0.5)
    factor[BY_CLASS] *= style.by_class
    weights = _initial(rng, painter.hidden, class_count)
    decays = dict.fromkeys(("first", "second", "last"), style.decay)
    optimiser = core.AdamW(weights, steps, _RATE, decays)
    for batch in batches:
        classes, right = pixels.classes[batch], is_right[batch]
        layers = forward(
            weights, (pixels.inputs[batch].astype(np.float32) - mean) * factor, classes
        )
        beliefs = core.softmax(pixels.logits[batch] + layers[-1])
        trust = (beliefs * right).sum(axis=1, keepdims=True) ** _ROBUSTNESS
        slopes = gradients(weights, layers, classes, (beliefs - right) * trust / _BATCH)
        optimiser.step(slopes)
        weights["last"][:, RANKS:] *= style.by_class
    first = factor[:, None] * weights["first"]  # the scaling moves into the first layer
    return weights | {"first": first, "first_bias": weights["first_bias"] - mean @ first}


def _initial(rng: np.random.Generator, hidden: int, class_count: int) -> Weights:
    """The network starts by changing nothing."""
    weights = {
        "first": rng.normal(0, WIDTH**-0.5, (WIDTH, hidden)),
        "first_bias": np.zeros(hidden),
        "second": rng.normal(0, hidden**-0.5, (hidden, hidden)),
        "second_bias": np.zeros(hidden),
        "last": np.zeros((hidden, RANKS + class_count)),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}
