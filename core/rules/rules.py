"""What a rule says, and whether several can hold together."""

from collections.abc import Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Literal

import attrs
import numpy as np

RELATIONS = ("touching", "inside", "above", "right of", "below", "left of")
TOUCHING, INSIDE, DIRECTED = 0, 1, slice(2, None)
_CONVERSE = dict(zip(RELATIONS, ("touching", None, "below", "left of", "above", "right of")))


@attrs.frozen
class Rule:
    """`subject never|always relation other`, or `at most count subject`. Classes are positions."""

    kind: Literal["never", "always", "at most"]
    subject: int
    relation: str = attrs.field(default="", validator=attrs.validators.in_(("", *RELATIONS)))
    other: int = 0
    count: int = 0
    line: int = attrs.field(default=0, eq=False)
    text: str = attrs.field(default="", eq=False)

    def __str__(self) -> str:
        return f"line {self.line} ({self.text})"


@attrs.frozen(eq=False)
class Rules:
    items: tuple[Rule, ...] = ()
    class_count: int = 0

    def __len__(self) -> int:
        return len(self.items)

    @cached_property
    def never(self) -> np.ndarray:
        """(relations, K, K) the index of the rule that forbids each case, or -1."""
        table = np.full((len(RELATIONS), self.class_count, self.class_count), -1, np.int32)
        for index, rule in reversed(self.of_kind("never")):
            table[RELATIONS.index(rule.relation), rule.subject, rule.other] = index
        return table

    @cached_property
    def mentioned(self) -> np.ndarray:
        """(relations, K, K) the cases that some rule is about."""
        table = self.never >= 0
        for _, rule in self.of_kind("always"):
            table[RELATIONS.index(rule.relation), rule.subject, rule.other] = True
        return table

    @cached_property
    def besides_never(self) -> list[tuple[int, Rule]]:
        return self.of_kind("always") + self.of_kind("at most")

    def of_kind(self, kind: str) -> list[tuple[int, Rule]]:
        return [(index, rule) for index, rule in enumerate(self.items) if rule.kind == kind]


def contradiction(rules: Sequence[Rule], class_count: int) -> list[Rule]:
    """Some rules that cannot all hold where their classes occur, or none."""
    known = {rule: rule for rule in rules}  # finds the stated rule that equals another
    absent = {rule.subject: rule for rule in rules if rule.kind == "at most" and not rule.count}
    if len(absent) == class_count:
        return list(absent.values())
    demands = [rule for rule in rules if rule.kind == "always" and rule.subject not in absent]
    for rule in demands:
        a, b, converse = rule.subject, rule.other, _CONVERSE[rule.relation] or ""
        opposed = [[Rule("never", a, rule.relation, b)], [Rule("never", b, converse, a)]]
        opposed.append([Rule("at most", b)])
        if rule.relation in RELATIONS[DIRECTED]:
            opposed.append([Rule("always", a, converse, b), Rule("at most", b, count=1)])
        for others in opposed:
            if all(other in known for other in others):
                return [rule, *(known[other] for other in others)]
    for relation in RELATIONS[INSIDE:]:  # one object must be the outermost, the highest, ...
        chain = TopologicalSorter[int]()
        for rule in demands:
            if rule.relation == relation:
                chain.add(rule.other, rule.subject)
        try:
            chain.prepare()
        except CycleError as error:
            return [known[Rule("always", a, relation, b)] for a, b in pairwise(error.args[1])]
    return []
