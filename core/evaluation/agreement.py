"""Telling a weak model's labels from labels that were misnumbered or belong to other photos.

Both tests take (images, L, K) pixel counts of each label on each true class. The first K labels
are the classes, and any others belong to no class. Both keep quiet where the evidence is thin.
"""

import numpy as np

_FEWEST_IMAGES = 3
_FEWEST_FOR_RARE = 10  # images with a second class, where one class is nearly everything


def swapped_labels(counts: np.ndarray) -> dict[int, int]:
    """Return the class that each misnumbered label lies on, from (images, L, K) pixel counts.

    A model may honestly take one class for another, so these must form a chain (a is b, and b is
    not b) or cover most of the pixels.
    """
    total = counts.sum(axis=0)
    iou = total / (total.sum(axis=0) + total.sum(axis=1, keepdims=True) - total).clip(1)
    own = np.pad(iou.diagonal(), (0, len(iou) - iou.shape[1]))
    moved = {
        label: kind
        for kind, label in enumerate(iou.argmax(axis=0).tolist())
        if iou[label].argmax() == kind and iou[label, kind] > max(0.3, 4 * own[[label, kind]].max())
    }
    images = {label: counts[:, label, kind] > 0 for label, kind in moved.items()}
    often = {label for label in moved if images[label].sum() >= _FEWEST_IMAGES}
    chain = any(moved[label] in often for label in often)
    # Of two inverted classes, a thin one may overlap too little to be among the moved.
    inverted = total.shape[1] == 2 and bool(moved) and _skill(total) < -0.15
    most = (
        (len(moved) > 1 or inverted)
        and np.any([*images.values()], axis=0).sum() >= _FEWEST_IMAGES
        and total[list(moved), list(moved.values())].sum() > total.sum() / 2
    )
    return moved if chain or most else {}


def at_chance(counts: np.ndarray) -> bool:
    """Return whether labels surely say nothing of the truth, from (images, L, K) pixel counts."""
    from scipy.special import stdtrit

    counts = counts[counts.any(axis=(1, 2))]
    images, total = len(counts), counts.sum(axis=0)
    if images <= _FEWEST_IMAGES:
        return False
    given, true = total.sum(axis=1), total.sum(axis=0)
    with_others = np.delete(counts, true.argmax(), axis=2).any(axis=(1, 2)).sum()
    if _variety(true) < 0.1 and with_others < _FEWEST_FOR_RARE:
        return False
    if given.argmax() == true.argmax() and _variety(given) < _variety(true) / 2:
        return False  # a timid model, which seldom names the smaller classes
    if total.trace() > 1.25 * (given[: len(true)] / given.sum()) @ true:
        return False  # among many classes, a little skill is well above chance
    skill = _skill(total)
    jackknife = np.std([_skill(total - image) for image in counts]) * np.sqrt(images - 1)
    return bool(skill < 0.05 and skill + stdtrit(images - 1, 0.95) * jackknife < 0.15)


def _variety(pixels: np.ndarray) -> float:
    """The chance that two pixels differ in class."""
    return float(1 - np.square(pixels / pixels.sum()).sum())


def _skill(total: np.ndarray) -> float:
    """0 by chance and 1 at best. Unlike Cohen's kappa, it is not small because a class is rare."""
    shares = total / total.sum()
    given, true = shares.sum(axis=1), shares.sum(axis=0)
    excess = shares.trace() - given[: len(true)] @ true
    return float(excess / max(min(_variety(given), _variety(true)), 1e-9))
