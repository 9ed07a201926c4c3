"""A richer fit that a link must beat.

With many rows, whatever an equation's curves miss becomes significant, and any variable that echoes a true cause steps
in to fill the gap. Where the residual still depends on one input or a pair, a fine grid over them takes that out first:

    y = Σ surfaces B(inputs) γ + the equation's terms + noise,

with B the tent functions of the grid, which are partialled out (Robinson 1988) before the other links are tested.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.links import FREE
from tscausalnn.methods.plus.inference.evidence import Equation, Shortlist, select_among, settle
from tscausalnn.methods.plus.inference.weighting import WeightedRows
from tscausalnn.methods.plus.search.least_squares import RESIDUAL_FLOOR
from tscausalnn.methods.plus.search.stepwise import Selection
from tscausalnn.stats.fixed_effects import FixedEffects
from tscausalnn.stats.periods import thin
from tscausalnn.stats.regression import solve

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Surface(NamedTuple):
    """Any function of some links' values or, given an angle, of one weighted sum of them."""

    links: tuple[int, ...]
    angle: float | None = None


@dataclass(frozen=True)
class _Trial:
    """The best equation beside some surfaces. The shortlist's columns less `basis` @ `weights` is what they leave."""

    surfaces: list[Surface]
    score: float
    basis: "csr_array | None"
    weights: np.ndarray
    used: np.ndarray
    beta: np.ndarray


def beat_surfaces(
    design: Design,
    data: WeightedRows,
    shortlist: Shortlist,
    found: Selection,
    link_cost: np.ndarray,
) -> tuple[Equation, dict[int, float]] | None:
    """The equation beside the surfaces that pay, and the evidence for their inputs; None if nothing is amiss."""
    constants, measured = design.constants.surfaces, data.measured
    # A function of a sum or a difference first shows as a product.
    ridges = bool((design.terms.opens[found.used, 1] != FREE).any())
    is_simple = not ridges and found.depth[found.terms < design.links.count].max(initial=0) <= 2
    if is_simple or len(data.rows) < constants.fewest_rows:
        return None
    links = [link for link in found.links_by_size(design).tolist() if link not in measured.incomplete]
    links = links[: constants.most_inputs]
    if not _Grids(design, data.rows, data.effects.root, links, ridges).misfits(data.residual, []):
        return None
    some = thin(np.arange(len(data.rows)), constants.most_rows)
    grids = _Grids(design, data.rows[some], data.effects.root[some], links, ridges)
    # Pseudo-residuals would carry the misfit's imprint, so this works on the raw target.
    effects = FixedEffects(None if measured.nuisance is None else measured.nuisance[some], grids.root)
    x = effects.weigh(measured.matrix(np.append(shortlist.columns(design), design.own_column(data.variable)), some))
    moments, by_row = x @ x.T, np.ascontiguousarray(x.T)

    def attempt(surfaces: list[Surface]) -> _Trial:
        basis, weights, rest, cost = None, np.empty((0, len(x))), moments, 0.0
        if surfaces:
            basis = grids.basis(surfaces)
            cross = basis.T @ by_row
            weights = solve(effects.gram(basis), cross)
            rest = moments - cross.T @ weights
            cost = constants.cost_per_knot * np.count_nonzero(cross[:, -1]) + link_cost[_inputs(surfaces)].sum()
        opened = _opened(link_cost, surfaces)
        used, selection = select_among(design, shortlist, rest, len(some), opened, shortlist.depth)
        fit = len(some) / design.inflation * np.log(max(rest[-1, -1] / moments[-1, -1], RESIDUAL_FLOOR))
        return _Trial(surfaces, selection.score + fit + cost, basis, weights, used, selection.beta)

    def left_by(trial: _Trial) -> np.ndarray:
        return x if trial.basis is None else effects.remove(x - (trial.basis @ trial.weights).T)

    best = plain = attempt([])
    for _ in range(constants.most):
        left = left_by(best)
        offers = grids.misfits(left[-1] - best.beta @ left[best.used], best.surfaces)[: constants.most_tried]
        better = min([best, *(attempt([*best.surfaces, surface]) for surface in offers)], key=lambda trial: trial.score)
        if better is best:
            break
        # An early surface over an echo may have been overtaken by one over the true causes.
        without = [attempt([s for s in better.surfaces if s != early]) for early in best.surfaces]
        best = min([better, *without], key=lambda trial: trial.score)
    if not best.surfaces and len(some) == len(data.rows):
        return None
    spent = int(np.count_nonzero(best.weights[:, -1])) + effects.spent
    prices = _opened(link_cost, best.surfaces)
    beside = settle(design, shortlist, left_by(best), data.variable, spent, prices)
    return beside, {link: plain.score - best.score + max(link_cost[link], 0) for link in _inputs(best.surfaces)}


def _inputs(surfaces: list[Surface]) -> list[int]:
    return sorted({link for surface in surfaces for link in surface.links})


def _opened(link_cost: np.ndarray, surfaces: list[Surface]) -> np.ndarray:
    cost = link_cost.copy()
    cost[_inputs(surfaces)] = 0
    return cost


class _Grids:
    """Even grids over each input, each pair and, with `ridges`, some sums of each pair; finer with more rows."""

    def __init__(self, design: Design, rows: np.ndarray, root: np.ndarray, links: list[int], ridges: bool) -> None:
        self.root, self.inflation, self.constants = root, design.inflation, design.constants.surfaces
        count, constants = min(len(rows), self.constants.most_rows), self.constants
        fine, coarse = (int(factor * count**power) for factor, power in (constants.fine_cells, constants.coarse_cells))
        place = {link: design.basis.place[design.links.cause(link), rows - design.links.lag(link)] for link in links}
        # Each surface's cells a side, and where the rows lie along each of its sides.
        self.sides = {Surface((link,)): (fine, [place[link]]) for link in links}
        self.sides |= {Surface((a, b)): (coarse, [place[a], place[b]]) for a, b in combinations(links, 2)}
        for pair in combinations(links[: constants.most_ridge_inputs], 2) if ridges else []:
            values = design.matrix(design.terms.start[list(pair)], rows)
            angles = np.pi / 8 * np.array(constants.ridge_eighths)
            sums = np.column_stack([np.cos(angles), np.sin(angles)]) @ (values - values.mean(axis=1, keepdims=True))
            sums /= 2 * np.sqrt(np.einsum("at,at->a", sums, sums) / len(rows))[:, None] + 1e-12
            for angle, along in zip(angles, 0.5 + 0.49999 * np.tanh(sums), strict=True):
                self.sides[Surface(pair, angle)] = (fine // 2, [along])

    def misfits(self, residual: np.ndarray, taken: list[Surface]) -> list[Surface]:
        """The surfaces over whose cells the residual's mean differs well beyond chance, most telling first."""
        excess, squares, (per_root_cell, bar) = {}, residual * residual, self.constants.misfit_bar
        variance = squares.sum() / len(squares) * self.inflation + 1e-30
        for surface, (cells, sides) in self.sides.items():
            cell = (sides[0] * cells).astype(np.intp)
            cell = cell if len(sides) == 1 else cell * cells + (sides[1] * cells).astype(np.intp)
            sums, spread, count = np.bincount(cell, residual), np.bincount(cell, squares), np.bincount(cell)
            # What the cells' means explain, less what they would by chance, whatever the variance in each.
            gain = ((sums * sums - spread) / np.maximum(count, 1)).sum() / variance
            if surface not in taken and gain > per_root_cell * np.sqrt(np.count_nonzero(count)) + bar:
                excess[surface] = gain
        ranked = sorted(excess, key=lambda surface: -excess[surface])
        # The best single input goes first: every pair that holds it shares its misfit.
        return list(dict.fromkeys([surface for surface in ranked if len(surface.links) == 1][:1] + ranked))

    def basis(self, surfaces: list[Surface]) -> "csr_array":
        """[row, knot] weights that interpolate linearly between the knots of all `surfaces`."""
        from scipy.sparse import csr_array

        knots, weights, first = [], [], 0
        for surface in surfaces:
            (cells, places), corners = self.sides[surface], [(np.zeros(1, np.int32), self.root)]
            for place in places:
                along, below = np.modf(place * cells)
                sides = (below.astype(np.int32), 1 - along), (below.astype(np.int32) + 1, along)
                corners = [(knot * (cells + 1) + at, weight * share) for knot, weight in corners for at, share in sides]
            knots += [first + knot for knot, _ in corners]
            weights += [weight for _, weight in corners]
            first += (cells + 1) ** len(places)
        ends = len(knots) * np.arange(len(self.root) + 1)
        entries = np.column_stack(weights).ravel(), np.column_stack(knots).ravel(), ends
        return csr_array(entries, (len(self.root), first))
