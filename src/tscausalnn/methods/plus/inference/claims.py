"""What to claim of each pair: a link if that is more likely than not, and an arrow only if its direction is sure."""

from dataclasses import dataclass

import numpy as np

from tscausalnn.core.constraints import descendants
from tscausalnn.core.fit import Kind
from tscausalnn.methods.plus.constants import Probability
from tscausalnn.methods.plus.probability.posterior import Posterior


@dataclass(frozen=True)
class Claims:
    """Links between variables, before their tests against chance. Arrays are [pair, lag].

    Attributes:
        kinds: As in `Fit`.
        fitted: bool, the links as the equations hold them: at lag 0, only along the `order`.
    """

    kinds: np.ndarray
    fitted: np.ndarray
    order: list[int]


def choose_claims(
    posterior: Posterior,
    stands: np.ndarray,
    fits_better: np.ndarray,
    is_required: np.ndarray,
    is_blind: np.ndarray,
    order: list[int],
    constants: Probability,
) -> Claims:
    """`is_blind` is from `orientation.without_direction`.

    The search gives whether a link `stands`, whether a same-step arrow clearly `fits_better`, and the `order`.
    """
    pairs, drives, linked, chance = posterior.pairs, posterior.drives, posterior.linked, posterior.lags
    back, position = pairs.reverse, np.argsort(order)
    leads = (drives > drives[back]) | ((drives == drives[back]) & (position[pairs.cause] < position[pairs.effect]))
    is_sure = np.maximum(drives, drives[back]) >= np.maximum(constants.sure_arrow * linked, 0.5)
    is_backed = fits_better & leads & (drives > 0.5)
    is_sure |= is_backed | is_backed[back]
    is_claimed = np.where(is_sure, drives > 0.5, leads & (linked > 0.5))
    # A pair has its likeliest lag, and any other that is likely enough.
    is_best = (np.arange(chance.shape[1]) == chance.argmax(axis=1)[:, None]) & (chance > 0)
    links = is_claimed[:, None] & (is_best | (chance > np.where(stands, constants.tested_lag, constants.untested_lag)))
    kinds = links * np.where(is_sure, Kind.DIRECTED, Kind.UNDIRECTED).astype(np.int8)[:, None]

    now, is_given = kinds[:, 0], is_required[:, 0]
    now[is_given[back]] = Kind.NONE
    can_turn = (chance[back, 0] > 0) & ~is_given
    now[(now == Kind.UNDIRECTED) & ~can_turn] = Kind.DIRECTED
    now[(now == Kind.DIRECTED) & is_blind & can_turn] = Kind.UNDIRECTED
    now[(now == Kind.DIRECTED) & (now[back] == Kind.DIRECTED)] = Kind.MUTUAL
    # Of a loop of arrows within one step, the least sure cannot be told from feedback, and loses its head.
    arrows, firmness = np.zeros((len(order), len(order)), bool), drives + 2.0 * is_given + ~can_turn
    for pair in sorted(np.flatnonzero(now == Kind.DIRECTED), key=lambda pair: -firmness[pair]):
        if descendants(arrows, pairs.effect[pair])[pairs.cause[pair]]:
            now[pair] = Kind.UNDIRECTED if can_turn[pair] else Kind.NONE
        else:
            arrows[pairs.cause[pair], pairs.effect[pair]] = True
    now[:] = np.maximum(now, np.where(now[back] > Kind.DIRECTED, now[back], Kind.NONE))

    order = _along(arrows, order)
    position, fitted = np.argsort(order), kinds > Kind.NONE
    fitted[:, 0] &= position[pairs.cause] < position[pairs.effect]
    now[posterior.confounded > 0.5] = Kind.CONFOUNDED
    return Claims(kinds, fitted, order)


def _along(arrows: np.ndarray, order: list[int]) -> list[int]:
    """`order`, with each variable held back until its causes have come."""
    ordered, waiting, inward = [], arrows[np.ix_(order, order)], arrows.sum(axis=0)[order]
    for _ in order:
        ordered.append(order[at := int(np.argmax(inward == 0))])
        inward -= waiting[at]
        inward[at] = -1
    return ordered
