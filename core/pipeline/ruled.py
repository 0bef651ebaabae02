"""Joining tiles into a mask that keeps the rules, whose objects may cross the tiles."""

import numpy as np

from core.data import Prediction, Regions, RuleChange, Runs
from core.pipeline.tiles import Canvas, Tile, Tiling
from core.rules.keeping import Beliefs, keep
from core.rules.rules import Rules


class RuledCanvas(Canvas):
    def __init__(self, tiling: Tiling, rules: Rules) -> None:
        super().__init__(tiling)
        self._rules, self._beliefs = rules, list[Beliefs]()
        self.changes: list[RuleChange] = []

    def add(self, tile: Tile, prediction: Prediction) -> None:
        super().add(tile, prediction)
        if self._rules:
            self._beliefs.append(Beliefs.of(prediction))

    def mask(self) -> Runs:
        """Also sets `changes`, and `unruled`: the mask as it was painted."""
        labels = self.unruled = super().mask()
        if self._rules:
            labels, self.changes = keep(self._rules, labels, self._logits_of, self._tiling.photo)
        return labels

    def _logits_of(self, objects: Regions) -> np.ndarray:
        """(N, K) means over the tiles' own parts, sampled at the middle of each of their runs."""
        tiling = self._tiling
        anchors = np.transpose(np.divmod(objects.anchors, objects.shape[1]))
        anchors = anchors * tiling.shape // objects.shape
        sums = np.zeros((len(objects) + 1, self._rules.class_count + 1))  # and their weight
        for tile, beliefs in zip(tiling.tiles, self._beliefs):
            runs, table = beliefs.numbers, np.c_[beliefs.logits, np.ones(len(beliefs.logits))]
            # Each object's anchor counts too, so that none goes without a sample.
            owned = np.flatnonzero(tile.has(anchors))
            sums[owned] += table[runs.at((anchors[owned] - tile.box[:2]) @ (runs.shape[1], 1))]
            if len(tiling.tiles) > 1:
                rows, lefts = np.divmod(runs.starts, runs.shape[1])
                ends = np.clip(
                    [lefts, lefts + runs.lengths], *np.subtract(tile.own[1::2], tile.box[1])
                )
                middles = np.c_[rows, ends.sum(axis=0) // 2] + tile.box[:2]
                own = tile.has(middles) & (runs.values >= 0)
                found = objects.runs.at(tiling.in_photo(middles[own]))
                np.add.at(sums, found, table[runs.values[own]] * (ends[1] - ends[0])[own, None])
        return sums[:-1, :-1] / sums[:-1, -1:]
