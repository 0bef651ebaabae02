"""Many runs side by side: the result of a sweep or a study."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.errors import ConfigError, ModelError, RegionwiseError
from core.evaluation.evaluate import Evaluation
from core.evaluation.gain import Gain, gains_of
from core.evaluation.scores import OBJECTS, MaskScores
from core.evaluation.tally import MEASURES, Tally
from core.io.archive import read_archive, write_archive
from core.io.tables import write_csv
from core.runtime import Arrays, flatten, rebuild

AXES = ("features", "classifier", "refiner")  # the stages that a study varies
STUDY_FILE = "study.regionwise"
_FORMAT_VERSION = 2


@attrs.frozen(eq=False)
class Record:
    """One run: its scores, or the reason why it has none."""

    keys: dict[str, str]  # the data set, the components, and whatever else a sweep varied
    seed: int
    tally: Tally | None = None
    reason: str = ""
    fit_seconds: float = 0.0
    controls: dict[str, float] = attrs.Factory(dict)  # region accuracy under each control
    miou_controls: dict[str, float] = attrs.Factory(dict)
    measure: str = "region_accuracy"  # the run's leading measure


@attrs.frozen(eq=False)
class Profile:
    """A data set as a whole: what Tables III and V and Fig. 4 show."""

    name: str
    notes: list[str]
    classes: list[str]
    sizes: list[int]  # images in the first and second training sets and the test set
    frequency: np.ndarray
    cooccurrence: np.ndarray
    spatial_context_factor: np.ndarray


@attrs.frozen(eq=False)
class Combination:
    """The finished runs that differ only in their seed. Its figures are means over them."""

    keys: dict[str, str]
    records: list[Record]

    @property
    def tallies(self) -> list[Tally]:
        return [record.tally for record in self.records if record.tally]

    def gain(self, measure: str = "region_accuracy") -> Gain:
        return Gain.of(self.tallies, measure)

    def mean(self, side: str, measure: str = "region_accuracy") -> float:
        return float(np.mean([getattr(tally, side)[measure] for tally in self.tallies]))

    def total(self, count: str) -> int:
        return sum(tally.total(count) for tally in self.tallies)

    def control(self, name: str, measure: str = "region_accuracy") -> float:
        runs = [run.miou_controls if measure == "miou" else run.controls for run in self.records]
        return float(np.mean([controls.get(name, np.nan) for controls in runs]))


@attrs.frozen(eq=False)
class Comparison:
    records: list[Record]
    profiles: list[Profile] = attrs.Factory(list)  # a study has them, a sweep none
    best: Evaluation | None = None  # the most accurate run, whose images can be looked at

    @classmethod
    def of(cls, results: Sequence["Result"], profiles: Sequence[Profile] = ()) -> "Comparison":
        whole = cls([record for record, _ in results], list(profiles))
        evaluations = [evaluation for _, evaluation in results if evaluation]
        best = max(evaluations, key=lambda run: run.refined[whole.measure], default=None)
        return attrs.evolve(whole, best=best)

    @classmethod
    def combine(cls, folders: Sequence[Path]) -> "Comparison":
        """The studies in these folders, as one. Raises `ModelError` for a damaged file."""
        records, profiles = [], []
        for path in map(study_file, folders):
            content, arrays = read_archive(path, "study", _FORMAT_VERSION)
            try:
                own = rebuild(content["profiles"], arrays, {"core"})
                if content["format_version"] == 1:
                    _upgrade_from_format_1(content["records"], arrays, own)
                records += rebuild(content["records"], arrays, {"core"})
                profiles += own
            except (LookupError, TypeError, AttributeError, ImportError, ModelError) as error:
                raise ModelError(f"{path} is damaged ({error!r}).") from error
        names = [profile.name for profile in profiles]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ConfigError(f"Two studies are of '{twice[0]}': combine different data sets.")
        return cls(records, profiles)

    def save(self, out: Path) -> None:
        arrays: Arrays = {}
        content = {key: flatten(getattr(self, key), arrays) for key in ("records", "profiles")}
        write_archive(out / STUDY_FILE, "study", _FORMAT_VERSION, content, arrays)

    @property
    def failures(self) -> list[Record]:
        return [record for record in self.records if record.tally is None]

    @cached_property
    def measure(self) -> str:
        """mIoU, unless region accuracy leads in every run, or a run has no interval for mIoU."""
        if any(record.tally and record.tally.overlaps is None for record in self.records):
            return "region_accuracy"
        measures = {record.measure for record in self.records if record.tally}
        return "miou" if "miou" in measures else "region_accuracy"

    @cached_property
    def combinations(self) -> list[Combination]:
        grouped = defaultdict(list)
        for record in self.records:
            if record.tally:
                grouped[tuple(record.keys.items())].append(record)
        return [Combination(dict(keys), records) for keys, records in grouped.items()]

    def values(self, key: str) -> list[str]:
        """The distinct values of a key among the finished runs, in order of appearance."""
        return list(dict.fromkeys(runs.keys.get(key, "") for runs in self.combinations))

    def select(self, **keys: str) -> list[Combination]:
        return [runs for runs in self.combinations if keys.items() <= runs.keys.items()]

    def write_summary(self, out: Path) -> None:
        rows = [_summary_row(record) for record in self.records]
        header = list(dict.fromkeys(column for row in rows for column in row))
        cells = ([row.get(column, "") for column in header] for row in rows)
        write_csv(out / "summary.csv", header, cells)


Result = tuple[Record, Evaluation | None]


def study_file(place: Path) -> Path:
    return place / STUDY_FILE if place.is_dir() else place


def attempt(
    keys: dict[str, str], seed: int, run: Callable[[], tuple[Evaluation, dict[str, Evaluation]]]
) -> Result:
    """Do one run of a sweep or a study, with its controls. A failure becomes a record too."""
    try:
        evaluation, controls = run()
    except Exception as error:
        reason = str(error) if isinstance(error, RegionwiseError) else repr(error)
        return Record(keys, seed, reason=reason), None
    regions = {name: control.refined["region_accuracy"] for name, control in controls.items()}
    mious = {name: control.refined["miou"] for name, control in controls.items()}
    seconds = evaluation.model.refiner.fit_seconds
    measure = evaluation.recipe.measure
    return Record(keys, seed, evaluation.tally, "", seconds, regions, mious, measure), evaluation


def _upgrade_from_format_1(records: list[Any], arrays: Arrays, profiles: list[Profile]) -> None:
    """Format 1 has no groups, and no pixel counts along boundaries or for single images."""
    for record in (record["fields"] for record in records if record["fields"]["tally"]):
        fields = record["tally"]["fields"]
        confusions = arrays[fields.pop("pixel_confusion")["array"]]
        masks = [MaskScores(side, np.zeros((2, len(side)))) for side in confusions]
        dataset = dict(record["keys"]["dict"])["dataset"]
        fields["classes"] = next(profile.classes for profile in profiles if profile.name == dataset)
        fields["groups"], fields["overlaps"] = fields["images"], None
        fields["masks"] = flatten(masks, arrays)


def _summary_row(record: Record) -> dict[str, Any]:
    tally = record.tally
    row: dict[str, Any] = record.keys | {"seed": record.seed, "status": "ok" if tally else "failed"}
    for measure in dict.fromkeys([record.measure, *MEASURES]):
        for side in ("visual", "refined"):
            row[f"{side}_{measure}"] = getattr(tally, side)[measure] if tally else ""
    if tally:
        for name, gain in gains_of(tally).items():
            row |= {name: gain.value, f"{name}_low": gain.low, f"{name}_high": gain.high}
            if gain.measure == record.measure:
                row["verdict"] = gain.verdict
        row |= {count: tally.total(count) for count in ("fixed", "broken")}
        for count in OBJECTS if tally.refined["true_objects"] else ():  # format 1 has none
            row |= {
                f"{side}_{count}": getattr(tally, side)[count] for side in ("visual", "refined")
            }
        row |= {f"{name}_region_accuracy": value for name, value in record.controls.items()}
        row |= {f"{name}_miou": value for name, value in record.miou_controls.items()}
        row |= {"fit_seconds": record.fit_seconds, "refine_seconds": tally.seconds}
        row |= tally.optimality or {}
        row |= {f"iou_{name}": iou for name, iou in tally.refined["iou"].items()}
    return row | {"reason": record.reason}
