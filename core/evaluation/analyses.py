"""The analyses of the paper's section VI, as tables. The report draws its figures from them."""

from collections.abc import Iterable, Sequence

import numpy as np

from core.evaluation.comparison import Cell, Comparison, Profile
from core.evaluation.tables import Signed, Table
from core.evaluation.tally import recalls

_ALWAYS_SHOWN = ("features", "classifier", "refiner")
_FEW_REGIONS, _MANY_REGIONS = 4, 10  # the paper's thresholds in Table VII
_PAPER_COLUMNS = ("visual", "ga", "bip", "ebm")
_PAPER_TABLE_IV = {  # D6 and D5
    ("msrc", "mpeg7", "svm"): (41.99, 47.88, 41.31, 43.24),
    ("msrc", "mpeg7", "rf"): (39.86, 45.37, 37.64, 43.44),
    ("msrc", "mpeg7", "logitboost"): (35.91, 41.41, 34.07, 38.13),
    ("msrc", "sift", "svm"): (42.57, 47.78, 45.46, 44.31),
    ("msrc", "sift", "rf"): (43.05, 48.46, 46.72, 47.01),
    ("msrc", "sift", "logitboost"): (36.58, 42.18, 33.98, 38.51),
    ("voc2010", "mpeg7", "svm"): (18.60, 27.82, 18.77, 21.07),
    ("voc2010", "mpeg7", "rf"): (17.81, 22.08, 18.26, 18.85),
    ("voc2010", "mpeg7", "logitboost"): (9.72, 13.71, 6.32, 11.60),
    ("voc2010", "sift", "svm"): (28.49, 34.14, 34.00, 30.57),
    ("voc2010", "sift", "rf"): (29.33, 35.49, 31.24, 29.58),
    ("voc2010", "sift", "logitboost"): (14.75, 20.82, 12.39, 16.35),
}


def study_tables(study: Comparison) -> list[Table]:
    analyses = (
        results_table, _data, _accuracy, _spatial_context_factor, _times, _refiners,
        _per_class, _by_region_count, _half_context,
    )  # fmt: skip
    return [analysis(study) for analysis in analyses]


def results_table(comparison: Comparison) -> Table:
    """A row for each cell, and one for each failed run."""
    records = comparison.records
    keys = [
        key
        for key in dict.fromkeys(key for record in records for key in record.keys)
        if key in _ALWAYS_SHOWN or len({record.keys.get(key) for record in records}) > 1
    ]
    controlled = any(record.controls for record in records)
    header = [*keys, "runs", "visual", "refined", "gain", "95% interval", "fixed", "broken"]
    header += ["gain without directions", "visual on both sets"] * controlled + ["verdict"]
    rows: list[list[object]] = []
    for cell in comparison.cells:
        visual, refined, gain = 100 * cell.mean("visual"), 100 * cell.mean("refined"), cell.gain
        controls = [
            Signed(100 * cell.control("no_directions") - visual),
            100 * cell.control("both_sets"),
        ]
        rows.append(
            [
                *(cell.keys.get(key, "") for key in keys),
                *(len(cell.records), visual, refined, Signed(100 * gain.value), gain.interval),
                *(cell.total("fixed"), cell.total("broken"), *controls * controlled, gain.verdict),
            ]
        )
    for record in comparison.failures:
        names = [record.keys.get(key, "") for key in keys]
        blanks = [""] * (len(header) - len(keys) - 1)
        rows.append([*names, *blanks, f"failed (seed {record.seed}): {record.reason}"])
    note = (
        "Means over runs. Intervals are paired bootstraps over images; fixed and broken are totals."
    )
    return Table("results", "Region accuracy (%) and the gain from context", header, rows, note)


def _data(study: Comparison) -> Table:
    header = [
        "dataset",
        "first training set",
        "second training set",
        "test set",
        "regions an image",
    ]
    header += ["unknown (%)", "best pixel accuracy (%)", "classes", "class names"]
    rows = []
    for profile in study.profiles:
        tallies = study.select(dataset=profile.name)[0].tallies
        measures = [
            (it.count("regions").mean(), 100 * it.unknown_share, 100 * it.best_pixel_accuracy)
            for it in tallies
        ]
        classes = (len(profile.classes), ", ".join(profile.classes))
        rows.append([profile.name, *profile.sizes, *np.mean(measures, axis=0), *classes])
    return Table("table3_data", "Table III. The data", header, rows, "Regions are the test set's.")


def _accuracy(study: Comparison) -> Table:
    columns = ["visual", *study.values("refiner")]
    groups = dict.fromkeys(_group(cell) for cell in study.cells)
    published = [it for it in _PAPER_COLUMNS if it in columns and groups.keys() & _PAPER_TABLE_IV]
    rows = []
    for group in groups:
        cells = [cell for cell in study.cells if _group(cell) == group]
        ours = {cell.keys["refiner"]: 100 * cell.mean("refined") for cell in cells}
        ours["visual"] = 100 * cells[0].mean("visual")
        paper = dict(zip(_PAPER_COLUMNS, _PAPER_TABLE_IV.get(group, ())))
        rows.append(
            [
                *group,
                *(ours.get(it, "") for it in columns),
                *(paper.get(it, "") for it in published),
            ]
        )
    header = ["dataset", "features", "classifier", *columns, *(f"paper: {it}" for it in published)]
    note = "The paper's figures come from its own regions and an unpublished split." * bool(
        published
    )
    return Table("table4_accuracy", "Table IV. Region accuracy (%)", header, rows, note)


def _group(cell: Cell) -> tuple[str, str, str]:
    return cell.keys["dataset"], cell.keys["features"], cell.keys["classifier"]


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
    for dataset, refiner, cells in _by_refiner(study):
        records = [record for cell in cells for record in cell.records]
        fitting = np.mean([record.fit_seconds for record in records])
        rows.append(
            [dataset, refiner, fitting, np.mean([t.seconds for it in cells for t in it.tallies])]
        )
    header = ["dataset", "refiner", "training", "evaluation"]
    note = (
        "Means over cells, as first computed. Training includes any held-out scores that it read."
    )
    return Table("table6_times", "Table VI. Time in the refiner (seconds)", header, rows, note)


def _refiners(study: Comparison) -> Table:
    header = ["dataset", "refiner", "mean gain", "classes most helped", "well-defined classes"]
    header += ["other classes", "weak classes", f"under {_FEW_REGIONS} regions"]
    header += [f"{_MANY_REGIONS} or more regions", "worst change with half the data"]
    profiles, rows = {profile.name: profile for profile in study.profiles}, []
    for dataset, refiner, cells in _by_refiner(study):
        profile = profiles[dataset]
        visual, refined = _class_accuracy(cells)
        gains, factors = refined - visual, profile.spatial_context_factor
        helped = [profile.classes[k] for k in np.argsort(-gains)[:3] if gains[k] > 0]
        subsets = (_lower_half(factors), ~_lower_half(factors), _lower_half(visual))
        regions, known, change = _per_image(cells)
        sizes = (regions < _FEW_REGIONS, regions >= _MANY_REGIONS)
        rows.append(
            [
                *(dataset, refiner, Signed(100 * np.mean([cell.gain.value for cell in cells]))),
                ", ".join(helped),
                *(Signed(_weighted(gains, subset)) for subset in subsets),
                *(Signed(100 * _ratio(change[it].sum(), known[it].sum())) for it in sizes),
                Signed(min(map(_half_change, cells))),
            ]
        )
    note = (
        "Gains in points. Well-defined classes are the half with the lower Spatial Context Factor, "
        "and weak classes the half with the lower visual accuracy."
    )
    return Table("table7_refiners", "Table VII. The refiners compared", header, rows, note)


def _per_class(study: Comparison) -> Table:
    profiles: dict[str, Profile] = {profile.name: profile for profile in study.profiles}
    rows = [
        [*_group(cell), cell.keys["refiner"], name, visual, refined]
        for cell in study.cells
        for name, visual, refined in zip(
            profiles[cell.keys["dataset"]].classes, *_class_accuracy([cell])
        )
    ]
    header = ["dataset", "features", "classifier", "refiner", "class", "visual", "refined"]
    return Table("fig5_per_class", "Figs. 5-10. Region accuracy by class (%)", header, rows)


def _by_region_count(study: Comparison) -> Table:
    rows = []
    for refiner in study.values("refiner"):
        cells = study.select(refiner=refiner)
        regions, known, change = _per_image(cells)
        repeats = len(regions) / len(
            {(it.keys["dataset"], i) for it in cells for t in it.tallies for i in t.images}
        )
        for count in np.unique(regions):
            chosen = regions == count
            gain = Signed(100 * _ratio(change[chosen].sum(), known[chosen].sum()))
            rows.append([refiner, int(count), round(chosen.sum() / repeats), gain])
    title = "Fig. 11. Gain against the number of regions, over all cells"
    return Table("fig11_region_count", title, ["refiner", "regions", "images", "gain"], rows)


def _half_context(study: Comparison) -> Table:
    rows = [
        [
            *_group(cell),
            cell.keys["refiner"],
            Signed(_half_change(cell)),
            Signed(-100 * cell.gain.value),
        ]
        for cell in study.cells
    ]
    header = ["dataset", "features", "classifier", "refiner", "with half", "with no context"]
    title = "Fig. 12. Change in region accuracy with half the context data"
    return Table("fig12_half_context", title, header, rows, "The visual scores are kept.")


def _by_refiner(study: Comparison) -> Iterable[tuple[str, str, list[Cell]]]:
    for dataset in study.values("dataset"):
        for refiner in study.values("refiner"):
            if cells := study.select(dataset=dataset, refiner=refiner):
                yield dataset, refiner, cells


def _class_accuracy(cells: Sequence[Cell]) -> list[np.ndarray]:
    confusion = np.sum([it.region_confusion for cell in cells for it in cell.tallies], axis=0)
    return [100 * recalls(side) for side in confusion]


def _per_image(cells: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For every tested image: its regions, its known regions, and the labels gained."""
    regions, known, fixed, broken = (
        np.concatenate([tally.count(name) for cell in cells for tally in cell.tallies])
        for name in ("regions", "known", "fixed", "broken")
    )
    return regions, known, fixed - broken


def _half_change(cell: Cell) -> float:
    return 100 * (cell.control("half_context") - cell.mean("refined"))


def _lower_half(values: np.ndarray) -> np.ndarray:
    present = values[~np.isnan(values)]
    return values <= (np.median(present) if len(present) else np.nan)


def _weighted(values: np.ndarray, weights: np.ndarray) -> float:
    present = ~np.isnan(values)
    return _ratio((values * weights)[present].sum(), weights[present].sum())


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")
