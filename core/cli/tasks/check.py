"""`check`: listing all that is wrong with a data set and its attachments."""

from typing import Any

import attrs

from core.cli import printing
from core.cli.tasks.task import Choice, DataTask, Job
from core.components import registry
from core.components.interfaces import Requirements
from core.data import DataProblem, Photo, Samples
from core.errors import ConfigError, DataError, PluginError, RegionwiseError
from core.pipeline.checks import Checked, check
from core.pipeline.model import require_attachments
from core.pipeline.recipe import Recipe
from core.runtime import parallel_map, write_json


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
            choices = {"segmenter": self._chosen_segmenter(), "features": self.features}
            checked = _check_attachments(checked, Recipe.choose(self.preset, self.seed, **choices))
        pixels = zip(checked.samples.classes, checked.class_pixels.tolist())
        errors = [problem for problem in checked.by_cause if problem.severity == "error"]
        notices = [problem for problem in checked.problems if problem.severity == "notice"]
        summary = {
            "images": len(checked.samples),
            "classes": {kind.name: count for kind, count in pixels},
            "void_pixels": checked.void_pixels,
            "problems": [attrs.asdict(problem) for problem in errors + notices],
            "notes": list(checked.samples.notes),
        }
        write_json(job.out / "check.json", summary)
        job.say(printing.check_summary(checked))
        job.finish(checked)
        return int(bool(checked.errors))

    def _chosen_segmenter(self) -> Choice | str:
        """The user's choice, or else the segmenter that reads one of the attachments."""
        if self.segmenter:
            return self.segmenter
        for name, cls in registry.loadable("segmenter").items():
            if Requirements.of(cls).needs_attachment in self.attachments:
                return name
        return None


def _check_attachments(checked: Checked, recipe: Recipe) -> Checked:
    """Read every photo's attachments, and add what is wrong with them to the problems."""
    segmenter, features = recipe.segmenter, recipe.features
    photos = [sample.photo for sample in checked.samples]
    attached = {name for photo in photos for name in photo.attachments}
    describe = features.requirements.needs_attachment in attached

    def problem(photo: Photo) -> DataProblem | None:
        try:
            require_attachments([segmenter, features] if describe else [segmenter], [photo])
            regions = segmenter.segment(photo)
            if describe:  # fitted to this photo alone, so that one bad file hides no other
                features.fitted([photo], checked.samples.classes, [regions]).extract(photo, regions)
        except RegionwiseError as error:
            return DataProblem("error", "unusable attachment", photo.name, str(error), "")
        return None

    if attached:
        found = list(filter(None, parallel_map(problem, photos, "checking attachments")))
    else:
        message, remedy = "No attachment matches a photo.", "Name each file after its photo."
        found = [DataProblem("error", "no attachments", "", message, remedy)]
    return attrs.evolve(checked, problems=checked.problems + found)
