"""What the tasks say on the terminal."""

import math
from collections import defaultdict
from typing import Any

from core.evaluation.evaluate import Evaluation
from core.evaluation.existing import MaskEvaluation
from core.evaluation.tally import MEASURES
from core.io.tables import Signed, Table
from core.pipeline.checks import Checked
from core.rules.survey import Verdict


def data_summary(checked: Checked) -> str:
    """How the data was read, and a count of each kind of notice."""
    samples = checked.samples
    by_kind = defaultdict(list)
    for problem in checked.problems:
        if problem.severity == "notice":
            by_kind[problem.kind].append(problem)
    lines = [
        f"{samples.name}: {len(samples)} images, {len(samples.classes)} classes, "
        f"{checked.void_share:.1%} of the pixels void",
        *samples.notes,
        *(f"notice: {kind} ({len(found)}), such as {found[0]}" for kind, found in by_kind.items()),
    ]
    return "\n  ".join(lines)


def check_summary(checked: Checked) -> str:
    counts = zip(checked.class_images.tolist(), checked.class_pixels.tolist())
    rows = [
        [kind.id, kind.name, ",".join(map(str, kind.colour)), images, pixels]
        for kind, (images, pixels) in zip(checked.samples.classes, counts)
    ]
    table = Table("classes", "Classes", ["id", "class", "colour", "images", "pixels"], rows)
    lines = [f"{problem.severity}: {problem}" for problem in checked.by_cause]
    errors = len(checked.errors)
    return "\n".join(
        [table.text(), "", *lines, f"{errors} errors, {len(checked.problems) - errors} notices"]
    )


def mask_summary(result: MaskEvaluation) -> str:
    scores = _score_table("miou", masks=result.refined)
    return "\n".join(
        [
            *result.remarks,
            f"{len(result.test)} test images",
            "",
            scores,
            "",
            _objects(result.refined),
        ]
    )


def evaluation_summary(evaluation: Evaluation) -> str:
    tally, gain, split = evaluation.tally, evaluation.gain, evaluation.split
    trained = f"{len(split.context)} + {len(split.tuning)} training images"
    sizes = f"{trained}, {len(split.test)} held-out" if split.context else len(split.test)
    lines = [
        " ".join(map(str, evaluation.recipe.parts)),
        *evaluation.remarks,
        f"{sizes} test images\n",
        _score_table(gain.measure, visual=tally.visual, refined=tally.refined),
        f"\nContext: {gain.verdict} in {MEASURES[gain.measure]} (95% interval {gain.interval}; "
        f"{tally.total('fixed'):,} labels fixed, {tally.total('broken'):,} broken)",
        _objects(tally.visual, tally.refined),
        f"Regions: {tally.count('regions').mean():.1f} an image, {tally.unknown_share:.1%} "
        f"unknown; they allow {tally.best_pixel_accuracy:.1%} pixel accuracy",
    ]
    if changes := sum(tally.rule_changes.values()):
        lines.append(f"Rules: {changes:,} objects changed, which rule_changes.csv lists")
    if found := tally.optimality:
        gap = f", largest gap {found['largest_gap']:.2%}" if found["largest_gap"] else ""
        lines.append(f"Proven optimal: {found['proven']} of {found['images']} images{gap}")
    return "\n".join(lines)


def rules_summary(verdicts: list[Verdict]) -> str:
    rows = [
        [one.line, one.rule, len(one.broken_in), one.photos, "".join(one.broken_in[:1])]
        for one in verdicts
    ]
    header = ["line", "rule", "masks that break it", "of", "such as"]
    return Table("", "", header, rows).text()


def _objects(*sides: dict[str, Any]) -> str:
    false, found = (
        " -> ".join(f"{side[key]:,}" for side in sides)
        for key in ("false_objects", "true_objects_found")
    )
    return f"Objects: {false} false; {found} of the {sides[0]['true_objects']:,} true ones found"


def _score_table(leading: str, **sides: dict[str, Any]) -> str:
    """The leading measure, the others, and then each class's IoU. Two sides also get their gain."""
    columns = list(sides.values())
    rows: list[list[Any]] = []
    for measure in dict.fromkeys([leading, *MEASURES]):
        if measure in columns[0]:
            rows.append([MEASURES[measure], *(100 * column[measure] for column in columns)])
    for name in dict.fromkeys(name for column in columns for name in column["iou"]):
        ious = [column["iou"].get(name, math.nan) for column in columns]
        rows.append([f"IoU of {name}", *(100 * iou for iou in ious)])
    if len(sides) == 1:
        return Table("", "", ["%", *sides], rows).text()
    rows = [[name, visual, refined, Signed(refined - visual)] for name, visual, refined in rows]
    return Table("", "", ["%", *sides, "gain"], rows).text()
