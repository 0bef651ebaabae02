"""Growing the forests with scikit-learn, and keeping only their arrays."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

import core
from regionwise_rf import RandomForest, Trees


def new_forest(options: RandomForest, label: int, rows: int) -> RandomForestClassifier:
    return RandomForestClassifier(
        options.trees,
        criterion="entropy",
        class_weight="balanced",
        min_samples_leaf=options.leaf,
        max_samples=options.rows if options.rows < rows else None,
        random_state=options.seed + label,
    )


def grow(features: np.ndarray, labels: np.ndarray, options: RandomForest) -> Trees:
    def forest(label: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        model = new_forest(options, label, len(labels)).fit(features, labels == label)
        return [_nodes(tree.tree_, model.classes_) for tree in model.estimators_]

    forests = core.parallel_map(forest, range(labels.max() + 1), "rf")
    children, columns, values = zip(*(tree for trees in forests for tree in trees))
    roots = np.cumsum([0, *map(len, columns)])[:-1]
    shifted = [np.where(nodes < 0, -1, nodes + root) for nodes, root in zip(children, roots)]
    return Trees(
        roots.reshape(-1, options.trees).astype(np.int32),
        np.concatenate(shifted).astype(np.int32),
        np.concatenate(columns).astype(np.int32),
        np.concatenate(values),
    )


def _nodes(tree: Any, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one tree's children, columns and values, as `Trees` stores them."""
    children = np.c_[tree.children_left, tree.children_right]
    positives = tree.value[:, 0] @ classes
    values = np.where(children[:, 0] < 0, positives, tree.threshold)
    return children, np.maximum(tree.feature, 0), values
