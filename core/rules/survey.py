"""The rules that a set's own masks keep, and how often they break the user's."""

from collections.abc import Sequence
from functools import partial

import attrs
import numpy as np

from core.data import Class, Sample
from core.errors import DataError
from core.limits import SCRIBBLED
from core.rules.language import worded
from core.rules.layout import Layout
from core.rules.rules import DIRECTED, INSIDE, RELATIONS, TOUCHING, Rule, Rules, contradiction
from core.runtime import cached, parallel_map

_FEWEST_PHOTOS = 3  # that could have broken a rule, for it to be listed
_HIGHEST_COUNT = 3  # in an `at most` rule
_MOST_LISTED = 500
_MOST_OBJECTS = 600  # in a photo whose directions are compared
_HEADER = """\
# Rules that your masks keep, scribbles aside. Delete those that hold only by chance.
# A rule's support is the number of photos that have its classes, and so could have broken it.
"""


@attrs.frozen
class Verdict:
    """How one rule fares on the truth."""

    line: int
    rule: str
    photos: int  # that have its classes
    broken_in: list[str]  # their ids


def verdicts(rules: Rules, samples: Sequence[Sample]) -> list[Verdict]:
    def judge(sample: Sample) -> tuple[set[int], set[int]]:
        if sample.truth_runs.values.max() < 0:
            return set(), set()
        try:
            layout = Layout.of(sample.truth_runs)
            return set(layout.labels.tolist()), set(layout.breaches(rules)[:, 0].tolist())
        except DataError as error:
            raise DataError(f"The mask of {sample.photo.name}: {error}") from error

    judged, found = list(parallel_map(judge, samples, "checking rules")), []
    for index, rule in enumerate(rules.items):
        needed = {rule.subject, rule.other} if rule.kind == "never" else {rule.subject}
        broken = [sample.photo.id for sample, (_, own) in zip(samples, judged) if index in own]
        found.append(Verdict(rule.line, rule.text, sum(needed <= own for own, _ in judged), broken))
    return found


@cached
def rules_file(samples: list[Sample], classes: tuple[Class, ...]) -> str:
    """The text of rules.txt. The best supported rules come first."""
    tally, done = _Tally.empty(len(classes)), 0
    while done < len(samples):  # later photos are asked only about the rules that still stand
        batch = samples[done : 2 * done + 1]
        for layout, facts in parallel_map(partial(_facts, tally.undecided), batch):
            tally.add(layout, facts)
        done += len(batch)
    support = dict(sorted(tally.rules().items(), key=lambda item: -item[1])[:_MOST_LISTED])
    while clash := contradiction(list(support), len(classes)):  # fuzzy relations allow some
        del support[min(clash, key=support.__getitem__)]
    lines = (f"{worded(rule, classes):<47} # support: {count}\n" for rule, count in support.items())
    return _HEADER + "".join(lines)


def _facts(wanted: np.ndarray, sample: Sample) -> tuple[Layout | None, np.ndarray | None]:
    """The layout is None if there are too many objects, and the facts for mere scribbles."""
    truth = sample.truth_runs
    if truth.lengths[truth.values < 0].sum() > SCRIBBLED * truth.size:
        return None, None
    try:
        layout = Layout.of(sample.truth_runs)
    except DataError:
        return None, np.empty(0)
    if len(layout.labels) > _MOST_OBJECTS:
        wanted = wanted.copy()
        wanted[DIRECTED] = False
    return layout, layout.facts(wanted)


@attrs.frozen(eq=False)
class _Tally:
    """Counts of photos."""

    together: np.ndarray  # (K, K) that have both classes
    some: np.ndarray  # (relations, K, K) where an object of the first class has the relation
    every: np.ndarray  # likewise, where all of them do
    most: np.ndarray  # (K,) objects in one photo

    @classmethod
    def empty(cls, count: int) -> "_Tally":
        shapes = (count, count), *[(len(RELATIONS), count, count)] * 2, count
        return cls(*(np.zeros(shape, np.int32) for shape in shapes))

    @property
    def undecided(self) -> np.ndarray:
        return (self.some == 0) | (self.every == self.together.diagonal()[:, None])

    def add(self, layout: Layout | None, facts: np.ndarray | None) -> None:
        if facts is None:
            return
        if layout is None:  # what is not known to hold is not listed
            self.some[:], self.every[:], self.most[:] = 1, -1, _HIGHEST_COUNT + 1
            return
        counts = np.bincount(layout.labels, minlength=len(self.most))
        present = np.ix_(*[np.flatnonzero(counts)] * 2)
        self.together[present] += 1
        np.maximum(self.most, counts, out=self.most)
        if len(layout.labels) > _MOST_OBJECTS:
            self.some[DIRECTED] += np.outer(counts, counts) > 0
        shape = len(RELATIONS), len(layout.labels), len(counts)
        codes = np.ravel_multi_index((*facts.T[:2], layout.labels[facts[:, 2]]), shape)
        relation, subject, other = np.unravel_index(np.unique(codes), shape)
        cases = np.ravel_multi_index((relation, layout.labels[subject], other), self.some.shape)
        cases, objects = np.unique(cases, return_counts=True)
        self.some.flat[cases] += 1
        self.every.flat[cases] += objects == counts[cases // len(counts) % len(counts)]

    def rules(self) -> dict[Rule, int]:
        """Each with its support."""
        photos, distinct = self.together.diagonal(), ~np.eye(len(self.most), dtype=bool)
        never = (self.some == 0) & (self.together >= _FEWEST_PHOTOS) & distinct
        never[TOUCHING] = np.triu(never[TOUCHING])
        never[INSIDE] &= self.some[TOUCHING] > 0  # else it says nothing new
        always = (self.every == photos[:, None]) & (photos >= _FEWEST_PHOTOS)[:, None]
        limited = (self.most <= _HIGHEST_COUNT) & (photos >= _FEWEST_PHOTOS)
        found = {
            Rule("at most", a, count=int(self.most[a])): int(photos[a])
            for a in np.flatnonzero(limited).tolist()
        }
        for r, a, b in np.argwhere(always).tolist():
            found[Rule("always", a, RELATIONS[r], b)] = int(photos[a])
        for r, a, b in np.argwhere(never).tolist():
            found[Rule("never", a, RELATIONS[r], b)] = int(self.together[a, b])
        return found
