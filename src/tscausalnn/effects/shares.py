"""Whose shocks make each variable's forecast error.

A source's part is half the mean square by which the variable moves when one of the source's shocks is exchanged for
another (Jansen 1999), summed over the steps. In a linear system that is the usual Σ θ² σ², and it also counts curves.
"""

from functools import partial

import numpy as np
import pandas as pd

from tscausalnn.effects.propagation import Course, affordable_cases, propagate, usual_course
from tscausalnn.effects.scenarios import check_level
from tscausalnn.effects.study import MOST_STEPS, Ensemble, Study
from tscausalnn.stats.periods import thin
from tscausalnn.utils.errors import whole_number
from tscausalnn.utils.memory import check_memory

_STATES_OF_MEANS, _STATES_OF_DRAWS = (16, 2000), (2, 48)
_PAIRS_TIMES_DRAWS, _MOST_REPEATS = 40_000, 2
_CELLS_AT_A_TIME = 2e6


def share_table(study: Study, steps: int, level: float, seed: int) -> pd.DataFrame:
    """See `CausalGraph.variance_shares`."""
    bounds, steps, count = check_level(level), whole_number(steps, "steps", 1, MOST_STEPS), study.series.count
    drawn = study.drawn_graphs(seed)
    repeats = min(max(_PAIRS_TIMES_DRAWS // (count**2 * len(drawn)), 1), _MOST_REPEATS)
    check_memory(16.0 * count**2 * steps * (len(drawn) * repeats + 10), "ask for fewer steps, or use fewer columns")
    ensemble = study.fitted(study.best_graphs(None), drawn, repeats, seed, range(count))
    means, draws = ensemble.take(slice(ensemble.points)), ensemble.take(slice(ensemble.points, None))
    cases = affordable_cases(draws, steps * count, *_STATES_OF_DRAWS)
    parts, drawn_parts = (
        _parts(means, steps, affordable_cases(means, steps * count, *_STATES_OF_MEANS)),
        _parts(draws, steps, cases),
    )
    if cases > 1:
        # The draws meet fewer states than the means do, and are scaled by what that changes in the means.
        few = _parts(means, steps, cases).mean(axis=3, keepdims=True)
        drawn_parts *= np.divide(parts.mean(axis=3, keepdims=True), few, out=np.ones_like(few), where=few > 0)
    shares, drawn_shares = (own / own.sum(axis=2, keepdims=True) for own in (parts.astype(float), drawn_parts))
    low, high = np.quantile(drawn_shares, bounds, axis=3)
    columns = {
        "share": shares.mean(axis=3),
        "low": np.minimum(low, shares.min(axis=3)),
        "high": np.maximum(high, shares.max(axis=3)),
    }
    columns = {"source": np.broadcast_to(study.labels, low.shape), **columns}
    by_row = {name: array[..., study.listing].reshape(count, -1) for name, array in columns.items()}
    return study.table(study.listing, np.repeat(1 + np.arange(steps), count), by_row)


def _parts(ensemble: Ensemble, steps: int, cases: int) -> np.ndarray:
    """[variable, step, source, draw], each variable's in a unit of its own."""
    series, course = ensemble.series, usual_course(ensemble, steps, cases)
    starts = thin(np.arange(len(ensemble.rows)), cases)
    result, cases = np.zeros((series.count, steps, series.count, ensemble.count), np.float32), len(starts)
    units = [np.ptp(knots) for knots in series.equations.model.knots]

    def shocked(push: np.ndarray, step: int, _: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return moved if step else moved + push

    together = max(int(_CELLS_AT_A_TIME / (series.count * ensemble.count * cases)), 1)
    for first in range(0, series.count, together):
        sources, moves = range(series.count)[first : first + together], {}
        for place, source in enumerate(sources):
            push = np.zeros((ensemble.count, len(sources), cases), np.float32)
            push[:, place] = ensemble.equations[source].noise[:, None] * _exchanges(
                ensemble.equations[source].residuals, starts
            )
            moves[source] = partial(shocked, push.reshape(ensemble.count, -1))
        repeated = Course(*(np.tile(array, len(sources)) for array in (course.standard, course.step, course.run)))
        for step, differences in enumerate(propagate(ensemble, repeated, moves)):
            for variable, difference in differences.items():
                squares = ((difference / units[variable]) ** 2).reshape(ensemble.count, len(sources), cases)
                result[variable, step, first : first + together] = squares.mean(axis=2).T.clip(max=1e30)
    return result.cumsum(axis=1)


def _exchanges(residuals: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """[start] from the shock there to that of a far row, with a mean square of 2."""
    left = np.nan_to_num(residuals)
    exchanges = left.take(starts + len(left) * 38 // 100, mode="wrap") - left[starts]
    exchanges = exchanges if exchanges.any() else np.ones(len(starts))
    return np.asarray(exchanges * np.sqrt(2 / np.mean(exchanges**2)))
