"""Many runs side by side: what sweeps and studies both end in."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.errors import ConfigError, ModelError, RegionwiseError
from core.evaluation.evaluate import Evaluation
from core.evaluation.tally import METRICS, Gain, Tally
from core.runtime.archive import read_archive, write_archive
from core.runtime.files import write_csv
from core.runtime.state import Arrays, flatten, rebuild

STUDY_FILE = "study.regionwise"
_FORMAT_VERSION = 1


@attrs.frozen(eq=False)
class Record:
    """One run: its scores, or the reason why it has none."""

    keys: dict[str, str]  # dataset, the five components, and whatever else a sweep varied
    seed: int
    tally: Tally | None = None
    reason: str = ""
    fit_seconds: float = 0.0
    controls: dict[str, float] = attrs.field(factory=dict)  # region accuracy under each control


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
class Cell:
    """The finished runs that differ only in their seed."""

    keys: dict[str, str]
    records: list[Record]

    @property
    def tallies(self) -> list[Tally]:
        return [record.tally for record in self.records if record.tally]

    @cached_property
    def gain(self) -> Gain:
        """Its value is the mean over seeds, as every other figure of a cell is."""
        return attrs.evolve(Gain.of(self.tallies), value=self.mean("refined") - self.mean("visual"))

    def mean(self, side: str, metric: str = "region_accuracy") -> float:
        return float(np.mean([getattr(tally, side)[metric] for tally in self.tallies]))

    def total(self, count: str) -> int:
        return sum(tally.total(count) for tally in self.tallies)

    def control(self, name: str) -> float:
        return float(np.mean([record.controls.get(name, np.nan) for record in self.records]))


@attrs.frozen(eq=False)
class Comparison:
    records: list[Record]
    profiles: list[Profile] = attrs.field(factory=list)  # a study has them, a sweep none
    best: Evaluation | None = None  # the most accurate run, whose images can be looked at

    @classmethod
    def of(cls, results: Sequence["Result"], profiles: Sequence[Profile] = ()) -> "Comparison":
        evaluations = [evaluation for _, evaluation in results if evaluation]
        best = max(evaluations, key=lambda it: it.refined["region_accuracy"], default=None)
        return cls([record for record, _ in results], list(profiles), best)

    @classmethod
    def combine(cls, folders: Sequence[Path]) -> "Comparison":
        """The studies that were written to these folders, as one."""
        records, profiles = [], []
        for path in (it / STUDY_FILE if it.is_dir() else it for it in folders):
            content, arrays = read_archive(path, "study", _FORMAT_VERSION)
            try:
                records += rebuild(content["records"], arrays, {"core"})
                profiles += rebuild(content["profiles"], arrays, {"core"})
            except (LookupError, TypeError, AttributeError, ImportError, ModelError) as error:
                raise ModelError(f"{path} is damaged ({error!r}).") from error
        names = [profile.name for profile in profiles]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ConfigError(
                f"Two of the studies are of '{twice[0]}': combine different data sets."
            )
        return cls(records, profiles)

    def save(self, out: Path) -> None:
        arrays: Arrays = {}
        content = {it: flatten(getattr(self, it), arrays) for it in ("records", "profiles")}
        write_archive(out / STUDY_FILE, "study", _FORMAT_VERSION, content, arrays)

    @property
    def failures(self) -> list[Record]:
        return [record for record in self.records if record.tally is None]

    @cached_property
    def cells(self) -> list[Cell]:
        grouped = defaultdict(list)
        for record in self.records:
            if record.tally:
                grouped[tuple(record.keys.items())].append(record)
        return [Cell(dict(keys), records) for keys, records in grouped.items()]

    def values(self, key: str) -> list[str]:
        """The distinct values of a key among the finished runs, in order of appearance."""
        return list(dict.fromkeys(cell.keys.get(key, "") for cell in self.cells))

    def select(self, **keys: str) -> list[Cell]:
        return [cell for cell in self.cells if keys.items() <= cell.keys.items()]

    def write_summary(self, out: Path) -> None:
        rows = [_summary_row(record) for record in self.records]
        header = list(dict.fromkeys(column for row in rows for column in row))
        write_csv(out / "summary.csv", header, ([row.get(it, "") for it in header] for row in rows))


Result = tuple[Record, Evaluation | None]


def attempt(
    keys: dict[str, str], seed: int, run: Callable[[], tuple[Evaluation, dict[str, float]]]
) -> Result:
    """Run one job of a sweep or one cell of a study. Its failure is a record like any other."""
    try:
        evaluation, controls = run()
    except Exception as error:
        reason = str(error) if isinstance(error, RegionwiseError) else repr(error)
        return Record(keys, seed, reason=reason), None
    seconds = evaluation.labeller.part.fit_seconds
    return Record(keys, seed, evaluation.tally, "", seconds, controls), evaluation


def _summary_row(record: Record) -> dict[str, Any]:
    tally = record.tally
    row: dict[str, Any] = {
        **record.keys,
        "seed": record.seed,
        "status": "ok" if tally else "failed",
    }
    for metric in METRICS:
        for side in ("visual", "refined"):
            row[f"{side}_{metric}"] = getattr(tally, side)[metric] if tally else ""
    if tally:
        gain = Gain.of([tally])
        row |= {
            "gain": gain.value,
            "gain_low": gain.low,
            "gain_high": gain.high,
            "verdict": gain.verdict,
        }
        row |= {count: tally.total(count) for count in ("fixed", "broken")}
        row |= {f"{name}_region_accuracy": value for name, value in record.controls.items()}
        row |= {"fit_seconds": record.fit_seconds, "refine_seconds": tally.seconds}
        row |= tally.optimality or {}
    return row | {"reason": record.reason}
