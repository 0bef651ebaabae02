"""A sequence whose items are too large to keep."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs


@attrs.frozen(eq=False)
class Lazy(Sequence[Any]):
    """`make(item)` for each item, made on every access so that none stays in memory."""

    make: Callable[[Any], Any]
    items: list[Any]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        chosen = self.items[index]
        return Lazy(self.make, chosen) if isinstance(index, slice) else self.make(chosen)

    def __add__(self, other: "Lazy") -> "Lazy":
        return Lazy(self.make, self.items + other.items)

    def then(self, function: Callable[[Any], Any]) -> "Lazy":
        return Lazy(partial(_composed, self.make, function), self.items)


def _composed(first: Callable[[Any], Any], second: Callable[[Any], Any], item: Any) -> Any:
    return second(first(item))
