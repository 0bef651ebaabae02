"""Attention to a token's surroundings in full, and to a sample of the rest of the photo.

Its cost grows with the tokens, and not with their square. Each far token that is sampled counts for
those that are not, so the sums are estimates of the exact ones.
"""

import functools
from typing import NamedTuple

import numpy as np

import core
from regionwise_dinov2.graph import HEAD
from regionwise_dinov2.products import COLUMNS, ROWS, multiply

_NEAR = 0.6  # the share of a window's keys that are its nearest tokens
_GOLDEN = 0.618034
# The integers' ranges. No sum over a head, or over 1,024 keys, overflows 32 bits.
_SIGNALS, _VALUES, _WEIGHTS = 4095, 511, 4095


class Windows(NamedTuple):
    """Groups of tokens that attend to the same keys. Token 0 is the class token."""

    queries: np.ndarray  # (W, COLUMNS)
    keys: np.ndarray  # (W, K)
    biases: np.ndarray  # (W, K) log2 of the number of tokens that a key stands for


@functools.lru_cache(maxsize=256)
def windows(rows: int, columns: int, keys: int, layer: int) -> Windows:
    """Each layer samples other far tokens, so that their errors do not add up."""
    queries, by_distance = _neighbourhoods(rows, columns)
    count = min(keys - 1, rows * columns)
    chosen = np.zeros((len(queries), -(-(count + 1) // ROWS) * ROWS), np.int64)
    shares = np.full(chosen.shape, 1e-30, np.float32)
    shares[:, : count + 1] = 1
    for window, order in enumerate(by_distance):
        near = round(_NEAR * count) if window else 0
        step = (len(order) - near) / max(1, count - near)
        far = (np.arange(count - near) + (layer * _GOLDEN) % 1) * step
        chosen[window, 1 : count + 1] = np.r_[order[:near], order[near + far.astype(int)]]
        shares[window, near + 1 : count + 1] = step
    return Windows(queries, chosen, np.log2(shares))


@functools.lru_cache(maxsize=32)
def _neighbourhoods(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Near-square windows along a snaking path, and all tokens by their distance from each."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    strip = row * max(1, round(rows / COLUMNS**0.5)) // rows
    path = np.lexsort((row, np.where(strip % 2, -column, column), strip))
    members = np.pad(path, (0, -len(path) % COLUMNS), "edge").reshape(-1, COLUMNS)
    orders = [np.arange(len(path)), *(_by_distance(row, column, some) for some in members)]
    return np.vstack([np.zeros(COLUMNS, int), members + 1]), np.array(orders) + 1


@core.kernel
def _by_distance(row: np.ndarray, column: np.ndarray, members: np.ndarray) -> np.ndarray:
    squares = np.full(len(row), 1 << 30)
    for member in members:
        for at in range(len(row)):
            square = (row[at] - row[member]) ** 2 + (column[at] - column[member]) ** 2
            squares[at] = min(squares[at], square)
    return np.argsort(squares, kind="mergesort")


def attend(signals: np.ndarray, windows: Windows) -> np.ndarray:
    """From (T, 3 x width) queries, keys and values to (T, width)."""
    signals = signals.reshape(len(signals), 3, -1, HEAD)
    out = np.empty((len(signals), signals.shape[2], HEAD), np.float32)
    list(core.parallel_map(functools.partial(_head, signals, windows, out), range(out.shape[1])))
    return out.reshape(len(out), -1)


@core.fast_kernel
def _head(signals: np.ndarray, windows: Windows, out: np.ndarray, head: int) -> None:
    queries, query_unit = _integers(signals, 0, head, _SIGNALS)
    keys, key_unit = _integers(signals, 1, head, _SIGNALS)
    values, value_unit = _integers(signals, 2, head, _VALUES)
    unit = np.float32(query_unit * key_unit / np.sqrt(HEAD) / np.log(2))
    query_pairs, key_pairs, count = (
        queries.view(np.int32),
        keys.view(np.int32),
        windows.keys.shape[1],
    )
    # A window's queries lie along the columns, so that no softmax sums across a vector.
    asking, asked = np.empty((HEAD // 2, COLUMNS), np.int32), np.empty((count, HEAD // 2), np.int32)
    logits, weights = (
        np.empty((count, COLUMNS), np.int32),
        np.empty((count // 2, COLUMNS), np.int32),
    )
    offered, sums = np.empty((count // 2, HEAD), np.int32), np.empty((HEAD, COLUMNS), np.int32)
    for window in range(len(windows.keys)):
        own, others = windows.queries[window], windows.keys[window]
        for at in range(COLUMNS):
            token = np.uint64(own[at])
            for pair in range(HEAD // 2):
                asking[pair, at] = query_pairs[token, pair]
        for at in range(count):
            token = np.uint64(others[at])
            for pair in range(HEAD // 2):
                asked[at, pair] = key_pairs[token, pair]
        for at in range(count // 2):
            first, second = values[others[2 * at]], values[others[2 * at + 1]]
            for channel in range(HEAD):
                offered[at, channel] = _paired(first[channel], second[channel])
        multiply(asked, asking, logits)
        totals = _exponentials(logits, unit, windows.biases[window], weights)
        multiply(offered.T, weights, sums)
        for at in range(COLUMNS):
            token, factor = np.uint64(own[at]), value_unit / totals[at]
            for channel in range(HEAD):
                out[token, head, channel] = np.float32(sums[channel, at]) * factor


@core.fast_kernel
def _integers(
    signals: np.ndarray, role: int, head: int, most: int
) -> tuple[np.ndarray, np.float32]:
    """(T, HEAD) int16 of at most this size, and what 1 of them is worth."""
    largest, integers = np.full(HEAD, 1e-9, np.float32), np.empty((len(signals), HEAD), np.int16)
    for token in range(len(signals)):
        for channel in range(signals.shape[3]):
            largest[channel] = max(largest[channel], abs(signals[token, role, head, channel]))
    factor = np.float32(most / largest.max())
    for token in range(len(signals)):
        for channel in range(signals.shape[3]):
            integers[token, channel] = np.int32(
                np.rint(signals[token, role, head, channel] * factor)
            )
    return integers, np.float32(1) / factor


@core.fast_kernel
def _exponentials(
    logits: np.ndarray, unit: np.float32, biases: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Fill pairs of weights, 2 ** (unit x logit + bias) to scale, and return the columns' sums."""
    tops, totals = np.full(COLUMNS, -1e30, np.float32), np.zeros(COLUMNS, np.float32)
    for key in range(len(logits)):
        bias = biases[key]
        for at in range(logits.shape[1]):
            tops[at] = max(tops[at], np.float32(logits[key, at]) * unit + bias)
    for pair in range(len(weights)):
        one, two = biases[2 * pair], biases[2 * pair + 1]
        for at in range(logits.shape[1]):
            first = _weight(tops[at] - one - np.float32(logits[2 * pair, at]) * unit)
            second = _weight(tops[at] - two - np.float32(logits[2 * pair + 1, at]) * unit)
            weights[pair, at] = _paired(np.int32(first), np.int32(second))
            totals[at] += first + second
    return totals


@core.fast_kernel
def _weight(below: np.float32) -> np.float32:
    """About _WEIGHTS x 2 ** -below, as a whole number. A polynomial gives its 16th root."""
    x = np.minimum(below, np.float32(14))
    root = np.float32(1) + x * (
        np.float32(-0.043298) + x * (np.float32(9.23e-4) - x * np.float32(1.0848e-5))
    )
    for _ in range(4):
        root *= root
    return np.rint(root * np.float32(_WEIGHTS))


@core.kernel
def _paired(low: np.int32, high: np.int32) -> np.int32:
    return np.int32(np.int32(low) & 0xFFFF | np.int32(high) << 16)
