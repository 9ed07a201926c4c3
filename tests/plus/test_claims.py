"""From log odds to probabilities, and from probabilities to what is claimed."""

import numpy as np
import pytest

from tscausalnn.core.fit import Kind
from tscausalnn.core.pairs import Pairs
from tscausalnn.methods.plus.constants import CONSTANTS
from tscausalnn.methods.plus.inference.claims import choose_claims
from tscausalnn.methods.plus.probability.network import Logits
from tscausalnn.methods.plus.probability.posterior import Posterior, condition

PAIRS, OPEN, NOTHING = Pairs(np.arange(4), 2), np.ones((4, 2), bool), np.zeros((4, 2), bool)
# No link, 0 -> 1, 1 -> 0 and both stand as 1 : 4 : 2 : 1, and each lag has even odds.
LOGITS = Logits(np.log([1, 4, 2, 1]), np.zeros(4), np.zeros(4), np.zeros((4, 2)))


def cells(*at):
    chosen = NOTHING.copy()
    chosen.reshape(2, 2, 2)[at] = True
    return chosen


def claimed(drives, lags, both=0.0, confounded=0.0, is_blind=False, stands=False, fits_better=False):
    """{(cause, effect, lag): kind}, where every pair has the same chances of its `lags`."""
    pairs, drives = Pairs(np.arange(np.size(drives)), len(drives)), np.ravel(drives).astype(float)
    is_pair, shape = 1 - pairs.is_self, (len(pairs), len(lags))
    posterior = Posterior(pairs, drives, both * is_pair, confounded * is_pair, np.broadcast_to(lags, shape))
    blind, order = np.full(drives.shape, is_blind), list(range(pairs.variables))
    searched = np.full(shape, stands), np.full(drives.shape, fits_better)
    kinds = choose_claims(posterior, *searched, np.zeros(shape, bool), blind, order, CONSTANTS.probability).kinds
    kinds = pairs.matrix(kinds)
    return {tuple(at): Kind(kinds[tuple(at)]) for at in np.argwhere(kinds).tolist()}


def test_a_pairs_four_states_share_one_probability():
    posterior = condition(LOGITS, PAIRS, OPEN, NOTHING)
    np.testing.assert_allclose(posterior.drives, [0, 5 / 8, 3 / 8, 0])
    np.testing.assert_allclose([posterior.linked[1], posterior.confounded[1]], [7 / 8, 1 / 16])


@pytest.mark.parametrize(
    ("is_open", "is_required", "forward", "backward"),
    [
        (~cells(0, 1), NOTHING, 0, 2 / 3),
        (OPEN, cells(1, 0, 1), 1 / 3, 1),
        # Of the three sets of lags that a link could have, two hold lag 1.
        (~cells(0, 1, 0), NOTHING, 10 / 19, 8 / 19),
    ],
    ids=["one way forbidden", "one way required", "one lag forbidden"],
)
def test_constraints_enter_by_bayes_rule(is_open, is_required, forward, backward):
    np.testing.assert_allclose(condition(LOGITS, PAIRS, is_open, is_required).drives, [0, forward, backward, 0])


@pytest.mark.parametrize(
    ("drives", "lags", "others", "expected"),
    [
        ([[0, 0.3], [0.1, 0]], [0.1, 0.9], {}, {}),
        ([[0, 0.9], [0.05, 0]], [0.1, 0.3, 0.2], {}, {(0, 1, 1): Kind.DIRECTED}),
        ([[0, 0.9], [0.05, 0]], [0.1, 0.9, 0.8], {}, {(0, 1, 1): Kind.DIRECTED, (0, 1, 2): Kind.DIRECTED}),
        ([[0, 0.35], [0.6, 0]], [0.1, 0.9], {}, {(1, 0, 1): Kind.UNDIRECTED}),
        ([[0, 0.9], [0.05, 0]], [0.9], {"is_blind": True}, dict.fromkeys([(0, 1, 0), (1, 0, 0)], Kind.UNDIRECTED)),
        ([[0, 0.35], [0.6, 0]], [0.9], {"fits_better": True}, {(1, 0, 0): Kind.DIRECTED}),
        ([[0, 0.9], [0.8, 0]], [0.9], {"both": 0.75}, dict.fromkeys([(0, 1, 0), (1, 0, 0)], Kind.MUTUAL)),
        ([[0, 0.1], [0.1, 0]], [0.9], {"confounded": 0.7}, dict.fromkeys([(0, 1, 0), (1, 0, 0)], Kind.CONFOUNDED)),
    ],
    ids=["unlikely", "likeliest lag", "two lags", "unsure way", "blind", "better fit", "feedback", "shared shock"],
)
def test_what_is_claimed_of_a_pair(drives, lags, others, expected):
    assert claimed(drives, lags, **others) == expected


def test_a_lag_that_passes_its_own_test_needs_less_probability():
    assert set(claimed([[0, 0.9], [0.05, 0]], [0.1, 0.9, 0.4], stands=True)) == {(0, 1, 1), (0, 1, 2)}


def test_the_least_sure_arrow_of_a_same_step_loop_loses_its_head():
    kinds = claimed([[0, 0.99, 0], [0, 0, 0.9], [0.95, 0, 0]], [0.9])
    assert {at for at, kind in kinds.items() if kind == Kind.UNDIRECTED} == {(1, 2, 0), (2, 1, 0)}
    assert kinds[0, 1, 0] == kinds[2, 0, 0] == Kind.DIRECTED
