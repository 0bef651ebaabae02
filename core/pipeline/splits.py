"""Dividing samples into the paper's two training sets and a test set."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Literal, get_args

import attrs
import numpy as np

from core.data import Class, Sample, Samples
from core.errors import ConfigError, DataError

Protocol = Literal["paper", "official"]

_HELD_OUT = 0.2  # the share cut off for a part that a data set lacks


@attrs.frozen(eq=False)
class Split:
    classes: tuple[Class, ...]
    context: list[Sample]  # the paper's first training set
    tuning: list[Sample]  # its second
    test: list[Sample]

    @property
    def training(self) -> list[Sample]:
        return self.context + self.tuning

    @property
    def samples(self) -> list[Sample]:
        return self.training + self.test


def make_split(
    samples: Samples,
    protocol: Protocol,
    seed: int,
    train_images: int | None = None,
    test: bool = True,
) -> Split:
    """With `test=False`, only an official test part is kept out, and the test set is empty."""
    if protocol not in get_args(Protocol):
        raise ConfigError(f"split must be paper or official, not {protocol!r}.")
    if protocol == "paper":
        context, tuning, held_out = divide(samples.items, (1, 1, 2), seed)
    else:
        context, tuning, held_out = (
            [sample for sample in samples if (sample.part or "train") == part]
            for part in ("train", "val", "test")
        )
        if test and not held_out:
            held_out, tuning = tuning, []
        if not context:
            raise DataError(f"{samples.name} has no training part. Use split=paper.")
        if test and not held_out:
            shares = (1 - 2 * _HELD_OUT, _HELD_OUT, _HELD_OUT)
            context, tuning, held_out = divide(context, shares, seed)
        if not tuning:
            # A group that reaches into the test part is not divided a second time.
            tested = {sample.group for sample in held_out} - {None}
            free = [sample for sample in context if sample.group not in tested]
            tuning = divide(
                free if group_count(free) > 1 else context, (1 - _HELD_OUT, _HELD_OUT), seed
            )[1]
            cut_off = set(tuning)
            context = [sample for sample in context if sample not in cut_off]
    if train_images is not None and train_images < len(context) + len(tuning):
        for_tuning = max(1, round(train_images * len(tuning) / (len(context) + len(tuning))))
        context = draw(context, max(1, train_images - for_tuning), seed)
        tuning = draw(tuning, for_tuning, seed)
    return Split(samples.classes, context, tuning, held_out if test else [])


def divide(samples: Sequence[Sample], shares: Sequence[float], seed: int) -> list[list[Sample]]:
    """Deal whole groups, stratum by stratum, each to the part that is furthest below its share."""
    groups = _shuffled_groups(samples, seed)
    if len(groups) < len(shares):
        raise DataError(
            f"A split into {len(shares)} parts needs {len(shares)} different labelled photos, but "
            f"there are {len(groups)}. Duplicates and runs of frames count as one."
        )
    wanted = np.array(shares) / sum(shares)
    sizes = np.zeros(len(shares))
    parts: list[list[list[int]]] = [[] for _ in shares]
    for group in groups:
        neediest = int((wanted * (sizes.sum() + len(group)) - sizes).argmax())
        parts[neediest].append(group)
        sizes[neediest] += len(group)
    for part in parts:
        if not part:
            part.append(max(parts, key=len).pop())
    return [[samples[index] for index in sorted(chain(*part))] for part in parts]


def draw(samples: Sequence[Sample], count: int, seed: int) -> list[Sample]:
    """`count` of the samples, spread evenly over strata and groups."""
    order = [index for group in _shuffled_groups(samples, seed) for index in group]
    picks = (np.arange(count) + 0.5) * len(order) / count
    return [samples[index] for index in sorted({order[int(pick)] for pick in picks})]


def group_count(samples: Sequence[Sample]) -> int:
    return len(_shuffled_groups(samples, 0))


def _shuffled_groups(samples: Sequence[Sample], seed: int) -> list[list[int]]:
    """Each group's indices, in a random order that keeps each stratum together."""
    rng = np.random.default_rng(seed)
    groups: dict[object, list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        groups[(index,) if sample.group is None else sample.group].append(index)
    members = list(groups.values())
    strata: dict[str | None, list[list[int]]] = defaultdict(list)
    for position in rng.permutation(len(members)):
        strata[samples[members[position][0]].stratum].append(members[position])
    return [group for stratum in strata.values() for group in stratum]
