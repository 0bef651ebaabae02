"""Scoring what exists already: a saved model, or a folder of masks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.components.stored import Stored
from core.data import Class, Runs, Sample, Samples, class_faults, id_table
from core.errors import DataError
from core.evaluation.agreement import at_chance, swapped_labels
from core.evaluation.evaluate import Evaluation
from core.evaluation.scores import MaskScores
from core.io.attachments import attach
from core.io.labels import fitted_to, read_labels
from core.io.text import read_json, reading
from core.pipeline.checks import check
from core.pipeline.inspection import look_at
from core.pipeline.model import Model
from core.pipeline.pipeline import Pipeline
from core.pipeline.scale import View
from core.pipeline.splits import Protocol, Split, make_split
from core.rules.language import Source
from core.runtime import in_session, parallel_map, stage

_MOST_UNKNOWN = 0.05  # of the labelled pixels, that may have a value that is no class's
_INSPECTED = 48  # masks whose numbering is checked


def evaluate_model(
    pipeline: Pipeline,
    dataset: Any,
    *,
    split: Protocol = "official",
    seed: int = 0,
    view: View = "auto",
    rules: Source = None,
) -> Evaluation:
    """Score a fitted pipeline on a set's test part, or on all of a set that has no parts.

    `rules` replace the model's own. Raises `DataError` if `check` finds errors, or if the two have
    no class in common.
    """
    model = pipeline.model.with_view(view).with_rules(rules).wrapped(Stored)
    with pipeline.session():
        checked = check(dataset, levels=pipeline.model.levels)
        test, notes = _test_part(checked.require_usable(), split, seed)
        test = _in_classes(test, pipeline.classes, notes)
        known = pipeline.provenance.training_photos
        trained_on = set(known or ())
        names = [sample.photo.id for sample in test]
        seen = [name for name in names if checked.fingerprints[name] in trained_on]
        if seen:
            notes.append(
                f"{len(seen)} of the {len(test)} test photos, such as {seen[0]}, were among this "
                "model's training photos, so its scores here are too high."
            )
        elif known is None:
            notes.append("This model does not record its training photos, so some may be tested.")
        notes += _misfits(pipeline.model, test)
        recipe = attrs.evolve(pipeline.recipe, measure="miou", majority=0)
        divided = Split(test.classes, [], [], list(test))
        evaluation = Evaluation.of(model, recipe, test, divided)
        return attrs.evolve(evaluation, remarks=evaluation.remarks + notes)


def _misfits(model: Model, test: Samples) -> list[str]:
    found = []
    for sample in test:
        values = look_at(sample.photo).deep_values
        if misfit := model.levels.misfit(np.zeros((1, 3), np.uint8) if values is None else values):
            found.append(f"{sample.photo.name} {misfit}")
    return [f"{len(found)} test photos do not suit the model. {found[0]}"] if found else []


@attrs.frozen(eq=False)
class MaskEvaluation:
    """The scores of a folder of masks."""

    test: Samples
    remarks: list[str]
    scores: MaskScores

    @property
    def refined(self) -> dict[str, Any]:
        return self.scores.metrics(kind.name for kind in self.test.classes)

    @property
    def metrics(self) -> dict[str, Any]:
        about = {"images": {"test": len(self.test)}, "notes": [*self.test.notes, *self.remarks]}
        return {"refined": self.refined, "measure": "miou"} | about


def evaluate_masks(
    folder: str | Path, dataset: Any, *, split: Protocol = "official", seed: int = 0
) -> MaskEvaluation:
    """Score a folder of masks, named after their photos, on the same photos as `evaluate_model`.

    Raises `DataError` if a mask is missing, unreadable or of another aspect than its photo.
    """
    folder = Path(folder, "predictions") if Path(folder, "predictions").is_dir() else Path(folder)
    if not folder.is_dir():
        raise DataError(f"predictions: {folder} is not a folder.")
    with in_session():
        test, notes = _test_part(check(dataset).require_usable(), split, seed)
        photos = attach([sample.photo for sample in test], {"predictions": folder})
        if missing := [photo for photo in photos if "predictions" not in photo.attachments]:
            raise DataError(
                f"{folder} has no mask for {len(missing)} of the {len(test)} test photos, such as "
                f"{missing[0].name}. Each needs a file that is named after it."
            )
        files = [photo.attachments["predictions"] for photo in photos]
        named = _listed_classes(folder)
        test = _in_classes(test, named, notes) if named else test
        with stage("test"):
            return MaskEvaluation(test, notes, _score_files(files, test, named, notes))


def _score_files(
    files: list[Path], test: Samples, named: Sequence[Class], notes: list[str]
) -> MaskScores:
    *ids, void = id_table(named or test.classes).tolist()
    merged = {own.id: k for k, kind in enumerate(named or test.classes) for own in kind.members}
    positions = {void: -1} | merged | {number: index for index, number in enumerate(ids)}
    if len(ids) == 2 and ids[0] == 0 and not named:  # a two-class mask marks its class 1 or 255
        values = parallel_map(lambda file: read_labels(file, {0: 0})[1], files)
        if (marks := set().union(*values)) in ({1}, {255}):
            positions[marks.pop()] = 1

    def score(index: int) -> tuple[MaskScores, list[int], bool]:
        truth, file = test[index].truth_runs, files[index]
        labels, unknown = read_labels(file, positions, () if named else test.classes)
        if resized := labels.shape != truth.shape:
            labels = Runs.encode(fitted_to(labels.decode(), truth.shape, file))
        return MaskScores.of(truth, labels, len(test.classes)), unknown, resized

    total = MaskScores.empty(len(test.classes))
    strays = []  # of each mask with unknown values: how many pixels, and an example
    resizings = 0
    counts = []  # of some masks, spread over the set
    inspected = set(files[:: len(files) // _INSPECTED + 1])
    for file, (scores, unknown, resized) in zip(files, parallel_map(score, range(len(files)))):
        total += scores
        resizings += resized
        counts += [scores.confusion.T] if file in inspected else []
        if unknown and (pixels := scores.confusion[:, -1].sum()):
            strays.append((pixels, f"such as {unknown[0]} in {file}"))
    if not named and (swapped := swapped_labels(np.array(counts))):
        names = [*(f"'{kind.name}'" for kind in test.classes), "unknown values"]
        pairs = [f"{names[label]} on {names[kind]}" for label, kind in swapped.items()]
        raise DataError(
            f"The masks, such as {files[0]}, agree with the truth far better with their ids "
            f"shifted or swapped: they put {', '.join(pairs[:4])}. List their classes in a "
            'classes.json beside them: [{"id": 0, "name": "..."}, ...].'
        )
    if at_chance(np.array(counts)):
        notes.append("The masks agree with the truth at about chance. Are they for these photos?")
    if strays:
        share = sum(pixels for pixels, _ in strays) / total.confusion.sum()
        about = f"{share:.2%} of the labelled pixels have values that are no class's id or colour"
        if share > _MOST_UNKNOWN:
            raise DataError(f"{about}, {strays[0][1]}. List the masks' classes in a classes.json.")
        notes.append(f"{about}, {strays[0][1]}. They count as wrong.")
    if resizings:
        notes.append(f"{resizings} masks were resized to fit their photos.")
    return total


def _listed_classes(folder: Path) -> tuple[Class, ...]:
    """The classes in a run's classes.json, beside the masks or beside their folder predictions/."""
    places = [folder, folder.parent] if folder.name == "predictions" else [folder]
    for file in filter(Path.is_file, (place / "classes.json" for place in places)):
        with reading(file, 'as a list of {"id", "name"}'):
            classes = tuple(Class(int(row["id"]), str(row["name"])) for row in read_json(file))
        if faults := class_faults(classes):
            raise DataError(f"{file}: {faults[0]}")
        return classes
    return ()


def _test_part(samples: Samples, split: Protocol, seed: int) -> tuple[Samples, list[str]]:
    if split != "official":
        return attrs.evolve(samples, items=make_split(samples, split, seed).test), []
    for part in ("test", "val"):
        if chosen := [sample for sample in samples if sample.part == part]:
            return attrs.evolve(samples, items=chosen), [f"The set's {part} part is scored."]
    return samples, ["The set has no test part, so all of it is scored."]


def _in_classes(samples: Samples, theirs: Sequence[Class], notes: list[str]) -> Samples:
    """The samples in a model's classes, followed by the classes that only the samples have."""
    sides = samples.classes, theirs
    by_id = any(all(kind.name == str(kind.id) for kind in side) for side in sides)
    any_case = all(len({kind.name.casefold() for kind in side}) == len(side) for side in sides)

    binary = {tuple(kind.id for kind in side) for side in sides} == {(0, 1), (0, 255)}

    def key(kind: Class) -> int | str:
        if by_id and binary:  # a two-class mask marks its class 1 or 255
            return min(kind.id, 1)
        return kind.id if by_id else kind.name.casefold() if any_case else kind.name

    shared = set(map(key, samples.classes)) & set(map(key, theirs))
    only_ours = [kind for kind in samples.classes if key(kind) not in shared]
    ours_listed = ", ".join(kind.name for kind in only_ours)
    theirs_listed = ", ".join(kind.name for kind in theirs if key(kind) not in shared)
    if not shared:
        raise DataError(
            f"No class of the predictions ({theirs_listed}) is in {samples.name} ({ours_listed}). "
            "Give the set's classes those names with 'dataset.rename={old:new}'."
        )
    notes.append(f"Classes are matched by {'id' if by_id else 'name'}.")
    if ours_listed:
        notes.append(f"Only in the truth, so never right: {ours_listed}.")
    if theirs_listed:
        notes.append(f"Only in the predictions, so always wrong: {theirs_listed}.")
    classes = [*theirs, *only_ours]
    keys = list(map(key, classes))
    table = np.array([*(keys.index(key(kind)) for kind in samples.classes), -1], np.int32)
    items = [attrs.evolve(sample, truth=partial(_renumbered, sample, table)) for sample in samples]
    return attrs.evolve(samples, items=items, classes=classes)


def _renumbered(sample: Sample, table: np.ndarray) -> Runs:
    return sample.truth_runs.with_values(table[sample.truth_runs.values])
