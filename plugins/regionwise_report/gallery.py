"""The images that context helped and hurt most, and the reason for each change."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import core
from regionwise_report.pictures import photo_url

_EACH = 4
_SIDE = 320
_NUMBERED_REGIONS = 60  # with more, changes are grouped by class, since cells have no identity
_GROUPS, _DRIVERS = 6, 3


def gallery(evaluation: core.Evaluation) -> dict[str, list[dict[str, Any]]]:
    tally = evaluation.tally
    change = tally.count("fixed") - tally.count("broken")
    order = np.argsort(-change, kind="stable")
    chosen = {
        "Most helped": [index for index in order[:_EACH] if change[index] > 0],
        "Most hurt": [index for index in order[::-1][:_EACH] if change[index] < 0],
    }
    chosen = {title: indices for title, indices in chosen.items() if indices}
    return {
        title: list(core.parallel_map(lambda index: _example(evaluation, index), indices))
        for title, indices in (chosen or {"Examples": list(order[:_EACH])}).items()
    }


def _example(evaluation: core.Evaluation, index: int) -> dict[str, Any]:
    sample, truth = evaluation.example(evaluation.split.test[index])
    prediction, classes = evaluation.model.predict(sample.photo), evaluation.classes
    scene, labelling, regions = prediction.scene, prediction.labelling, prediction.scene.regions
    photo = core.thumbnail(sample.photo.pixels, _SIDE)
    visual = evaluation.model.without_context(scene)
    maps = {"truth": sample.truth, "visual": visual.labels, "refined": prediction.labels}
    numbered = len(regions) <= _NUMBERED_REGIONS
    return {
        "name": sample.photo.id,
        "fixed": int(evaluation.tally.count("fixed")[index]),
        "broken": int(evaluation.tally.count("broken")[index]),
        "pictures": {"photo": photo_url(photo)}
        | {name: photo_url(core.overlay(photo, maps[name], classes)) for name in maps},
        "marks": _marks(regions) if numbered else [],
        "classes": [
            classes[k]
            for k in np.unique(np.r_[truth[truth >= 0], scene.visual, labelling.labels])[:24]
        ],
        "ruled": sorted(prediction.changes, key=lambda change: -change.area)[:_GROUPS],
        "changes": _changes(scene.visual, labelling, truth, classes, numbered),
    }


def _marks(regions: core.Regions) -> list[tuple[float, float]]:
    """Where to write each region's number, in percent: the middle of a long, central run."""
    region, row, left, right = regions.spans()
    merit = (right - left) - 2 * np.abs(row - regions.centroids[region, 0])
    order = np.lexsort((merit, region))
    best = order[np.r_[np.flatnonzero(np.diff(region[order])), -1]]
    height, width = regions.shape
    return [
        (round(50 * (left[i] + right[i]) / width, 1), round(100 * row[i] / height, 1)) for i in best
    ]


def _changes(
    visual: np.ndarray,
    labelling: core.Labelling,
    truth: np.ndarray,
    classes: Sequence[core.Class],
    numbered: bool,
) -> list[dict[str, Any]]:
    labels = labelling.labels
    changed = np.flatnonzero(labels != visual)
    kinds = changed if numbered else visual[changed] * len(classes) + labels[changed]
    groups = [changed[kinds == kind] for kind in np.unique(kinds)]
    pushes = np.sum([np.zeros(len(labelling.pairs)), *labelling.edge_terms.values()], axis=0)
    changes = []
    for rows in groups if numbered else sorted(groups, key=len, reverse=True)[:_GROUPS]:
        edges = np.isin(labelling.pairs[:, 0], rows)
        sources = labelling.pairs[edges, 1]
        by_source = np.bincount(sources if numbered else labels[sources], pushes[edges])
        drivers = [
            (
                f"region {source} ({classes[labels[source]].name})"
                if numbered
                else f"{classes[source].name} cells",
                share,
            )
            for source, share in _leading(by_source)
        ]
        names = list(labelling.region_terms)
        by_term = np.array([labelling.region_terms[name][rows].sum() for name in names])
        changes.append(
            {
                "subject": f"Region {rows[0]}" if numbered else f"{len(rows):,} cells",
                "before": classes[visual[rows[0]]].name,
                "after": classes[labels[rows[0]]].name,
                "fixed": int((labels[rows] == truth[rows]).sum()),
                "broken": int((visual[rows] == truth[rows]).sum()),
                "drivers": drivers,
                "terms": [(names[term], share) for term, share in _leading(by_term)],
            }
        )
    return changes


def _leading(pushes: np.ndarray) -> list[tuple[int, int]]:
    """The strongest positive pushes, each with its percentage of all the positive ones."""
    total, strongest = pushes.clip(0).sum(), np.argsort(-pushes)[:_DRIVERS]
    return [
        (int(at), round(100 * pushes[at] / total)) for at in strongest if pushes[at] > 0.02 * total
    ]
