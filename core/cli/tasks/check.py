"""`check`."""

from typing import Any

import attrs

from core.cli import printing
from core.cli.tasks.task import Choice, DataTask, Job
from core.components import registry
from core.components.interfaces import Requirements
from core.data import DataProblem, Samples
from core.errors import ConfigError, DataError, PluginError
from core.pipeline.attachment_checks import check_attachments
from core.pipeline.checks import check
from core.pipeline.recipe import Recipe
from core.runtime import write_json


@attrs.frozen(kw_only=True)
class Check(DataTask):
    name, usual_preset, writes = "check", "given", ("check.json", "report.html")

    preset: dict[str, Any]  # these three read the attachments
    segmenter: Choice = None
    features: Choice = None

    def run(self, job: Job) -> int:
        if (self.segmenter or self.features) and not self.attachments:
            raise ConfigError(
                "check uses a segmenter and features only to read attachments. Without any, those "
                "keys are for: evaluate, study, train."
            )
        try:
            checked = self.checked_data(job)
        except (DataError, PluginError) as error:  # check.json is written whatever is wrong
            problem = DataProblem("error", "unreadable data set", "", str(error), "")
            checked = check(Samples([], [], problems=[problem]))
        if self.attachments and len(checked.samples):
            segmenter = self.segmenter or self._segmenter_for_attachments()
            recipe = Recipe.choose(
                self.preset, self.seed, segmenter=segmenter, features=self.features
            )
            checked = check_attachments(checked, recipe.segmenter, recipe.features)
        pixels = zip(checked.samples.classes, checked.class_pixels.tolist())
        summary = {
            "images": len(checked.samples),
            "classes": {kind.name: count for kind, count in pixels},
            "void_pixels": checked.void_pixels,
            "problems": [attrs.asdict(problem) for problem in checked.problems],
            "notes": list(checked.samples.notes),
        }
        write_json(job.out / "check.json", summary)
        job.say(printing.check_summary(checked))
        job.finish(checked)
        return int(bool(checked.errors))

    def _segmenter_for_attachments(self) -> str | None:
        for name, cls in registry.loadable("segmenter").items():
            if Requirements.of(cls).needs_attachment in self.attachments:
                return name
        return None
