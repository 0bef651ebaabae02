"""The analyses of the paper's section VI, as tables. The report draws its figures from them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import core
from core import Combination, Comparison, Signed, Table
from regionwise_paper.published import COLUMNS, TABLE_IV

_FEW_REGIONS, _MANY_REGIONS = 4, 10  # the paper's thresholds in Table VII
_VISUAL_KEYS = ["dataset", "features", "classifier"]  # runs that share them share visual labels


def tables(study: Comparison) -> list[Table]:
    """The paper's Tables III to VII, and the data of its Figs. 5 to 12."""
    analyses = (
        _data, _accuracy, _spatial_context_factor, _times, _refiners,
        _per_class, _by_region_count, _half_context,
    )  # fmt: skip
    return [analysis(study) for analysis in analyses]


def _data(study: Comparison) -> Table:
    header = ["dataset", "first training set", "second training set", "test set"]
    header += [
        "regions an image",
        "unknown (%)",
        "best pixel accuracy (%)",
        "classes",
        "class names",
    ]
    rows = []
    for profile in study.profiles:
        figures = [
            (run.count("regions").mean(), 100 * run.unknown_share, 100 * run.best_pixel_accuracy)
            for run in study.select(dataset=profile.name)[0].tallies
        ]
        classes = (len(profile.classes), ", ".join(profile.classes))
        rows.append([profile.name, *profile.sizes, *np.mean(figures, axis=0), *classes])
    return Table("table3_data", "Table III. The data", header, rows, "Regions are the test set's.")


def _accuracy(study: Comparison) -> Table:
    columns = ["visual", *study.values("refiner")]
    keys = map(_visual, study.combinations)
    visuals = {key: dict(zip(COLUMNS, TABLE_IV.get(key, ()))) for key in keys}
    quoted = [name for name in max(visuals.values(), key=len, default={}) if name in columns]
    rows = []
    for key, theirs in visuals.items():
        alike = study.select(**dict(zip(_VISUAL_KEYS, key)))
        ours = {runs.keys["refiner"]: 100 * runs.mean("refined") for runs in alike}
        ours["visual"] = 100 * alike[0].mean("visual")
        row = [*key, *(ours.get(name, "") for name in columns)]
        rows.append(row + [theirs.get(name, "") for name in quoted])
    header = [*_VISUAL_KEYS, *columns, *(f"paper: {name}" for name in quoted)]
    note = "The paper's figures come from its own regions and an unpublished split."
    title = "Table IV. Region accuracy (%)"
    return Table("table4_accuracy", title, header, rows, note if quoted else "")


def _visual(runs: Combination) -> Any:
    return tuple(runs.keys[key] for key in _VISUAL_KEYS)


def _spatial_context_factor(study: Comparison) -> Table:
    rows = []
    for profile in study.profiles:
        factors = profile.spatial_context_factor
        rows += [[profile.name, profile.classes[k], factors[k]] for k in np.argsort(factors)]
        rows.append([profile.name, "weighted average", _weighted(factors, profile.frequency)])
    title, note = "Table V. Spatial Context Factor", "Low means a well-defined place in the scene."
    return Table("table5_spatial_context_factor", title, ["dataset", "class", "SCF"], rows, note, 4)


def _times(study: Comparison) -> Table:
    rows = []
    for dataset, refiner, combinations in _by_refiner(study):
        fitting = _mean([record.fit_seconds for runs in combinations for record in runs.records])
        refining = _mean([tally.seconds for runs in combinations for tally in runs.tallies])
        rows.append([dataset, refiner, fitting, refining])
    header = ["dataset", "refiner", "training", "evaluation"]
    note = "Means over runs, as first computed. Training includes any held-out scores that it read."
    return Table("table6_times", "Table VI. Time in the refiner (seconds)", header, rows, note)


def _refiners(study: Comparison) -> Table:
    header = ["dataset", "refiner", "mean gain", "classes most helped", "well-defined classes"]
    header += ["other classes", "weak classes", f"under {_FEW_REGIONS} regions"]
    header += [f"{_MANY_REGIONS} or more regions", "worst change with half the data"]
    profiles, rows = {profile.name: profile for profile in study.profiles}, []
    for dataset, refiner, combinations in _by_refiner(study):
        visual, refined = _class_accuracy(combinations)
        gains, factors = refined - visual, profiles[dataset].spatial_context_factor
        helped = [profiles[dataset].classes[k] for k in np.argsort(-gains)[:3] if gains[k] > 0]
        subsets = (_lower_half(factors), ~_lower_half(factors), _lower_half(visual))
        regions, known, change = _per_image(combinations)
        sizes = (regions < _FEW_REGIONS, regions >= _MANY_REGIONS)
        row = [dataset, refiner, Signed(100 * _mean([runs.gain().value for runs in combinations]))]
        row += [", ".join(helped), *(Signed(_weighted(gains, subset)) for subset in subsets)]
        row += [Signed(100 * _ratio(change[size].sum(), known[size].sum())) for size in sizes]
        rows.append([*row, Signed(min(map(_half_change, combinations)))])
    note = (
        "Gains in points. Well-defined classes are the half with the lower Spatial Context Factor, "
        "and weak classes the half with the lower visual accuracy."
    )
    return Table("table7_refiners", "Table VII. The refiners compared", header, rows, note)


def _per_class(study: Comparison) -> Table:
    rows = [
        [*_visual(runs), runs.keys["refiner"], *figures]
        for runs in study.combinations
        for figures in zip(runs.tallies[0].classes, *_class_accuracy([runs]))
    ]
    header = [*_VISUAL_KEYS, "refiner", "class", "visual", "refined"]
    return Table("fig5_per_class", "Figs. 5-10. Region accuracy by class (%)", header, rows)


def _by_region_count(study: Comparison) -> Table:
    rows = []
    for refiner in study.values("refiner"):
        chosen = study.select(refiner=refiner)
        regions, known, change = _per_image(chosen)
        tested = [(runs.keys["dataset"], tally.images) for runs in chosen for tally in runs.tallies]
        repeats = len(regions) / len({(name, image) for name, images in tested for image in images})
        for count in np.unique(regions):
            alike = regions == count
            gain = Signed(100 * _ratio(change[alike].sum(), known[alike].sum()))
            rows.append([refiner, int(count), round(alike.sum() / repeats), gain])
    title = "Fig. 11. Gain against the number of regions, over all runs"
    return Table("fig11_region_count", title, ["refiner", "regions", "images", "gain"], rows)


def _half_context(study: Comparison) -> Table:
    rows = []
    for runs in study.combinations:
        changes = Signed(_half_change(runs)), Signed(-100 * runs.gain().value)
        rows.append([*_visual(runs), runs.keys["refiner"], *changes])
    header = [*_VISUAL_KEYS, "refiner", "with half", "with no context"]
    title = "Fig. 12. Change in region accuracy with half the context data"
    return Table("fig12_half_context", title, header, rows, "The visual scores are kept.")


def _by_refiner(study: Comparison) -> Iterable[tuple[str, str, list[Combination]]]:
    for dataset in study.values("dataset"):
        for refiner in study.values("refiner"):
            if combinations := study.select(dataset=dataset, refiner=refiner):
                yield dataset, refiner, combinations


def _class_accuracy(combinations: Sequence[Combination]) -> list[np.ndarray]:
    confusions = [tally.region_confusion for runs in combinations for tally in runs.tallies]
    return [100 * core.recalls(side) for side in np.sum(confusions, axis=0)]


def _per_image(combinations: Sequence[Combination]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every tested image: its regions, its known regions, and the labels gained."""
    regions, known, fixed, broken = (
        np.concatenate([tally.count(name) for runs in combinations for tally in runs.tallies])
        for name in ("regions", "known", "fixed", "broken")
    )
    return regions, known, fixed - broken


def _half_change(runs: Combination) -> float:
    return 100 * (runs.control("half_context") - runs.mean("refined"))


def _lower_half(values: np.ndarray) -> np.ndarray:
    present = values[~np.isnan(values)]
    return values <= (np.median(present) if len(present) else np.nan)


def _weighted(values: np.ndarray, weights: np.ndarray) -> float:
    present = ~np.isnan(values)
    return _ratio((values * weights)[present].sum(), weights[present].sum())


def _mean(values: Sequence[float]) -> float:
    return _ratio(sum(values), len(values))


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")
