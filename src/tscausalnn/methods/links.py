"""From a method's raw links to a `Fit` that obeys the problem's constraints and has no same-step cycle."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from tscausalnn.core.constraints import descendants, fix_required_lags
from tscausalnn.core.fit import Fit, Kind, Problem
from tscausalnn.methods.windows import by_link
from tscausalnn.nn.lagrangian import Outcome
from tscausalnn.utils.notes import to_check


def search_space(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """bool [cause, effect, lag]: the links that may be used, and those required at a given lag."""
    required = np.zeros_like(problem.allowed)
    for cause, effect, lag in problem.required:
        if lag is not None:
            required[cause, effect, lag] = True
    allowed = problem.allowed.copy()
    allowed[:, :, 0] &= ~required[:, :, 0].T
    return allowed, required


def into_the_present(
    sizes: np.ndarray, signs: np.ndarray, variables: int, backward: str
) -> tuple[np.ndarray, np.ndarray]:
    """Sizes and signs as [cause, effect, lag], from those [input, input] of a graph learned blind to time order.

    Args:
        backward: "turn" reads an arrow from the present into the past as the link that time allows; "drop" ignores it.
    """
    turned = (sizes < sizes.T) & (np.arange(len(sizes)) >= variables)[:, None] & (backward == "turn")
    sizes, signs = (by_link(np.where(turned, array.T, array)[:, :variables], variables) for array in (sizes, signs))
    return sizes, signs


def clear_signs(slopes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The sign of each link's mean slope where that carries over half of its squared size, and otherwise 0."""
    return np.sign(slopes) * (2 * slopes**2 > sizes**2)


def convergence_notes(outcome: Outcome) -> tuple[str, ...]:
    if outcome.converged:
        return ()
    note = (
        f"The fit did not converge: h, the measure of cycles, was {outcome.h:.2g} after {outcome.rounds} rounds, "
        "so same-step directions are unsure. Raise max_rounds or the sparsity penalty."
    )
    return (to_check(note),)


def fit_from_weights(
    problem: Problem,
    weights: np.ndarray,
    kept: np.ndarray,
    *,
    signs: np.ndarray | None = None,
    cut_cycles: bool = False,
    scores: np.ndarray | None = None,
    p_values: np.ndarray | None = None,
    q_values: np.ndarray | None = None,
    converged: bool = True,
    notes: tuple[str, ...] = (),
) -> Fit:
    """Wrap a method's answer. All arrays are [cause, effect, lag].

    Args:
        kept: bool, the links that the method claims. A same-step link claimed both ways, or on a cycle, becomes
            undirected; with `cut_cycles`, each cycle loses its weakest link.
        signs: By default those of the weights.
        scores: By default the sizes of the weights.
    """
    allowed, required = search_space(problem)
    scores = np.where(allowed, np.abs(weights) if scores is None else scores, 0.0)
    kept = kept & allowed

    def merit(cause: int, effect: int, lag: int, _: np.ndarray) -> tuple[bool, float]:
        return kept[cause, effect, lag], scores[cause, effect, lag]

    required = fix_required_lags(problem.required, required, allowed, merit, problem.panel.names)
    kept |= required
    kinds = np.where(kept, Kind.DIRECTED, Kind.NONE).astype(np.int8)
    reversible = allowed[:, :, 0].T & ~required[:, :, 0] & ~required[:, :, 0].T & (not cut_cycles)
    directed, undirected = _untangle(kept[:, :, 0], required[:, :, 0], reversible, scores[:, :, 0])
    kinds[:, :, 0] = directed * Kind.DIRECTED
    kinds[~required & ~problem.targets[:, None]] = Kind.NONE
    kinds[undirected & (problem.targets | problem.targets[:, None]), 0] = Kind.UNDIRECTED

    strengths = np.abs(weights).astype(np.float64)
    signs = (np.sign(weights) if signs is None else signs).astype(np.int8)
    # An undirected link reads the same from both ends: as its stronger direction, or on a tie as the first.
    present = strengths[:, :, 0]
    weaker = undirected & ((present < present.T) | ((present == present.T) & np.tri(len(present), dtype=bool)))
    for array in (strengths, signs, scores):
        array[weaker, 0] = array[:, :, 0].T[weaker]
    found = kinds != Kind.NONE
    return Fit(kinds, strengths * found, signs * found, scores, p_values, q_values, converged=converged, notes=notes)


def _untangle(
    kept: np.ndarray, required: np.ndarray, reversible: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Split same-step links [cause, effect] into an acyclic directed part and a symmetric undirected part."""
    undirected = kept & kept.T & reversible
    rest = kept & ~undirected & ~required.T
    on_cycle = _on_cycle(rest)
    undirected |= on_cycle & reversible
    directed = (rest & ~on_cycle) | required
    doubtful = np.argwhere(on_cycle & ~reversible & ~required)
    for cause, effect in sorted(doubtful.tolist(), key=lambda link: -scores[link[0], link[1]]):
        directed[cause, effect] = not descendants(directed, effect)[cause]
    return directed, undirected | undirected.T


def _on_cycle(links: np.ndarray) -> np.ndarray:
    _, group = connected_components(links, connection="strong")
    return links & (group[:, None] == group)
