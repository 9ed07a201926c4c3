"""p-values and q-values.

    p = P(χ²₁ > net gain) / the share of the error rate that straight links have
    q = max(Benjamini and Hochberg's q of p / weight,  local false discovery rate / 3)

Ranks count from ⅔ in place of 1: p-values after a search are a little bold, which matters most for a first link.

Their rule alone lets many sure links carry in a last few that are more likely false than true, which the local rate
(Efron et al. 2001) shows. That is the slope of the greatest convex minorant of false links expected against links kept.
"""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import erfc

from tscausalnn.methods.plus.basis.links import Candidates
from tscausalnn.methods.plus.constants import Prices
from tscausalnn.stats.regression import benjamini_hochberg


def p_values(net_gain: np.ndarray, constants: Prices) -> np.ndarray:
    """The level at which a link would just be selected, from its gain less the cost of its shape."""
    return np.minimum(erfc(np.sqrt(np.maximum(net_gain, 0) / 2)) / constants.straight_share, 1)


def local_rates(p: np.ndarray, pool: int) -> np.ndarray:
    """The chance that each of `p` is due to chance; they are the smallest of `pool` p-values."""
    order, local = np.argsort(p), np.ones(len(p))
    if len(p):
        local[order] = np.minimum(isotonic_regression(np.diff(p[order] * pool, prepend=0)).x, 1)
    return local


def q_values(p: np.ndarray, pool: int, constants: Prices) -> np.ndarray:
    """The least false discovery rate at which each of `p` is kept, likewise."""
    local = local_rates(p, pool) / constants.local_rate_per_fdr
    return np.maximum(benjamini_hochberg(p, pool, constants.rank_offset), local)


def least_rates(
    candidates: Candidates, net: np.ndarray, weight: np.ndarray, link_costs: np.ndarray, pool: int, constants: Prices
) -> np.ndarray:
    """q-values for the `net` gains [cell]. The rate holds over a `pool` of all links, on offer or not.

    Self links have a pool of their own: they are nearly always there, and would lower the bar for the rest. A link that
    the search left out also needs the rate at which the search would have taken it.
    """
    p, q, offered = p_values(net, constants), np.ones_like(net), np.isfinite(link_costs) & candidates.is_link
    own_pool = candidates.variables * candidates.lags - np.count_nonzero(candidates.is_self & ~offered)
    for members, size in ((offered & candidates.is_self, int(own_pool)), (offered & candidates.is_between, pool)):
        q[members] = q_values(p[members] / weight[members], max(size, int(members.sum())), constants)
    left_out = offered & (net <= link_costs)
    needed = np.nextafter(constants.search_fdr, 1) * p[left_out] / p_values(link_costs[left_out], constants)
    q[left_out] = np.clip(needed, q[left_out], 1)
    return q
