"""The objects of a painted mask, and what speaks for and against each."""

import attrs
import numpy as np

import core

_RIVALS = 200  # the largest of a class, among which each object's nearest fellow is sought


@attrs.frozen(eq=False)
class Suspects:
    regions: core.Regions
    labels: np.ndarray  # (N,)
    hosts: np.ndarray  # (N,) the larger neighbour that each would join, or else itself
    values: np.ndarray  # (N, D) size, shape, beliefs, touching and enclosure

    @classmethod
    def of(cls, prediction: core.Prediction) -> "Suspects | None":
        """None if there is nothing to choose, or the mask is too ragged to be made of objects."""
        numbers, labels = core.patches(prediction.runs)
        if not 1 < len(labels) <= core.MAX_REGIONS:
            return None
        regions, rows = core.Regions(numbers), np.arange(len(labels))
        areas, (touching, lengths) = regions.areas, regions.borders
        beliefs, highest = _beliefs(prediction, regions, labels)
        appeal = lengths * np.sqrt(beliefs[touching[:, 0], labels[touching[:, 1]]])
        appeal[areas[touching[:, 1]] <= areas[touching[:, 0]]] = 0  # no two may join each other
        order = np.argsort(appeal, kind="stable")[np.count_nonzero(appeal == 0) :]
        hosts, shared = rows.copy(), np.zeros(len(rows))
        hosts[touching[order, 0]], shared[touching[order, 0]] = touching[order, 1], lengths[order]

        cell, own = prediction.scene.regions.areas.mean(), beliefs[rows, labels]
        margins = np.add.reduceat(prediction.margins.ravel(), numbers.starts)
        scaled = [
            areas / cell,
            areas[hosts] / cell,
            np.bincount(labels, areas * own**4)[labels] / cell + 0.01,  # sure pixels of its class
            _gaps(regions, labels) / np.sqrt(cell) + 0.3,
            regions.compactness,
            own,
            1.001 - own,
            1.001 - highest,
            beliefs[rows, labels[hosts]],
            np.bincount(numbers.values + 1, margins)[1:] / areas + 0.01,
        ]
        height = regions.centroids[:, 0] / regions.shape[0]
        columns = *np.log(scaled), shared / regions.perimeters, regions.enclosers >= 0, height
        return cls(regions, labels, hosts, np.stack(columns, axis=1, dtype=np.float32))

    @property
    def classes(self) -> np.ndarray:
        """(N, 2) each object's own, and its host's."""
        return np.c_[self.labels, self.labels[self.hosts]]

    def without(self, going: np.ndarray) -> np.ndarray:
        """(N,) the labels, once the (N,) going objects have joined their hosts."""
        hosts = np.where(going, self.hosts, np.arange(len(going)))
        while (hosts[hosts] != hosts).any():
            hosts = hosts[hosts]
        return self.labels[hosts]


def _beliefs(
    prediction: core.Prediction, regions: core.Regions, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(N, K) each object's mean probabilities, and (N,) the highest for its own class."""
    scene, labelling = prediction.scene, prediction.labelling
    table = scene.scores if labelling.probabilities is None else labelling.probabilities
    sums, highest = np.zeros((len(labels), table.shape[1])), np.zeros(len(labels))
    _pool(*regions.runs.overlay(scene.regions.runs), table, labels, sums, highest)
    return (sums / regions.areas[:, None]).clip(1e-4, 1), highest.clip(max=1)


@core.kernel
def _pool(
    objects: np.ndarray,
    cells: np.ndarray,
    pixels: np.ndarray,
    table: np.ndarray,
    labels: np.ndarray,
    sums: np.ndarray,
    highest: np.ndarray,
) -> None:
    for n, cell, count in zip(objects, cells, pixels):
        if n >= 0 and cell >= 0:
            highest[n] = max(highest[n], table[cell, labels[n]])
            for k in range(table.shape[1]):
                sums[n, k] += count * table[cell, k]


def _gaps(regions: core.Regions, labels: np.ndarray) -> np.ndarray:
    """(N,) from each object's box to the nearest box of a larger one of its class."""
    areas, boxes, far = regions.areas, regions.boxes, max(regions.shape)
    gaps = np.empty(len(areas))
    for kind in np.unique(labels):
        own = np.flatnonzero(labels == kind)
        rivals = own[np.argsort(-areas[own], kind="stable")[:_RIVALS]]
        mine, theirs = boxes[own, None], boxes[rivals]
        apart = np.maximum(mine[..., :2] - theirs[:, 2:], theirs[:, :2] - mine[..., 2:])
        is_larger = areas[rivals] > areas[own, None]
        gaps[own] = apart.max(axis=2).clip(0).min(axis=1, initial=far, where=is_larger)
    return gaps
