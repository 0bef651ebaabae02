"""The most probable labels of a mask's patches that break no rule.

Patches merge when they get one label, so what a labelling breaks is known only once it is laid
out. `repaired` therefore mends breaches in rounds until none is left. `improved` then looks for a
better labelling by best-first search, and so proves the optimum if its nodes are enough.
"""

import heapq
import itertools

import attrs
import numpy as np

from core.inference.exact import solve
from core.inference.problem import PairwiseProblem
from core.rules.layout import Layout
from core.rules.rules import Rules

_COVER_NODES = 20


@attrs.frozen(eq=False)
class Plan:
    """Each patch takes the cheapest label that is left to it."""

    costs: np.ndarray  # (N, K) log probability lost; infinite for a label that is ruled out
    reasons: np.ndarray  # (N,) the index of the rule that first moved each patch, or -1

    @classmethod
    def free(cls, costs: np.ndarray) -> "Plan":
        return cls(costs, np.full(len(costs), -1))

    @classmethod
    def fixed(cls, costs: np.ndarray, labels: np.ndarray, reasons: np.ndarray) -> "Plan":
        return cls(np.where(np.arange(costs.shape[1]) == labels[:, None], costs, np.inf), reasons)

    @property
    def labels(self) -> np.ndarray:
        return self.costs.argmin(axis=1)

    @property
    def total(self) -> float:
        return float(self.costs.min(axis=1).sum())

    def without(self, patches: np.ndarray, labels: np.ndarray, reasons: np.ndarray | int) -> "Plan":
        costs, own = self.costs.copy(), self.reasons.copy()
        costs[patches, labels] = np.inf
        own[patches] = np.where(own[patches] < 0, reasons, own[patches])
        return Plan(costs, own)


def repaired(first: Layout, breaches: np.ndarray, costs: np.ndarray, rules: Rules) -> Plan | None:
    """A plan that breaks no rule. None if a patch that touches no other has no label left."""
    plan, layout = Plan.free(costs), first
    hosts = np.arange(len(costs))  # a patch with no label left takes its host's from then on
    while len(breaches):
        breaches[:, 1:] = hosts[breaches[:, 1:]]
        leaving, reasons = _cheapest_to_move(plan, layout, breaches, rules)
        plan = plan.without(leaving, layout.labels[leaving], reasons)
        if len(stuck := leaving[np.isinf(plan.costs[leaving]).all(axis=1)]):
            targets = _absorbing(stuck, hosts[first.patches.adjacent], first.patches.regions.areas)
            if targets is None:
                return None
            hosts, grown, totals = targets[hosts], targets[stuck], np.zeros(costs.shape)
            np.add.at(totals, hosts, costs)
            plan.costs[grown] = totals[grown]  # a new shape, so a new start
            plan.reasons[grown] = plan.reasons[np.where(plan.reasons[grown] < 0, stuck, grown)]
        layout = Layout(first.patches, plan.labels[hosts])
        breaches = layout.breaches(rules)
    return Plan.fixed(costs, layout.labels, plan.reasons)


def _absorbing(stuck: np.ndarray, adjacent: np.ndarray, areas: np.ndarray) -> np.ndarray | None:
    """(N,) where each patch ends up, if the stuck ones join their largest neighbours."""
    own, targets = np.arange(len(areas)), np.arange(len(areas))
    pairs = adjacent[np.isin(adjacent[:, 0], stuck) & (adjacent[:, 0] != adjacent[:, 1])]
    pairs = pairs[np.lexsort((pairs[:, 1], areas[pairs[:, 1]]))]
    targets[pairs[:, 0]] = pairs[:, 1]
    if (targets[stuck] == stuck).any():
        return None
    targets = np.where((targets[targets] == own) & (own < targets), own, targets)  # two that agree
    while (targets[targets] != targets).any():
        targets = targets[targets]
    return targets


def _cheapest_to_move(
    plan: Plan, layout: Layout, breaches: np.ndarray, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """The patches that must give up their labels to end these breaches, and each one's rule."""
    best, second = np.sort(plan.costs, axis=1)[:, [0, min(1, rules.class_count - 1)]].T
    highest = plan.costs.max(initial=1, where=np.isfinite(plan.costs))
    regrets = np.minimum(second, 2 * highest) - np.minimum(best, highest)
    for index in np.unique(breaches[:, 0]).tolist():
        if limit := rules.items[index].count:  # its likeliest objects may stay
            rows = np.flatnonzero(breaches[:, 0] == index)
            worth = np.bincount(layout.owners, regrets)[layout.owners[breaches[rows, 1]]]
            breaches = np.delete(breaches, rows[np.argsort(-worth, kind="stable")[:limit]], axis=0)
    involved, ends = np.unique(breaches[:, 1:], return_inverse=True)
    ends = ends.reshape(-1, 2)
    alone = ends[:, 0] == ends[:, 1]
    # A weighted vertex cover: label 1 moves a patch, and a breach remains if none of it moves.
    unary, penalty = np.outer(regrets[involved], [0, -1]), -2 * regrets[involved].sum() - 1
    unary[ends[alone, 0], 0] = penalty
    tables = np.broadcast_to([[penalty, 0], [0, 0]], (int((~alone).sum()), 2, 2))
    problem = PairwiseProblem(unary, ends[~alone], tables)
    moves = solve(problem, nodes=_COVER_NODES, hand_over=False).labels == 1
    reasons = np.empty(len(involved), np.int64)
    reasons[ends[::-1].ravel()] = breaches[::-1, 0].repeat(2)
    return involved[moves], reasons[moves]


def improved(
    first: Layout, best: Plan | None, costs: np.ndarray, rules: Rules, nodes: int
) -> Plan | None:
    """Undo the costliest change, then the two costliest and so on, and search from each."""
    for undone in (1 << power for power in itertools.count()):
        start, kept = Plan.free(costs), np.empty(0, int)
        if best:
            spent = best.costs.min(axis=1)
            kept = np.argsort(-spent, kind="stable")[undone : np.count_nonzero(spent)]
            start = Plan(costs.copy(), start.reasons)
            start.costs[kept], start.reasons[kept] = best.costs[kept], best.reasons[kept]
        best, nodes = _search(first, start, best, rules, nodes)
        if nodes <= 0 or not len(kept):
            break
    return best


def _search(
    first: Layout, start: Plan, best: Plan | None, rules: Rules, nodes: int
) -> tuple[Plan | None, int]:
    """The cheapest plan under `start` that beats `best`, and the nodes that are left."""
    bound, order = best.total * (1 - 1e-12) if best else np.inf, itertools.count()
    queue = [(start.total, next(order), start)]
    while queue and nodes > 0:
        total, _, plan = heapq.heappop(queue)
        layout, nodes = Layout(first.patches, plan.labels), nodes - 1
        if not len(breaches := layout.breaches(rules)):
            return Plan.fixed(plan.costs, layout.labels, plan.reasons), nodes
        index, ways = int(breaches[0, 0]), _ways_out(layout, breaches, rules)
        totals = total + np.where(ways, plan.costs, np.inf).min(axis=1) - plan.costs.min(axis=1)
        for patch in np.argsort(totals)[: min(nodes, np.count_nonzero(totals < bound))]:
            branch = plan.without(patch[None], np.flatnonzero(~ways[patch]), index)
            heapq.heappush(queue, (totals[patch], next(order), branch))
            plan.costs[patch, ways[patch]] = np.inf  # so that no later branch repeats this one
    return best, nodes


def _ways_out(layout: Layout, breaches: np.ndarray, rules: Rules) -> np.ndarray:
    """(N, K) labels of patches. Unless one of them is taken, the first breach remains."""
    rule, labels, culprits = rules.items[breaches[0, 0]], layout.labels, breaches[0, 1:]
    ways = np.zeros((len(labels), rules.class_count), bool)
    if rule.kind == "never" and rule.relation == "touching":
        ways[culprits] = True
    else:
        if rule.kind == "at most":
            culprits = breaches[breaches[:, 0] == breaches[0, 0], 1][: rule.count + 1]
        members = np.isin(layout.owners, layout.owners[culprits])
        inner, outer = layout.patches.adjacent[members[layout.patches.adjacent[:, 0]]].T
        ways[members] = True
        ways[outer, labels[inner]] = True  # an object that grows has another shape
        if rule.kind == "always":
            ways[outer if rule.relation == "touching" else slice(None), rule.other] = True
            if rule.relation not in ("touching", "inside"):
                ways[labels == rule.other] = True
    ways[np.arange(len(labels)), labels] = False
    return ways
