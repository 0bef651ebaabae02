"""Training with AdamW on random batches."""

import numpy as np

import core
from regionwise_mlp import Mlp
from regionwise_mlp.network import Weights, gradients, inputs_of, place_weights

_LONGEST_CODE = 24  # with more classes, the last layer widens a code into their logits
_SHARDS = 2  # of a batch, which run side by side; fixed, so that results do not depend on cores
_PATCHES, _PATCH_CELLS = 16, 512  # a shard of cells: runs of rows, which share their tokens
_PLAIN_ROWS = 128  # a shard of a plain matrix


def train(features: core.Features, labels: np.ndarray, options: Mlp) -> Weights:
    on_tokens, data = isinstance(features, core.TokenFeatures), inputs_of(features)
    runs, length = (_PATCHES, _PATCH_CELLS) if on_tokens else (_PLAIN_ROWS, 1)
    steps = int(np.clip(options.epochs * len(labels) / (_SHARDS * runs * length), *options.steps))
    rng, tokens = np.random.default_rng(options.seed), data.tokens
    scaling = core.Scaling.learn(tokens[:: len(tokens) // 20_000 + 1].astype(np.float32))
    factor = scaling.factor * np.float32(np.sqrt(tokens.shape[1]))
    class_costs = np.maximum(np.bincount(labels), 1e-4 * len(labels)) ** -options.balance
    class_costs = class_costs / class_costs[labels].mean() / (_SHARDS * runs * length)
    class_costs = class_costs.astype(np.float32)
    dropout_masks = rng.random((4096, tokens.shape[1])) >= options.dropout
    kept = dropout_masks * factor / np.float32(1 - options.dropout)

    blend = place_weights() if on_tokens else np.ones(1, np.float32)
    weights = _initial(rng, tokens.shape[1], options.hidden, len(blend), len(class_costs))
    decays = dict.fromkeys(("first", "shared", "codes"), options.decay)
    optimiser = core.AdamW(weights, steps, options.rate, decays)

    def shard(job: tuple[Weights, np.ndarray, int]) -> Weights:
        current, starts, seed = job
        rows = (starts[:, None] + np.arange(min(length, len(labels)))).ravel() % len(labels)
        used, index = _renumbered(data.index[rows], len(tokens))
        batch = tokens[used].astype(np.float32)
        batch -= scaling.mean
        batch *= kept[np.random.default_rng(seed).integers(len(kept), size=len(used))]
        return gradients(
            current, batch, index, data.places[rows], labels[rows], class_costs[labels[rows]]
        )

    for _ in core.progress(range(steps), "mlp"):
        current = _effective(weights, blend)
        jobs = [
            (current, rng.integers(len(labels), size=runs), int(rng.integers(2**31)))
            for _ in range(_SHARDS)
        ]
        shards = list(core.parallel_map(shard, jobs))
        total = {
            name: sum(other[name] for other in shards[1:]) + shards[0][name] for name in shards[0]
        }
        total["shared"] = blend @ total["codes"]
        optimiser.step(total)

    final = _effective(weights, blend)
    first = factor[:, None] * final["first"]  # the scaling moves into the first layer
    return final | {
        "first": first / np.float32(data.scale),
        "first_bias": final["first_bias"] - scaling.mean @ first,
    }


def _initial(
    rng: np.random.Generator, inputs: int, hidden: int, places: int, classes: int
) -> Weights:
    code = min(classes, _LONGEST_CODE)
    weights = {
        "first": rng.normal(0, 0.5 / np.sqrt(inputs), (inputs, hidden)),
        "first_bias": np.zeros(hidden),
        "shared": rng.normal(0, 0.5 / np.sqrt(hidden), (hidden, code)),
        "codes": np.zeros((hidden, places, code)),
        "last": np.eye(code) if code == classes else rng.normal(0, code**-0.5, (code, classes)),
        "last_bias": np.zeros(classes),
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _effective(weights: Weights, blend: np.ndarray) -> Weights:
    """Each place learns only how it differs from a bilinear blend of one shared code."""
    codes = weights["codes"] + blend[:, None] * weights["shared"][:, None]
    return {name: weights[name] for name in weights if name != "shared"} | {"codes": codes}


@core.kernel
def _renumbered(index: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The tokens that an index uses, and the index into just those."""
    number, used, size = np.zeros(count, np.int32), np.empty(index.size, np.int64), 0
    flat = index.reshape(-1)
    for at, token in enumerate(flat):
        if number[token] == 0:
            used[size] = token
            size += 1
            number[token] = size
        flat[at] = number[token] - 1
    return used[:size], index
