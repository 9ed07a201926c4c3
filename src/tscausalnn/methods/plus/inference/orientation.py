"""How much worse the table fits if a same-step link is reversed.

margin = the least of  (score(rival order) - score(order)) / √(equations that change)  over the rivals
"""

import numpy as np

from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.search.order import OrderScore
from tscausalnn.methods.plus.search.structure import Structure
from tscausalnn.stats.identities import Identities


def without_direction(
    designs: Designs, identities: Identities, margins: np.ndarray, kept: np.ndarray, measured: np.ndarray
) -> np.ndarray:
    """bool [pair]: those whose rows cannot tell the direction of a same-step link. See `Verdict` for the arguments.

    The network may still lean one way, from what is usual in its worlds, but an arrow drawn on that alone is a guess.
    """
    candidates, constants, rows = designs.candidates, designs.common.constants, len(designs.common.rows)
    pairs, back = candidates.pairs, candidates.pairs.reverse
    is_tied = np.maximum(np.abs(margins), np.abs(margins[back])) < constants.evidence.clear_margin
    is_lagged = np.asarray(candidates.by_pair(kept)[:, 1:].any(axis=1))
    blind = is_tied & ~is_lagged & ~is_lagged[back]
    # The scores rest on the Gram matrix, and so on filled values.
    blind |= candidates.by_pair(measured, rows)[:, 0] < constants.gaps.dense_share * rows
    # In an exact identity the scores of rival directions differ only by how rounding error was scaled.
    for group in identities.duplicates + identities.sums:
        at = pairs.find(group[:, None], group)
        blind[at[at >= 0]] = True
    return np.asarray(blind | blind[back])


def arrow_margins(structure: Structure, designs: Designs, link_costs: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """[pair], for the same-step links among those `kept` [cell]; zero elsewhere."""
    plain, candidates, constants = structure.score, designs.candidates, designs.common.constants.evidence
    pairs, position, is_old = candidates.pairs, np.argsort(structure.order).tolist(), candidates.by_pair(kept)
    at = np.flatnonzero(is_old[:, 0])
    at = at[np.argsort(pairs.effect[at], kind="stable")]
    arrows, causes = np.array([pairs.cause[at], pairs.effect[at]]).T.tolist(), [set[int]() for _ in position]
    for cause, effect in arrows:
        causes[effect].add(cause)
    is_old[pairs.reverse[at], 0] = True
    costs = link_costs + constants.extra_link_cost * candidates.by_cell(~is_old)
    strict = OrderScore(designs, costs, plain.neighbours, plain.shortlists, plain.skew)

    def margin(moved: dict[int, float]) -> float:
        """What it costs to give some variables new positions."""
        trial: list[float] = position.copy()
        for variable, place in moved.items():
            trial[variable] = place
        touched = set(moved).union(*(plain.neighbours[variable] for variable in moved))
        changed = [(v, plain.earlier(v, trial), plain.earlier(v, position)) for v in touched]
        changed = [(v, new, old) for v, new, old in changed if new != old]
        # The plain scores are mostly known already, and settle most cases.
        for score in (plain, strict):
            losses = [score(v, new) - score(v, old) for v, new, old in changed]
            if (cost := sum(losses) / np.sqrt(max(int(np.count_nonzero(losses)), 2))) >= constants.clear_margin:
                break
        return float(np.clip(cost, -constants.widest_margin, constants.widest_margin))

    margins = np.zeros(len(pairs))
    for pair, (cause, effect) in zip(at, arrows, strict=True):
        rivals = [{effect: position[cause] - 0.5}, {cause: position[effect] + 0.5}]
        # Reversing one link of a chain makes a collider and costs much; reversing all above it may cost nothing.
        if causes[cause]:
            upstream = _upstream_last(cause, effect, causes, position, constants.most_ancestors)
            top = min(position[variable] for variable in upstream) - 1
            rivals.append({variable: top + (k + 1) / (len(upstream) + 1) for k, variable in enumerate(upstream)})
        margins[pair] = min(map(margin, rivals))
    return margins


def _upstream_last(cause: int, effect: int, causes: list[set[int]], position: list[int], most: int) -> list[int]:
    """The effect, the cause, and then the cause's ancestors in an order that makes no collider if any order can.

    That order is maximum cardinality search (Tarjan and Yannakakis 1984).
    """
    ancestors: set[int] = set()
    frontier = {cause}
    while frontier and len(ancestors) < most:
        frontier = set().union(*(causes[variable] for variable in frontier)) - ancestors
        ancestors |= frontier
    ties = dict.fromkeys(sorted(ancestors, key=position.__getitem__), 0)
    order = [effect, cause]
    for placed in order:
        for variable in ties:
            ties[variable] += variable in causes[placed] or placed in causes[variable]
        if placed == order[-1] and ties:
            order.append(max(ties, key=ties.__getitem__))
            del ties[order[-1]]
    return order
