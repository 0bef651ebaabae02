"""Gathering what each kind of page shows. The templates escape every name."""

from collections import Counter
from typing import Any

import jinja2
import numpy as np

import core
from regionwise_report.gallery import gallery
from regionwise_report.pictures import data_url, direction_blocks, heat_url, photo_url

_COMPASS_CLASSES = 24
_CONFUSIONS = 8
_OVERLAYS = 24
_PROBLEMS = 300
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("regionwise_report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"measures": core.MEASURES, "object_counts": core.OBJECTS}


def _write(run: core.Run, template: str, /, **values: Any) -> None:
    page = _TEMPLATES.get_template(template).render(**values)
    core.write_bytes(run.out / "report.html", page.encode(errors="replace"))


def write_evaluation(run: core.Run, evaluation: core.Evaluation) -> None:
    _write(run, "evaluation.html", run=_details(evaluation))


def write_masks(run: core.Run, result: core.MaskEvaluation) -> None:
    confusion = result.scores.confusion
    shares = confusion[:, :-1] / confusion.sum(axis=1, keepdims=True).clip(1)
    _write(run, "masks.html", result=result, confusion=heat_url(shares))


def write_comparison(run: core.Run, comparison: core.Comparison) -> None:
    tables, figures = [core.results_table(comparison), core.iou_table(comparison)], []
    if comparison.profiles:
        from regionwise_report.figures import write_figures

        tables = core.study_tables(comparison)
        drawn = write_figures(
            comparison, {table.name: table for table in tables}, run.out / "figures"
        )
        figures = [(caption, data_url(png, "png")) for caption, png in drawn]
    gains = {
        refiner: [runs.gain(comparison.measure) for runs in comparison.select(refiner=refiner)]
        for refiner in filter(None, comparison.values("refiner"))
    }
    verdicts = {
        refiner: (Counter(gain.verdict for gain in found), np.mean([gain.value for gain in found]))
        for refiner, found in gains.items()
    }
    _write(
        run,
        "comparison.html",
        task=run.task,
        comparison=comparison,
        notes=[note for profile in comparison.profiles for note in profile.notes]
        or (comparison.best.notes if comparison.best else []),
        verdicts=verdicts,
        tables=[table for table in tables if not table.name.startswith("fig")],
        figures=figures,
        run=comparison.best and _details(comparison.best),
    )


def write_check(run: core.Run, checked: core.Checked) -> None:
    samples = checked.samples

    def picture(sample: core.Sample) -> tuple[str, str]:
        photo = core.thumbnail(sample.photo.pixels, 320)
        return sample.photo.id, photo_url(core.overlay(photo, sample.truth, samples.classes))

    shown = samples[:: max(1, len(samples) // _OVERLAYS)][:_OVERLAYS]
    problems = checked.by_cause[:_PROBLEMS]
    _write(
        run,
        "check.html",
        checked=checked,
        problems=problems,
        overlays=list(core.parallel_map(picture, shown)),
    )


def _details(evaluation: core.Evaluation) -> dict[str, Any]:
    classes, tally = evaluation.classes, evaluation.tally
    known = tally.region_confusion[0].sum(axis=1)
    visual, refined = (core.recalls(side) for side in tally.region_confusion)
    ious = [core.ious(side.confusion) for side in tally.masks]
    order = [k for k in np.argsort(visual - refined, kind="stable") if known[k]]
    confusions = tally.region_confusion[:, :, :-1]
    mistakes = confusions[1] * (1 - np.eye(len(classes), dtype=int))
    worst = zip(*np.unravel_index(np.argsort(-mistakes, axis=None)[:_CONFUSIONS], mistakes.shape))
    return {
        "evaluation": evaluation,
        "classes": [
            (classes[k], known[k], visual[k], refined[k], ious[0][k], ious[1][k]) for k in order
        ],
        "confusions": dict(
            zip(("Visual", "Refined"), map(heat_url, confusions / known.clip(1)[:, None]))
        ),
        "mistakes": [
            (classes[k], classes[j], *confusions[:, k, j]) for k, j in worst if mistakes[k, j]
        ],
        "gallery": gallery(evaluation),
        "learned": _arrangement(evaluation) if evaluation.split.context else None,
    }


def _arrangement(evaluation: core.Evaluation) -> dict[str, Any]:
    """How the commonest classes lie towards each other in the first training set."""
    statistics = evaluation.statistics(evaluation.split.context)
    shown = np.sort(np.argsort(-statistics.region_counts, kind="stable")[:_COMPASS_CLASSES])
    compasses, together = direction_blocks(statistics, shown), statistics.cooccurrence
    together = together[np.ix_(shown, shown)] / max(together.max(), 1e-12)
    return {
        "classes": [evaluation.classes[k] for k in shown],
        "directed": compasses is not None,
        "url": heat_url(together if compasses is None else compasses),
    }
