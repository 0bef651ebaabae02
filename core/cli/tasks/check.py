"""`check`: listing all that is wrong with a data set and its attachments."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import attrs

from core.cli import printing
from core.cli.tasks.task import Choice, DataTask, Job
from core.components import registry
from core.components.interfaces import HasNotes, Requirements
from core.components.stored import Stored
from core.data import DataProblem, Photo, Regions, Sample, Samples
from core.errors import ConfigError, DataError, PluginError, RegionwiseError
from core.pipeline.checks import Checked, check
from core.pipeline.lazy import Lazy
from core.pipeline.model import require_attachments
from core.pipeline.recipe import Recipe
from core.rules.language import read_rules
from core.rules.survey import Verdict, rules_file, verdicts
from core.runtime import parallel_map, write_bytes, write_json

_RULES = "rules.txt"


@attrs.frozen(kw_only=True)
class Check(DataTask):
    name, usual_preset, writes = "check", "given", ("check.json", "report.html")

    preset: dict[str, Any]  # these three read the attachments
    segmenter: Choice = None
    features: Choice = None
    rules: Path | None = None

    def own_files(self) -> list[str]:
        """An earlier check's rules, which the user has edited where they lie."""
        in_place = self.out and self.rules and self.rules.resolve() == (self.out / _RULES).resolve()
        return [_RULES] if in_place else []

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
            said = len(checked.samples.notes)
            checked = _check_attachments(checked, Recipe.choose(self.preset, self.seed, **choices))
            job.say("".join(f"{note}\n" for note in checked.samples.notes[said:]))
        found: list[Verdict] = []
        if self.rules and len(checked.samples):
            try:
                found = verdicts(
                    read_rules(self.rules, checked.samples.classes), list(checked.samples)
                )
            except (ConfigError, DataError) as error:
                problem = DataProblem("error", "unusable rules", "", str(error), "")
                checked = attrs.evolve(checked, problems=[*checked.problems, problem])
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
        verdict_rows = {"rules": list(map(attrs.asdict, found))} if self.rules else {}
        write_json(job.out / "check.json", summary | verdict_rows)
        job.say(printing.check_summary(checked))
        if found:
            job.say("\n" + printing.rules_summary(found))
        if len(checked.samples) and not self.own_files():
            text = rules_file(list(checked.samples), checked.samples.classes)
            write_bytes(job.out / _RULES, text.encode(errors="replace"))
            job.say(f"\n{_RULES} lists the rules that these masks keep.")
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
    segmenter, features, samples = recipe.segmenter, recipe.features, checked.samples
    attached = {name for sample in samples for name in sample.photo.attachments}
    if not attached:
        message, remedy = "No attachment matches a photo.", "Name each file after its photo."
        problem = DataProblem("error", "no attachments", "", message, remedy)
        return attrs.evolve(checked, problems=[*checked.problems, problem])
    describe = features.requirements.needs_attachment in attached
    found: list[DataProblem] = []

    def passing(read: Callable[[Photo], object], chosen: Sequence[Sample]) -> list[Sample]:
        def fault(sample: Sample) -> DataProblem | None:
            try:
                read(sample.photo)
            except RegionwiseError as error:
                name = sample.photo.name
                return DataProblem("error", "unusable attachment", name, str(error), "")
            return None

        faults = list(parallel_map(fault, chosen, "checking attachments"))
        found.extend(filter(None, faults))
        return [sample for sample, failed in zip(chosen, faults) if not failed]

    def segment(photo: Photo) -> Regions:
        require_attachments([segmenter, features] if describe else [segmenter], [photo])
        return stored.segment(photo)

    stored = Stored.of("segmenter", segmenter.component)
    if (usable := passing(segment, samples.items)) and describe:
        photos = [sample.photo for sample in usable]
        truths = Lazy(attrgetter("truth"), usable)
        try:  # to the whole set, so that it decides as it would in training
            fitted = features.fitted(photos, samples.classes, Lazy(segment, photos), truths)
        except RegionwiseError as error:
            found.append(DataProblem("error", "unusable attachments", "", str(error), ""))
        else:
            passing(lambda photo: fitted.extract(photo, segment(photo)), usable)
            if isinstance(fitted.component, HasNotes):
                samples = attrs.evolve(samples, notes=[*samples.notes, *fitted.component.notes])
    return attrs.evolve(checked, samples=samples, problems=checked.problems + found)
