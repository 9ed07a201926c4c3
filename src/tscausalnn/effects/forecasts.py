"""What comes next, what would come if some variables were set, and what would have been."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.effects.graph_sets import GraphSet
from tscausalnn.effects.moments import last_row, mask_after, row_of, times_after
from tscausalnn.effects.propagation import Course, Move, mean_differences, observed_course, propagate
from tscausalnn.effects.scales import Logarithm
from tscausalnn.effects.scenarios import check_level, scenarios
from tscausalnn.effects.simulation import simulate
from tscausalnn.effects.study import MOST_STEPS, Ensemble, Study
from tscausalnn.utils.errors import InputError, whole_number
from tscausalnn.utils.text import counted, quoted

_PATHS, _USUAL_STEPS = 1000, 10
_MOST_UNREAD_STEPS = 100
_FEWEST_ROWS_OUTSIDE = 20
_MOST_RANGES = 1e6
_WINSORIZED_SHARE = 0.025


def forecast_table(study: Study, steps: int | None, given: Any, start: Any, level: float, seed: int) -> pd.DataFrame:
    """See `CausalGraph.forecast`."""
    bounds, paths = check_level(level), _given_paths(study, given)
    longest = max((len(path) for path in paths.values() if path.ndim), default=0)
    steps = whole_number((longest or _USUAL_STEPS) if steps is None else steps, "steps", 1, MOST_STEPS)
    if longest > steps:
        raise InputError(
            f"given holds {longest} values for {counted(steps, 'step')}. Give fewer, or ask for more steps."
        )
    paths = {
        at: np.append(path, np.full(steps - len(path), np.nan)) if path.ndim else np.full(steps, path)
        for at, path in paths.items()
    }
    if start is not None:
        return _counterfactual(study, steps, paths, start, bounds, seed)

    panel, last, drawn = study.panel, last_row(study.panel), study.drawn_graphs(seed)
    plain, standard = np.split(_futures(study, steps, drawn, _PATHS // len(drawn), seed), [1], axis=2)
    levels, values = study.equations.levels_after(last, steps).T, _in_units(study, standard, steps)
    # A few draws that explode would take the mean along. So a vector autoregression has its usual forecast, and what
    # grows is averaged as a logarithm.
    central = _in_units(study, plain if study.is_var else standard.mean(axis=2, keepdims=True, dtype=float), steps)[
        ..., 0
    ]
    is_central = [study.is_var or isinstance(scale, Logarithm) for scale in study.series.scales]
    mean = np.where(np.array(is_central)[:, None], central, values.mean(axis=2))
    if not paths:
        low, high = np.quantile(values, bounds, axis=2)
    else:
        found = scenarios(study, list(paths), list(range(len(values))), seed, draws=_PATHS)
        step, moves = panel.step[last] + 1 + np.arange(-study.graphs.depth, steps), _moves(study, paths, levels)
        clock = step[:, None, None], np.full((len(step), 1, 1), panel.run[last])
        # The means meet every future, and each draw meets one.
        futures = plain if study.is_var else standard
        mean = mean + _average_shifts(found.means, Course(futures[:, :, None], *clock), moves)
        each = np.arange(found.draws.count) % standard.shape[2]
        moved = mean_differences(found.draws, Course(standard[:, :, each, None], *clock), moves)
        low, high = found.interval(values[..., each] + moved, bounds)
    return _table(study, mean, low, high, paths, times_after(panel, last, steps))


def _average_shifts(ensemble: Ensemble, course: Course, moves: dict[int, Move]) -> np.ndarray:
    """[variable, step] how far `moves` shift the point forecast, which on a logarithmic scale is a geometric mean."""
    shifts = np.zeros((ensemble.series.count, course.standard.shape[1] - ensemble.depth))
    for step, differences in enumerate(propagate(ensemble, course, moves)):
        for variable, difference in differences.items():
            scale, baseline = ensemble.series.scales[variable], course.standard[variable, ensemble.depth + step]
            if isinstance(scale, Logarithm):
                center = baseline.mean(dtype=float)
                shift = _compute_winsorized_mean(scale.to(scale.back(baseline) + difference) - baseline)
                shifts[variable, step] = scale.difference(center, shift).mean()
            else:
                shifts[variable, step] = _compute_winsorized_mean(difference).mean()
    return shifts


def _compute_winsorized_mean(values: np.ndarray) -> np.ndarray:
    """[draw] over the futures of `values` [draw, future]. Nonlinear feedback can diverge in a few extreme futures."""
    bounds = np.quantile(values, [_WINSORIZED_SHARE, 1 - _WINSORIZED_SHARE], axis=1, keepdims=True)
    return np.asarray(values.clip(*bounds).mean(axis=1))


def plain_forecast(study: Study, steps: int) -> np.ndarray:
    """[variable, step] with the mean coefficients and no noise."""
    return _in_units(study, _futures(study, steps, study.best_graphs([]), 1, 0), steps)[..., 0]


def _in_units(study: Study, standard: np.ndarray, steps: int) -> np.ndarray:
    values = np.array([scale.back(own[-steps:]) for scale, own in zip(study.series.scales, standard, strict=True)])
    return np.asarray(values + study.equations.levels_after(last_row(study.panel), steps).T[..., None])


def _futures(study: Study, steps: int, drawn: GraphSet, repeats: int, seed: int) -> np.ndarray:
    """[variable, moment, draw] in standard units: the table's last steps, and `steps` more. Draw 0 has no noise."""
    panel, series, depth, last = study.panel, study.series, study.graphs.depth, last_row(study.panel)
    if panel.history[last] < depth - 1:
        raise InputError(
            f"A forecast needs the last {depth} steps without a break, and the table ends with "
            f"{panel.history[last] + 1}. Drop those rows, or lower max_lag."
        )
    # Where a variable's last values are missing, its paths start from its last reading.
    room = min(panel.history[last] + 1 - depth, panel.history[last], _MOST_UNREAD_STEPS)
    has_value = series.measured[:, last - room : last + 1][:, ::-1]
    start = last - int(has_value.argmax(axis=1).max())
    known = np.where(series.measured, series.standard, np.nan)[:, start + 1 : last + 1]

    # Outside a mask other equations hold, and the fitted ones know nothing of those seasons.
    outside = np.flatnonzero(~panel.is_target & (panel.history >= depth) & series.readings.any(axis=0))
    is_outside = ~mask_after(panel, start, last - start + steps) & (len(outside) >= _FEWEST_ROWS_OUTSIDE)
    drawn = drawn if study.is_var else study.graphs.with_steps_as_found(drawn)
    fit = partial(study.fitted, study.best_graphs([]), drawn, repeats, seed, range(series.count))
    regimes = [fit(rows) for rows in [study.rows, outside][: 1 + is_outside.any()]]
    paths = simulate(regimes, is_outside.astype(int), start, known, not study.is_var, seed)
    before = series.standard[:, start + 1 - depth : start + 1, None].repeat(paths.shape[2], axis=2)
    return np.concatenate([before, paths], axis=1)[:, last - start :]


def _counterfactual(
    study: Study, steps: int, paths: dict[int, np.ndarray], start: Any, bounds: tuple[float, float], seed: int
) -> pd.DataFrame:
    """The table's own rows, with the shocks that they had and the paths that are given."""
    panel, first = study.panel, row_of(study.panel, start)
    if not paths:
        raise InputError(
            "start says from when the paths of `given` hold. To test forecasts on past rows, use backtest."
        )
    if panel.history[first] < study.graphs.depth:
        raise InputError(f"start needs {study.graphs.depth} unbroken steps before it. Choose a later one.")
    if steps > (room := int(np.argmax(np.append(panel.history[first + 1 :], 0) == 0)) + 1):
        raise InputError(
            f"The table has {room} unbroken steps from start, not {steps}. Start earlier, or ask for fewer."
        )
    rows, found = first + np.arange(steps), scenarios(study, list(paths), list(range(study.series.count)), seed)
    levels, course = study.equations.levels(rows).T, observed_course(found.means, rows[:, None])
    observed, moves = panel.values[rows][:, study.equations.model.variables].T, _moves(study, paths, levels)
    mean = observed + mean_differences(found.means, course, moves).mean(axis=2)
    low, high = observed + np.array(found.interval(mean_differences(found.draws, course, moves), bounds))
    table = _table(study, mean, low, high, paths, None if panel.times is None else panel.times[rows])
    return table.assign(observed=observed[study.listing].ravel())


def _given_paths(study: Study, given: Any) -> dict[int, np.ndarray]:
    if given is None:
        return {}
    if not isinstance(given, Mapping | pd.DataFrame):
        raise InputError(f"given maps names to values, as in {{'rain': [2, 2, 0]}}, not {quoted(given)}.")
    paths = {}
    for name, values in given.items():
        variable = study.equations.variable(name)
        try:
            path = np.array(values, float)
        except (TypeError, ValueError):
            path = np.array(np.nan)
        reach = _MOST_RANGES * np.ptp(study.equations.model.knots[variable])
        if (
            path.ndim > 1
            or np.isnan(path).all()
            or (np.abs(path - study.equations.model.levels[-1, variable]) > reach).any()
        ):
            raise InputError(
                f"given needs a number, or one for each step, in the units of {name!r}, not {quoted(values)}."
            )
        paths[variable] = path
    return paths


def _moves(study: Study, paths: dict[int, np.ndarray], levels: np.ndarray) -> dict[int, Move]:
    def setting(path: np.ndarray, step: int, course: np.ndarray, moved: np.ndarray) -> np.ndarray:
        return moved if np.isnan(path[step]) else path[step] - course

    return {at: partial(setting, study.series.scales[at].to(path - levels[at])) for at, path in paths.items()}


def _table(
    study: Study,
    mean: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    paths: dict[int, np.ndarray],
    times: np.ndarray | None,
) -> pd.DataFrame:
    """From arrays [variable, step]. What was given is returned to its last digit."""
    columns = {"forecast": mean, "low": low, "high": high}
    for variable, path in paths.items():
        for array in columns.values():
            array[variable] = np.where(np.isnan(path), array[variable], path)
    table = study.table(study.listing, 1 + np.arange(mean.shape[1]), columns)
    return table if times is None else table.assign(time=np.tile(times, len(mean)))
