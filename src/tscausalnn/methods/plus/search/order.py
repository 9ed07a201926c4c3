"""The order in which variables act within one step.

    score(order) = Σᵢ  min over equations of i that read only earlier variables' present  (loss + penalty - shape gain)

Any order gives an acyclic same-step graph, which does the work of the paper's constraint h(W) = 0.
"""

import heapq
from collections.abc import Sequence

import numpy as np

from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.search.noise_shape import shape_gain
from tscausalnn.methods.plus.search.prices import only_after
from tscausalnn.methods.plus.search.stepwise import Selection, select


class OrderScore:
    """The score of each variable's best equation, given which of its neighbours act before it. Lower is better.

    It remembers its answers.

    Args:
        neighbours: For each variable, those that it may be linked with at the same step.
        shortlists: For each variable, the terms worth trying and how many columns of each.
        skew: Whether the shape of the noise counts.
        known: A score over the same prices and the same columns, or fewer. Its answers serve wherever a shortlist is
            the same.
    """

    def __init__(
        self,
        designs: Designs,
        link_costs: np.ndarray,
        neighbours: list[frozenset[int]],
        shortlists: list[tuple[np.ndarray, np.ndarray]],
        skew: bool,
        known: "OrderScore | None" = None,
    ) -> None:
        self.designs, self.link_costs, self.skew = designs, link_costs, skew
        self._costs = designs.candidates.split(link_costs)
        self.neighbours, self.shortlists = neighbours, shortlists
        # A hub has many neighbours that are not on its shortlist, and so cannot change its equation.
        self._offered = [frozenset(links.present) for links in designs.candidates.links]
        self._answers: list[dict[frozenset[int], tuple[float, Selection]]] = [{} for _ in neighbours]
        # For each variable, (same-step causes taken, neighbours offered) in every selection that was run.
        self._runs: list[list[tuple[frozenset[int], frozenset[int]]]] = [[] for _ in neighbours]
        for i, shortlist in enumerate(shortlists):
            if known and all(map(np.array_equal, shortlist, known.shortlists[i])):
                self._answers[i], self._runs[i] = dict(known._answers[i]), list(known._runs[i])

    def __call__(self, target: int, earlier: frozenset[int]) -> float:
        return self.equation(target, earlier)[0]

    def equation(self, target: int, earlier: frozenset[int]) -> tuple[float, Selection]:
        """The score, and the equation that earns it."""
        answers, design, earlier = self._answers[target], self.designs[target], earlier & self._offered[target]
        if earlier in answers:
            return answers[earlier]
        # To withdraw neighbours that were not taken changes nothing.
        wider = next((offered for taken, offered in self._runs[target] if taken <= earlier <= offered), None)
        if wider is not None:
            return answers.setdefault(earlier, answers[wider])
        terms, size = self.shortlists[target]
        start = min(answers.items(), key=lambda item: len(item[0] ^ earlier))[1][1] if answers else None
        start = start if start and len(start.columns) > design.constants.search.long_equation else None
        best = select(design, target, only_after(design.links, self._costs[target], earlier), terms, start, size=size)
        self._runs[target].append((frozenset(design.same_step_causes(best.used)), earlier))
        same = next((old for old in answers.values() if abs(old[1].score - best.score) < 1e-6), None)
        return answers.setdefault(earlier, same or (self._likelihood(target, best), best))

    def earlier(self, variable: int, position: Sequence[float]) -> frozenset[int]:
        """The neighbours of a variable that come before it."""
        return frozenset(other for other in self.neighbours[variable] if position[other] < position[variable])

    def total(self, order: list[int]) -> float:
        position = np.argsort(order).tolist()
        return sum(self(variable, self.earlier(variable, position)) for variable in order)

    def _likelihood(self, target: int, equation: Selection) -> float:
        """The equation's score, mended for noise that is not Gaussian."""
        design = self.designs[target]
        if not design.basis.is_continuous[target]:
            # A flag that is predicted exactly has no residual at all, yet its causes can save no more than its entropy.
            alone = (
                self.equation(target, frozenset())[1].score
                if len(design.same_step_causes(equation.used))
                else equation.score
            )
            most = 2 * design.effective_rows * design.basis.entropy[target] + 1e-9
            return float(alone + most * np.expm1(min(equation.score - alone, 0) / most))
        if not (self.skew and design.basis.is_dense[target]):
            return equation.score
        residual = design.sample_residual(target, equation.columns, equation.beta)
        rows = design.effective_rows
        if design.basis.readings is not None:
            # A filled input leaves a larger residual, and the mixture would pass for heavy tails.
            links = np.append(design.links.at(target), design.terms.links_of(equation.used))
            has = design.is_measured(target, links, design.sample_rows)
            residual, rows = residual[has.all(axis=0)], rows * has[0].mean()
            if len(residual) < design.constants.gaps.fewest_complete:
                return equation.score
        return equation.score - shape_gain(residual, rows, design.constants.noise_shape)


def improve_order(order: list[int], score: OrderScore) -> tuple[list[int], bool]:
    """Move each variable to its best place among its neighbours, as BOSS does (Andrews et al. 2023).

    Also says whether it ended because no move gains.
    """
    order, position, constants = list(order), np.argsort(order).tolist(), score.designs.common.constants.search
    earlier = [score.earlier(v, position) for v in range(len(order))]
    for _ in range(constants.most_sweeps):
        moved = False
        for v in [v for v in order if score.neighbours[v]]:
            around = sorted(score.neighbours[v], key=position.__getitem__)
            score(v, score.neighbours[v])  # the widest offer first, since it answers many narrower ones
            # totals[slot] has v after its first `slot` neighbours.
            totals, others = [score(v, frozenset())], 0.0
            for slot, u in enumerate(around, start=1):
                others -= score(u, earlier[u] | {v}) - score(u, earlier[u] - {v})
                totals.append(others + score(v, frozenset(around[:slot])))
            change = (np.array(totals) - totals[len(earlier[v])]) / constants.least_gain
            if change[slot := int(np.argmin(change.round()))] < -1:
                order.remove(v)
                order.insert(order.index(around[slot - 1]) + 1 if slot else order.index(around[0]), v)
                position = np.argsort(order).tolist()
                for u in (v, *around):
                    earlier[u] = score.earlier(u, position)
                moved = True
        if not moved:
            return order, True
    return order, False


def spanning_order(affinity: list[dict[int, float]]) -> list[int]:
    """The order in which Prim's tree grows along the strongest ties. It has no collider in a chain or a tree."""
    order, frontier = dict[int, None](), [(0.0, variable) for variable in range(len(affinity))]
    while frontier:
        if (variable := heapq.heappop(frontier)[1]) not in order:
            order[variable] = None
            for other, tie in affinity[variable].items():
                heapq.heappush(frontier, (-tie, other))
    return list(order)
