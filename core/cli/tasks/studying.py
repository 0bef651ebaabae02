"""`study`, and the ending that it shares with sweeps."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from core.cli.job import Job
from core.cli.settings import Settings
from core.components import registry
from core.components.parameters import parameters
from core.errors import PluginError
from core.evaluation import analyses
from core.evaluation.comparison import Comparison
from core.evaluation.study import PAPER_CLASSIFIERS, PAPER_FEATURES, all_refiners, study
from core.pipeline.recipe import NAME, name_of, read_preset

_SHARED = ("preset", "segmenter", "relations", "mirror", "refit")
_PROTOCOL = ("repeats", "seed", "train_images", "controls")


def run_study(job: Job) -> int:
    settings = job.settings
    if settings.combine:
        comparison = Comparison.combine(settings.combine)
    else:
        options = {key: getattr(settings, key) for key in (*_SHARED, *_PROTOCOL)}
        comparison = study(
            job.checked_data(),
            features=_axis("features", settings.feature_sets, PAPER_FEATURES, settings),
            classifiers=_axis("classifier", settings.classifiers, PAPER_CLASSIFIERS, settings),
            refiners=_axis("refiner", settings.refiners, all_refiners(), settings),
            split=settings.split or "paper",
            **options,
        )
    comparison.save(job.out)
    for table in analyses.study_tables(comparison):
        table.write(job.out / "tables")
    status = summarise(comparison, job.out)
    job.finish(comparison)
    return status


def _axis(
    group: str, listed: list[str] | None, usual: Sequence[str], settings: Settings
) -> list[dict[str, Any]]:
    """A study's choices for one stage. A parameter goes to each of them that has it."""
    values = dict(getattr(settings, group) or {})
    if NAME in values or settings.preset != read_preset("paper"):
        usual = [name_of(group, values.pop(NAME, None), settings.preset)]
    choices = [{NAME: name} for name in dict.fromkeys(listed or usual)]
    for key, value in values.items():
        for choice in [it for it in choices if _takes(group, it[NAME], key)] or choices:
            choice[key] = value
    return choices


def _takes(group: str, name: str, parameter: str) -> bool:
    try:
        return parameter in parameters(registry.find(group, name).load())
    except PluginError:
        return False


def summarise(comparison: Comparison, out: Path) -> int:
    """How sweeps and studies end: one table, summary.csv, and a status that tells of failures."""
    comparison.write_summary(out)
    print(analyses.results_table(comparison).text())
    if comparison.failures:
        print(
            f"error: {len(comparison.failures)} of {len(comparison.records)} runs failed.",
            file=sys.stderr,
        )
    return int(bool(comparison.failures))
