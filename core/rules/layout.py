"""How the objects of a mask lie towards each other, and which rules they break."""

from functools import cached_property

import attrs
import numpy as np

from core.data import Regions, Runs
from core.data.directions import fuzzy_degrees
from core.data.patches import components, contacts, patches
from core.errors import DataError
from core.limits import MAX_DIRECTED_PAIRS, MAX_REGIONS
from core.rules.rules import DIRECTED, INSIDE, RELATIONS, TOUCHING, Rules

_THRESHOLD = 0.5  # the share of an object's pixels that must be exceeded
# (8, 4) each of a rule's directions takes the paper's own, and the diagonal on either side of it.
_CONES = ((np.arange(8)[:, None] - np.arange(0, 8, 2) + 1) % 8 < 3).astype(float)


@attrs.frozen(eq=False)
class Patches:
    """The objects of a first mask. Each keeps its shape, and may get another class."""

    regions: Regions

    @cached_property
    def run_edges(self) -> np.ndarray:
        return contacts(self.regions.runs, corners=False)

    @cached_property
    def touching(self) -> np.ndarray:
        """(P, 2) both ways round."""
        return self._between(self.run_edges)

    @cached_property
    def adjacent(self) -> np.ndarray:
        """Likewise, with those that share only a corner."""
        return self._between(contacts(self.regions.runs, corners=True))

    @cached_property
    def frame(self) -> np.ndarray:
        """The indices of the runs that reach the photo's edge."""
        runs, (height, width) = self.regions.runs, self.regions.shape
        row, left = np.divmod(runs.starts, width)
        return np.flatnonzero(
            (row == 0) | (row == height - 1) | (left == 0) | (left + runs.lengths == width)
        )

    def _between(self, runs: np.ndarray) -> np.ndarray:
        first, second = self.regions.runs.values[runs.T].astype(np.int64)
        count, real = len(self.regions), (first != second) & (first >= 0) & (second >= 0)
        first, second = first[real], second[real]
        codes = np.unique(np.r_[first * count + second, second * count + first])
        return np.stack(np.divmod(codes, count), axis=1).astype(np.int32)


@attrs.frozen(eq=False)
class Layout:
    """Patches with labels. Adjacent ones of one label form an object, named by its largest."""

    patches: Patches
    labels: np.ndarray  # (N,)

    @classmethod
    def of(cls, mask: Runs) -> "Layout":
        """`mask` must have a labelled pixel. Raises `DataError` if it has too many objects."""
        numbers, labels = patches(mask)
        if len(labels) > MAX_REGIONS:
            raise DataError(
                f"its {len(labels):,} objects pass the limit of {MAX_REGIONS:,} for rules."
            )
        return cls(Patches(Regions(numbers)), labels)

    @property
    def mask(self) -> Runs:
        return self._painted(self.labels.astype(np.int16)).merged()

    @cached_property
    def owners(self) -> np.ndarray:
        """(N,) the object that each patch is part of."""
        return components(self.patches.adjacent, self.labels.astype(np.int32))

    @cached_property
    def leaders(self) -> np.ndarray:
        """(M,) each object's largest patch."""
        leaders = np.empty(self.owners.max() + 1, np.int64)
        order = np.argsort(self.patches.regions.areas, kind="stable")
        leaders[self.owners[order]] = order
        return leaders

    def facts(self, wanted: np.ndarray) -> np.ndarray:
        """(F, 3) a relation and two patches, for the (relations, K, K) wanted cases that hold."""
        present = np.unique(self.labels)
        found = [_tagged(TOUCHING, *self.patches.touching.T), self._directions(wanted[DIRECTED])]
        found += map(self._enclosed, present[wanted[INSIDE][np.ix_(present, present)].any(axis=0)])
        facts = np.concatenate(found)
        return facts[wanted[facts[:, 0], *self.labels[facts[:, 1:].T]]]

    def breaches(self, rules: Rules) -> np.ndarray:
        """(B, 3) the index of a broken rule, and the patches that break it: two, or one twice."""
        facts, kinds = self.facts(rules.mentioned), self.labels[self.leaders]
        relations, (subjects, others) = facts[:, 0], self.labels[facts[:, 1:].T]
        forbidden = np.c_[rules.never[relations, subjects, others], facts[:, 1:]]
        found, counts = (
            [forbidden[forbidden[:, 0] >= 0]],
            np.bincount(kinds, None, rules.class_count),
        )
        for index, rule in rules.besides_never:
            if counts[rule.subject] > rule.count:
                culprits = kinds == rule.subject
                if rule.kind == "always":
                    holds = (relations == RELATIONS.index(rule.relation)) & (others == rule.other)
                    culprits[self.owners[facts[holds, 1]]] = False
                found.append(_tagged(index, self.leaders[culprits], self.leaders[culprits]))
        return np.concatenate(found)

    def _enclosed(self, kind: int) -> np.ndarray:
        """The objects that lie wholly in the holes of an object of this class."""
        runs, objects = self.patches.regions.runs, np.append(self.owners, -1)
        in_class = np.append(self.labels == kind, False)[runs.values]
        spaces = components(self.patches.run_edges, -in_class.astype(np.int32))
        is_open = np.zeros(spaces.max() + 2, bool)
        is_open[np.append(spaces[self.patches.frame], -1)] = True
        holes = np.full(len(self.leaders) + 1, -1)
        holes[objects[runs.values]] = spaces
        holes[objects[runs.values[is_open[spaces]]]] = -1
        inner = np.flatnonzero(holes[:-1] >= 0)
        # Spaces are numbered in reading order, and above a hole's first pixel lies its wall.
        firsts = runs.starts[np.maximum.accumulate(spaces).searchsorted(holes[inner])]
        walls = objects[runs.at(firsts - runs.shape[1])]
        return _tagged(INSIDE, self.leaders[inner], self.leaders[walls])

    def _directions(self, wanted: np.ndarray) -> np.ndarray:
        kinds, asked = self.labels[self.leaders], np.asarray(wanted.any(axis=0))
        counts = np.bincount(kinds, minlength=len(asked))
        if (total := counts @ asked @ counts) > MAX_DIRECTED_PAIRS:
            raise DataError(
                f"the rules about directions compare {total:,} pairs of its objects, which passes "
                f"the limit of {MAX_DIRECTED_PAIRS:,}."
            )
        if not total:
            return np.empty((0, 3), np.int64)
        found = [
            _crossed(np.flatnonzero(kinds == kind), np.flatnonzero(asked[kind, kinds]))
            for kind in np.unique(kinds)
        ]
        pairs = np.concatenate(found)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        shares = fuzzy_degrees(Regions(self._painted(self.owners).merged()), pairs) @ _CONES
        rows, directions = np.nonzero(shares > _THRESHOLD + 1e-9)
        return _tagged(directions + DIRECTED.start, *self.leaders[pairs[rows].T])

    def _painted(self, values: np.ndarray) -> Runs:
        runs = self.patches.regions.runs
        return runs.with_values(np.append(values, values.dtype.type(-1))[runs.values])


def _tagged(tag: int | np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    rows = np.empty((len(first), 3), np.int64)
    rows[:, 0], rows[:, 1], rows[:, 2] = tag, first, second
    return rows


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.stack([first.repeat(len(second)), np.tile(second, len(first))], axis=1)
