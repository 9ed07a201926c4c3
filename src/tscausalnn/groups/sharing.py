"""Members that share their shocks, as stations share the weather, repeat one another's evidence.

The default method takes runs as independent, and would fit the accidents that they have in common with dozens of lags
and curves. So its fits see only as many members at each moment as are nearly independent. The tests see all rows.
"""

import numpy as np

from tscausalnn.groups.study import Study

_LAGS = range(2, 8)
_CLEAR, _TOLERATED = 2.0, 1.3  # Design effects: that at which rows are left out, and what then remains.


def design_effect(study: Study, surprises: np.ndarray) -> float:
    """How many rows count as one (Kish 1965), for the variable of `surprises` [variable, row] where that is worst."""
    if (moment := study.moment) is None:
        return 1.0
    together, apart = np.zeros((2, len(surprises)))
    for lag in _LAGS:
        rows = study.panel.target_rows(lag)
        products = np.nan_to_num(surprises[:, rows] * surprises[:, rows - lag])
        # A mean would be autocorrelation, which is no sharing.
        products -= products.sum(axis=1, keepdims=True) / max(len(rows), 1)
        together += [np.sum(np.bincount(moment[rows], own) ** 2) for own in products]
        apart += (products * products).sum(axis=1)
    effect = float(np.max(together / (apart + 1e-300)))
    return effect if effect > _CLEAR else 1.0


def changes(study: Study, values: np.ndarray) -> np.ndarray:
    """[variable, row] what each variable's last value leaves of it; a rough stand-in for residuals."""
    now = np.nan_to_num(values)
    last = np.roll(now, 1, axis=1) * (study.panel.history > 0)
    return values - last * ((now * last).sum(axis=1) / ((last * last).sum(axis=1) + 1e-12))[:, None]


def in_turns(study: Study, effect: float) -> np.ndarray:
    """bool [row]: each side's members take turns, for a stretch of time each, with at least one on at any time."""
    is_kept = np.ones(len(study.side), bool)
    if effect == 1 or (moment := study.moment) is None:
        return is_kept
    for side in range(len(study.sides)):
        rows = np.flatnonzero(study.side == side)
        member, time = (np.unique(own[rows], return_inverse=True)[1] for own in (study.member, moment))
        members, moments = member.max() + 1, time.max() + 1
        share = max((_TOLERATED - 1) / (effect - 1), moments / len(rows))
        is_kept[rows] = (member / members + (time + 0.5) / moments) % 1 < share
    return is_kept
