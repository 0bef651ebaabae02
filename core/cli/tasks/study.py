"""`study`, and the ending that it shares with sweeps."""

import sys
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import ge

from core.cli.tasks.task import FittingTask, Job, Task
from core.components import registry
from core.components.parameters import parameters
from core.evaluation import analyses
from core.evaluation.comparison import AXES, STUDY_FILE, Comparison, study_file
from core.evaluation.study import study, usual_names
from core.pipeline.recipe import NAME


@attrs.frozen(kw_only=True)
class Study(FittingTask):
    name, writes = "study", ("summary.csv", "report.html", STUDY_FILE)

    repeats: int = attrs.field(default=1, validator=ge(1))
    feature_sets: list[str] | None = None
    classifiers: list[str] | None = None
    refiners: list[str] | None = None
    controls: bool = True

    def run(self, job: Job) -> int:
        keys = ("preset", "repeats", "seed", "split", "train_images", "controls")
        options = {key: getattr(self, key) for key in (*keys, *self.choices) if key not in AXES}
        comparison = study(
            self.checked_data(job),
            features=self._axis("features", self.feature_sets),
            classifiers=self._axis("classifier", self.classifiers),
            refiners=self._axis("refiner", self.refiners),
            **options,
        )
        return _finish(comparison, job)

    def _axis(self, group: str, listed: list[str] | None) -> list[dict[str, Any]]:
        """The choices for one stage. A parameter goes to each of them that has it."""
        values = dict(getattr(self, group) or {})
        usual = [values.pop(NAME)] if NAME in values else usual_names(group, self.preset)
        choices = {name: {NAME: name} for name in listed or usual}
        for key, value in values.items():
            classes = registry.loadable(group)
            takers = [name for name, cls in classes.items() if key in parameters(cls)]
            for name in choices.keys() & takers or choices:
                choices[name][key] = value
        return list(choices.values())


@attrs.frozen(kw_only=True)
class Combine(Task):
    name, chosen_by, writes = "study", "combine", Study.writes

    combine: list[Path]

    def inputs(self) -> list[Path]:
        return list(map(study_file, self.combine))

    def run(self, job: Job) -> int:
        return _finish(Comparison.combine(self.combine), job)


def _finish(comparison: Comparison, job: Job) -> int:
    comparison.save(job.out)
    for table in analyses.study_tables(comparison):
        table.write(job.out / "tables")
    status = summarise(comparison, job.out)
    job.finish(comparison)
    return status


def summarise(comparison: Comparison, out: Path) -> int:
    """Write summary.csv and print the results. The exit status says whether a run failed."""
    comparison.write_summary(out)
    print(analyses.results_table(comparison).text())
    if comparison.measure == "miou":
        print(f"\n{analyses.iou_table(comparison).text()}")
    if failed := len(comparison.failures):
        print(f"error: {failed} of {len(comparison.records)} runs failed.", file=sys.stderr)
    return int(bool(failed))
