"""From the network's log odds to probabilities, given what the user has ruled in or out."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_expit, softmax

from tscausalnn.core.pairs import Pairs
from tscausalnn.methods.plus.probability.network import Logits


@dataclass(frozen=True)
class Posterior:
    """Probabilities [pair], of `pairs`. They are zero for a variable with itself.

    Attributes:
        drives: That the cause drives the effect directly, and `both` that each drives the other.
        confounded: That neither does, and they share an unmeasured cause.
        lags: [pair, lag], that a link has that lag.
        elsewhere: That of a link in any other pair.
    """

    pairs: Pairs
    drives: np.ndarray
    both: np.ndarray
    confounded: np.ndarray
    lags: np.ndarray
    elsewhere: float = 0.0

    @property
    def linked(self) -> np.ndarray:
        """That one drives the other."""
        return np.minimum(self.drives + self.drives[self.pairs.reverse] - self.both, 1)

    def times(self, share: np.ndarray) -> "Posterior":
        """Given that only this `share` [pair] of such findings is not due to chance."""
        return replace(self, drives=self.drives * share, both=self.both * share, confounded=self.confounded * share)


def condition(logits: Logits, pairs: Pairs, is_open: np.ndarray, is_required: np.ndarray) -> Posterior:
    """By Bayes's rule. The `logits` are by pair here, and `is_open` and `is_required` are bool [pair, lag]."""
    lags, is_pair, back = np.asarray(logits.lags, float), ~pairs.is_self, pairs.reverse
    can, must = is_open.any(axis=1) & is_pair, is_required.any(axis=1) & is_pair
    # The chance that a link has one of the lags that are open, given that it has any.
    absent = log_expit(-lags)
    share = np.log(np.expm1((absent * is_open).sum(axis=1) - 1e-12) / np.expm1(absent.sum(axis=1) - 1e-12))
    present, missing = np.where(can, share, -np.inf), np.where(must, -np.inf, 0)
    one_way = logits.one_way + present + missing[back]
    none, forward, _, both = softmax(
        [missing + missing[back], one_way, one_way[back], logits.both_ways + present + present[back]], 0
    )
    confounded = none * expit(logits.confounded) * is_pair * (is_open[:, 0] | is_open[back, 0])
    drives = np.where(must, 1, np.minimum(forward + both, 1))
    return Posterior(pairs, drives, both, confounded, np.where(is_required, 1, expit(lags) * is_open))
