"""How often the verdict says that context helps when it gains nothing, on generated counts."""

from pathlib import Path

import numpy as np

import core
from benchmarks.common import show

_TRIALS = 2_000
_CLASS_SHARES = np.array([1, 1, 0.6, 0.3, 0.1])  # of the videos that hold each class


def _tally(videos: int, most_frames: int, rng: np.random.Generator) -> core.Tally:
    """Each side's skill varies by video and class, so the frames of one video are alike."""
    video = np.repeat(np.arange(videos), rng.integers(1, most_frames + 1, videos))
    shape = (videos, 2, len(_CLASS_SHARES))
    present = rng.random((videos, 1, shape[2])) < _CLASS_SHARES
    sizes = np.ceil(rng.lognormal(3, 1, present.shape) * present).astype(int).repeat(2, 1)[video]
    hits = rng.binomial(sizes, rng.beta(6, 2, shape)[video])
    counts = np.zeros((len(video), 6), int)
    counts[:, 1], counts[:, 2:4] = sizes[:, 0].sum(axis=1), hits.sum(axis=2)
    unused = dict.fromkeys(["classes", "masks", "region_confusion", "gaps", "drivers"])
    return core.Tally(
        images=list(map(str, range(len(video)))),
        groups=list(map(str, video)),
        overlaps=np.stack([hits, sizes], axis=2),
        counts=counts,
        reachable_pixels=0,
        seconds=0,
        **unused,
    )


def verdicts(data: Path) -> None:
    rng, rows = np.random.default_rng(0), []
    for groups in (3, 5, 10, 30, 300):
        row: list[float] = [groups]
        for most_frames in (1, 20):
            helps = np.zeros(2)
            for _ in range(_TRIALS):
                tally = _tally(groups, most_frames, rng)
                gains = (core.Gain.of([tally], measure) for measure in ("region_accuracy", "miou"))
                helps += [gain.verdict == "helps" for gain in gains]
            row += (100 * helps / _TRIALS).tolist()
        rows.append(row)
    kinds = [f"{kind}, {name}" for kind in ("images", "videos") for name in ("regions", "mIoU")]
    show("A false helps (%)", ["groups", *kinds], rows, 1)
