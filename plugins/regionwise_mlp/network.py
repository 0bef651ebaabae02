"""The network's two passes.

A token's hidden units give a code for every place around it, and a cell adds up the codes of its
four tokens. So cells are finer than tokens, at about a token's cost. A plain feature matrix is the
case of one token, with one place, for each row.
"""

import attrs
import numpy as np

import core

Weights = dict[str, np.ndarray]
_WINDOW = 8  # places along each side of the area that a token reaches, which is 2 x 2 tokens


@attrs.frozen(eq=False)
class Inputs:
    tokens: np.ndarray  # (T, C)
    scale: float  # of the tokens
    index: np.ndarray  # (N, 4) each region's tokens, or (N, 1) for a plain matrix
    places: np.ndarray  # likewise: where the region lies in each token's window


def inputs_of(features: core.Features) -> Inputs:
    if not isinstance(features, core.TokenFeatures):
        index = np.arange(len(features), dtype=np.int32)[:, None]
        return Inputs(np.asarray(features), 1.0, index, np.zeros_like(index, np.uint8))
    half = _WINDOW // 2
    down, across = (features.offsets.T * half).astype(np.uint8).clip(max=half - 1)
    corners = np.array([half * _WINDOW + half, half * _WINDOW, half, 0], np.uint8)
    places = (down * _WINDOW + across)[:, None] + corners
    return Inputs(features.tokens, features.scale, features.index, places)


def place_weights() -> np.ndarray:
    """A token's bilinear weight at each place of its window."""
    along = 1 - np.abs(np.arange(_WINDOW) + 0.5 - _WINDOW / 2) / (_WINDOW / 2)
    return np.outer(along, along).ravel().astype(np.float32)


def predict(weights: Weights, features: core.Features) -> np.ndarray:
    if weights["codes"].shape[1] == 1:
        features = np.asarray(features)
    elif not isinstance(features, core.TokenFeatures):  # trained on tokens, given their blend
        features = np.asarray(features)[:, : len(weights["first"])]
        weights = weights | {"codes": 4 * weights["codes"].mean(axis=1, keepdims=True)}
    inputs = inputs_of(features)
    tokens = inputs.tokens.astype(np.float32) * np.float32(inputs.scale)
    return forward(weights, tokens, inputs.index, inputs.places)[2]


def forward(
    weights: Weights, tokens: np.ndarray, index: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the tokens' hidden units, and the cells' codes and probabilities."""
    table = weights["codes"]  # (hidden, places, code)
    hidden = np.maximum(tokens @ weights["first"] + weights["first_bias"], 0)
    around = (hidden @ table.reshape(len(table), -1)).reshape(len(tokens), *table.shape[1:])
    if len(index) and not (
        0 <= index.min() <= index.max() < len(around) and places.max() < table.shape[1]
    ):
        raise core.DataError("the features' index does not fit their tokens.")
    codes = _gather(around, index, places)
    return hidden, codes, core.softmax(codes @ weights["last"] + weights["last_bias"])


def gradients(
    weights: Weights,
    tokens: np.ndarray,
    index: np.ndarray,
    places: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
) -> Weights:
    """The gradients of the cross-entropy, with each cell weighted by its cost."""
    table = weights["codes"]
    hidden, codes, errors = forward(weights, tokens, index, places)
    errors[np.arange(len(labels)), labels] -= 1
    errors *= costs[:, None]
    around = np.zeros((len(tokens), *table.shape[1:]), np.float32)
    _scatter(errors @ weights["last"].T, index, places, around)
    around = around.reshape(len(tokens), -1)
    inner = around @ table.reshape(len(table), -1).T
    inner *= hidden > 0
    return {
        "first": tokens.T @ inner,
        "first_bias": inner.sum(axis=0),
        "codes": (hidden.T @ around).reshape(table.shape),
        "last": codes.T @ errors,
        "last_bias": errors.sum(axis=0),
    }


@core.kernel
def _gather(around: np.ndarray, index: np.ndarray, places: np.ndarray) -> np.ndarray:
    codes = np.zeros((len(index), around.shape[2]), np.float32)
    for n in range(len(index)):
        for corner in range(index.shape[1]):
            token, place = np.uint32(index[n, corner]), places[n, corner]
            for c in range(around.shape[2]):
                codes[n, c] += around[token, place, c]
    return codes


@core.kernel
def _scatter(errors: np.ndarray, index: np.ndarray, places: np.ndarray, around: np.ndarray) -> None:
    for n in range(len(index)):
        for corner in range(index.shape[1]):
            token, place = np.uint32(index[n, corner]), places[n, corner]
            for c in range(around.shape[2]):
                around[token, place, c] += errors[n, c]
