"""Which class each channel or label stands for, after classes were renamed, merged or ignored."""

from collections.abc import Sequence

import numpy as np

import core


def own_classes(classes: Sequence[core.Class]) -> list[core.Class]:
    """The data set's classes before any were renamed or merged."""
    own = [member for kind in classes for member in kind.members or [kind]]
    return sorted(own, key=lambda kind: kind.id) if len(own) > len(classes) else own


def positions(classes: Sequence[core.Class]) -> dict[str, int]:
    """Each class's position, by its name and by the names that it had."""
    former = {member.name: k for k, kind in enumerate(classes) for member in kind.members}
    return {kind.name: k for k, kind in enumerate(classes)} | former


def exact_order(classes: Sequence[core.Class], count: int) -> list[str]:
    """Channels follow the list of classes, or else their ids. Empty if neither fits."""
    for listed in (own_classes(classes), classes):
        if len(listed) == count:
            return [kind.name for kind in listed]
        if max(kind.id for kind in listed) + 1 == count:
            return _by_id(listed, range(count))
    return []


def possible_orders(classes: Sequence[core.Class], count: int) -> list[list[str]]:
    """The likeliest first. An ignored class leaves a spare channel, and ids may count from 1."""
    own = own_classes(classes)
    ids = [kind.id for kind in own]
    orders = [exact_order(classes, count)] + [
        _by_id(own, range(first, first + count))
        for first in (0, 1)
        if first <= min(ids) and max(ids) < first + count
    ]
    return [order for at, order in enumerate(orders) if order and order not in orders[:at]]


def merging(names: Sequence[str], classes: Sequence[core.Class], source: str) -> np.ndarray:
    """(channels, K) ones. A channel of another class is dropped, but every class needs one."""
    position = positions(classes)
    columns = np.equal.outer([position.get(name, -1) for name in names], range(len(classes)))
    for kind, column in zip(classes, columns.T):
        if not column.any():
            raise core.DataError(f"{source}: it has no score for the class '{kind.name}'.")
    return columns.astype(np.float32)


def _by_id(classes: Sequence[core.Class], ids: range) -> list[str]:
    names = {kind.id: kind.name for kind in classes}
    return [names.get(number, "") for number in ids]
