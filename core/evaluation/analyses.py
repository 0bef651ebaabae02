"""A comparison's results, as tables."""

from typing import Any

import numpy as np

from core.components.registry import installed
from core.evaluation.comparison import AXES, Comparison
from core.evaluation.tally import MEASURES
from core.io.tables import Signed, Table


def study_tables(study: Comparison) -> list[Table]:
    """Return the results, each class's IoU, and the tables of every installed analysis."""
    analyses = [rivals[0].load() for rivals in installed()["analysis"].values()]
    own = [results_table(study), iou_table(study)]
    return own + [table for analysis in analyses for table in analysis(study)]


def results_table(comparison: Comparison) -> Table:
    """Return a row for each combination, in the leading measure, and one for each failed run."""
    keys, measure = _shown_keys(comparison), comparison.measure
    controlled = any(record.controls for record in comparison.records)
    unit = " mIoU" if measure == "miou" else ""
    header = [*keys, "runs", f"visual{unit}", f"refined{unit}", "gain", "95% interval"]
    header += ["fixed", "broken"]
    if controlled:
        header += ["gain without directions", "visual on both sets"]
    rows: list[list[Any]] = []
    for runs in comparison.combinations:
        visual, refined = (100 * runs.mean(side, measure) for side in ("visual", "refined"))
        gain = runs.gain(measure)
        row: list[Any] = [*(runs.keys.get(key, "") for key in keys), len(runs.records), visual]
        row += [refined, Signed(100 * gain.value), gain.interval]
        row += [runs.total("fixed"), runs.total("broken")]
        if controlled:
            row.append(Signed(100 * runs.control("no_directions", measure) - visual))
            row.append(100 * runs.control("both_sets", measure))
        rows.append([*row, gain.verdict])
    for record in comparison.failures:
        row = [record.keys.get(key, "") for key in keys] + [""] * (len(header) - len(keys))
        rows.append([*row, f"failed (seed {record.seed}): {record.reason}"])
    title = f"The gain from context in {MEASURES[measure]} (%)"
    note = "Figures are means over runs. Fixed and broken are the totals of region labels."
    return Table("results", title, [*header, "verdict"], rows, note)


def iou_table(comparison: Comparison) -> Table:
    """Return a row of IoUs for each class, with a column for each combination."""
    keys, combinations = _shown_keys(comparison), comparison.combinations
    keys = [key for key in keys if len(comparison.values(key)) > 1] or keys[-1:]
    header = ["IoU", *(" ".join(runs.keys.get(key, "") for key in keys) for runs in combinations)]
    ious = [[tally.refined["iou"] for tally in runs.tallies] for runs in combinations]
    names = dict.fromkeys(name for column in ious for run in column for name in run)
    rows = []
    for name in names:
        means = [np.mean([run[name] for run in column if name in run] or np.nan) for column in ious]
        rows.append([name, *(100 * mean for mean in means)])
    return Table("iou_by_class", "Each class's IoU with context (%)", header, rows)


def _shown_keys(comparison: Comparison) -> list[str]:
    """The axes of a study, and any other key whose value differs between the runs."""
    runs = [record.keys for record in comparison.records]
    keys = dict.fromkeys(key for run in runs for key in run)
    return [key for key in keys if key in AXES or len({run.get(key) for run in runs}) > 1]
