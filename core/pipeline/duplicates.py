"""Copies of a photo: a split must keep them together, and a set's own parts may not have."""

from collections.abc import Sequence

from core.data import DataProblem, Sample

_LEAK = "split=official keeps the set's own parts: remove one of the two to avoid a leak."


def join_copies(
    samples: Sequence[Sample], fingerprints: Sequence[str]
) -> tuple[list[str], list[DataProblem]]:
    """Each sample's group, after joining the groups that hold the same photo, and the notices."""
    groups = [sample.group or f"photo {sample.photo.id}" for sample in samples]
    notices = _near_copies_across_parts(samples)
    if len(set(fingerprints)) == len(samples):
        return groups, notices
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and seldom needed

    joined = DisjointSet(groups)
    firsts: dict[str, int] = {}
    for index, fingerprint in enumerate(fingerprints):
        if (first := firsts.setdefault(fingerprint, index)) != index:
            joined.merge(groups[first], groups[index])
            notices.append(_duplicate(samples[index], samples[first]))
    return [joined[group] for group in groups], notices


def _duplicate(copy: Sample, original: Sample) -> DataProblem:
    kind, message = "duplicate photo", f"is a duplicate of {original.photo.name}."
    remedy = "Splits made here keep the two together."
    if copy.part != original.part:
        kind, remedy = "duplicate across splits", _LEAK
        message += f" They are in the parts {copy.part} and {original.part}."
    return DataProblem("notice", kind, copy.photo.name, message, remedy)


def _near_copies_across_parts(samples: Sequence[Sample]) -> list[DataProblem]:
    """One notice for each group that has photos both in and outside the part that is tested."""
    tested_part = "test" if any(sample.part == "test" for sample in samples) else "val"
    tested = {sample.group: sample for sample in samples if sample.part == tested_part}
    notices = []
    for sample in samples:
        if sample.group and sample.part != tested_part and sample.group in tested:
            message = (
                f"is in the {sample.part or 'train'} part, but is a near copy of "
                f"{tested.pop(sample.group).photo.name} in the {tested_part} part."
            )
            notices.append(
                DataProblem(
                    "notice", "near copies across splits", sample.photo.name, message, _LEAK
                )
            )
    return notices
