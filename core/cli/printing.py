"""What the tasks say on the terminal."""

from collections import defaultdict

from core.evaluation.evaluate import Evaluation
from core.evaluation.tables import Signed, Table
from core.pipeline.checks import Checked

_METRIC_NAMES = ("region accuracy", "pixel accuracy", "class accuracy", "mIoU")


def data_summary(checked: Checked) -> str:
    """How the data was read, and a count of each kind of notice."""
    samples, by_kind = checked.samples, defaultdict(list)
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
    rows = [
        [it.id, it.name, ",".join(map(str, it.colour)), int(images), int(pixels)]
        for it, images, pixels in zip(
            checked.samples.classes, checked.class_images, checked.class_pixels
        )
    ]
    table = Table("classes", "Classes", ["id", "class", "colour", "images", "pixels"], rows)
    problems = [
        f"{it.severity}: {it}" for it in sorted(checked.problems, key=lambda it: it.severity)
    ]
    errors = len(checked.errors)
    return "\n".join(
        [table.text(), "", *problems, f"{errors} errors, {len(problems) - errors} notices"]
    )


def evaluation_summary(evaluation: Evaluation) -> str:
    tally, gain, split = evaluation.tally, evaluation.gain, evaluation.split
    rows = [
        [name, 100 * visual, 100 * refined, Signed(100 * (refined - visual))]
        for name, visual, refined in zip(
            _METRIC_NAMES, tally.visual.values(), tally.refined.values()
        )
    ]
    lines = [
        " ".join(map(str, evaluation.recipe.parts)),
        *evaluation.labeller.notes,
        f"{len(split.context)} + {len(split.tuning)} training images, {len(split.test)} held-out "
        "test images",
        "",
        Table("metrics", "", ["%", "visual", "refined", "gain"], rows).text(),
        "",
        f"Context: {gain.verdict} (95% interval {gain.interval} points; "
        f"{tally.total('fixed'):,} labels fixed, {tally.total('broken'):,} broken)",
        f"Regions: {tally.count('regions').mean():.1f} an image, {tally.unknown_share:.1%} "
        "unknown; "
        f"they allow {tally.best_pixel_accuracy:.1%} pixel accuracy",
    ]
    if found := tally.optimality:
        gap = f", largest gap {found['largest_gap']:.2%}" if found["largest_gap"] else ""
        lines.append(f"Proven optimal: {found['proven']} of {found['images']} images{gap}")
    return "\n".join(lines)
