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


def _write(run: core.Run, template: str, /, **values: Any) -> None:
    page = _TEMPLATES.get_template(template).render(**values)
    core.write_bytes(run.out / "report.html", page.encode(errors="replace"))


def write_evaluation(run: core.Run, evaluation: core.Evaluation) -> None:
    _write(run, "evaluation.html", run=_details(evaluation))


def write_comparison(run: core.Run, comparison: core.Comparison) -> None:
    tables, figures = [core.results_table(comparison)], []
    if comparison.profiles:
        from regionwise_report.figures import write_figures

        tables = core.study_tables(comparison)
        drawn = write_figures(comparison, {it.name: it for it in tables}, run.out / "figures")
        figures = [(caption, data_url(png, "png")) for caption, png in drawn]
    verdicts = {
        refiner: (
            Counter(it.gain.verdict for it in cells),
            np.mean([it.gain.value for it in cells]),
        )
        for refiner in comparison.values("refiner")
        if (cells := comparison.select(refiner=refiner))
    }
    _write(
        run,
        "comparison.html",
        task=run.task,
        comparison=comparison,
        notes=[note for it in comparison.profiles for note in it.notes]
        or (comparison.best.notes if comparison.best else []),
        verdicts=verdicts,
        tables=[it for it in tables if not it.name.startswith("fig")],
        figures=figures,
        run=comparison.best and _details(comparison.best),
    )


def write_check(run: core.Run, checked: core.Checked) -> None:
    samples = checked.samples

    def picture(sample: core.Sample) -> tuple[str, str]:
        photo = core.thumbnail(sample.photo.pixels, 320)
        return sample.photo.id, photo_url(core.overlay(photo, sample.truth, samples.classes))

    shown = samples[:: max(1, len(samples) // _OVERLAYS)][:_OVERLAYS]
    problems = sorted(checked.problems, key=lambda it: it.severity)[:_PROBLEMS]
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
    visual, refined = (core.recalls(it) for it in tally.region_confusion)
    ious = [core.ious(it) for it in tally.pixel_confusion]
    order = [k for k in np.argsort(visual - refined, kind="stable") if known[k]]
    confusions = tally.region_confusion[:, :, :-1]
    mistakes = confusions[1] * (1 - np.eye(len(classes), dtype=int))
    worst = zip(*np.unravel_index(np.argsort(-mistakes, axis=None)[:_CONFUSIONS], mistakes.shape))
    statistics = evaluation.statistics
    shown = np.sort(np.argsort(-statistics.region_counts, kind="stable")[:_COMPASS_CLASSES])
    blocks = direction_blocks(statistics, shown)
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
        "compass_classes": [classes[k] for k in shown],
        "compasses": None if blocks is None else heat_url(blocks),
        "together": heat_url(
            statistics.cooccurrence[np.ix_(shown, shown)]
            / max(statistics.cooccurrence.max(), 1e-12)
        ),
    }
