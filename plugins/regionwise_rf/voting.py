"""Predicting with the stored trees."""

import numpy as np

import core
from regionwise_rf import Trees


def vote(features: np.ndarray, trees: Trees) -> np.ndarray:
    return _vote(features, trees.roots, trees.children, trees.columns, trees.values)


@core.kernel
def _vote(
    features: np.ndarray,
    roots: np.ndarray,
    children: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    votes = np.zeros((len(features), len(roots)))
    nodes = min(len(children), len(columns), len(values))
    for label in range(len(roots)):
        for root in roots[label]:
            for n in range(len(features)):
                node, parent = root, -1
                # The tables may come from a file, and compiled code does not check indices.
                while parent < node < nodes and 0 <= columns[node] < features.shape[1]:
                    if children[node, 0] < 0:
                        votes[n, label] += values[node]
                        break
                    side = int(features[n, columns[node]] > values[node])
                    parent, node = node, children[node, side]
                else:
                    raise ValueError("the features do not fit the stored trees")
    return votes / roots.shape[1]
