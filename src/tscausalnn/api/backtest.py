"""Forecasts of past rows, each from a graph that has seen only the rows before."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.api.question import MIN_ROWS, ask
from tscausalnn.core.fit import Fit, Progress, no_progress
from tscausalnn.core.panel import Panel
from tscausalnn.effects.forecasts import forecast_table, plain_forecast
from tscausalnn.effects.moments import last_row
from tscausalnn.effects.scenarios import check_level
from tscausalnn.effects.study import MOST_STEPS, Study
from tscausalnn.methods import method_options
from tscausalnn.utils.errors import InputError, whole_number
from tscausalnn.utils.text import counted

# By default there are as many origins as make this many cells of fitted tables, within the two bounds.
_CELLS, _FEWEST_ORIGINS, _USUAL_ORIGINS = 200_000, 5, 40
_MOST_ORIGINS = 10_000


def backtest_table(
    study: Study, settings: dict[str, Any], steps: int, origins: int | None, level: float, seed: int, progress: Progress
) -> pd.DataFrame:
    """See `CausalGraph.backtest`."""
    check_level(level)
    panel, steps = study.panel, whole_number(steps, "steps", 1, MOST_STEPS)
    usual = min(max(_CELLS // panel.values.size, _FEWEST_ORIGINS), _USUAL_ORIGINS)
    rows = _origins(study, steps, usual if origins is None else whole_number(origins, "origins", 1, _MOST_ORIGINS))
    keywords = ["max_lag", "method", "forbid", "require", "fdr", "seed"]
    keywords += [option.name for option in method_options(settings["method"])]
    question = ask(**{name: settings[name] for name in keywords if name in settings})

    # [origin, variable, step]: the forecast with its bounds, and those of the two rivals.
    (mean, low, high, naive, var), columns = (
        np.full((5, len(rows), len(study.labels), steps), np.nan),
        study.equations.model.variables,
    )
    for at, row in enumerate(rows.tolist()):
        progress("Forecasting", at, len(rows))
        past = _up_to(panel, row)
        own = Study(past, question.solver(question.pose(past, no_progress)[0]), question.settings)
        table = forecast_table(own, steps, None, None, level, seed).pivot(index="variable", columns="step")
        mean[at], low[at], high[at] = (table[name].reindex(study.labels) for name in ("forecast", "low", "high"))
        naive[at] = pd.DataFrame(past.values[:, columns]).ffill().to_numpy()[-1][:, None]
        var[at] = _autoregression(past, max(study.equations.max_lag, 1), steps).reindex(study.labels)
    progress("Forecasting", len(rows), len(rows))

    later = rows[:, None] + 1 + np.arange(steps)
    truth = np.where(panel.is_target[later, None], panel.values[later][..., columns], np.nan).transpose(0, 2, 1)
    is_scored = ~np.isnan(truth + mean)
    counts = is_scored.sum(axis=0)

    def average(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.where(is_scored, values, 0).sum(axis=0) / np.where(counts, counts, np.nan))

    errors = {"rmse": mean, "rmse_naive": naive, "rmse_var": var}
    scores = {name: np.sqrt(average((guess - truth) ** 2)) for name, guess in errors.items()}
    scores |= {"coverage": average((low <= truth) & (truth <= high)), "origins": counts}
    return study.table(study.listing, 1 + np.arange(steps), scores)


def _origins(study: Study, steps: int, most: int) -> np.ndarray:
    """The last row that each fit sees: evenly spread over the later half of the last run, with `steps` to come."""
    panel, depth = study.panel, study.equations.max_lag + 1
    rows = np.arange((panel.run_starts[-1] + last_row(panel)) // 2, last_row(panel) + 1 - steps)
    rows = rows[(panel.history[rows + steps] >= depth + steps) & ~np.isnan(panel.values[rows]).all(axis=1)]
    rows = rows[study.rows.searchsorted(rows, "right") > MIN_ROWS]
    masked = np.cumsum(panel.is_target)
    has_varied = np.fmax.accumulate(panel.values) > np.fmin.accumulate(panel.values)
    rows = rows[has_varied[rows].all(axis=1) & (masked[rows + steps] > masked[rows])]
    if not len(rows):
        raise InputError(
            "A backtest needs a row in the later half of the last run by which every variable has varied, with "
            f"{counted(steps, 'unbroken step')} to score after it. Ask for fewer steps, or give more rows."
        )
    return rows[np.unique(np.linspace(len(rows) - 1, 0, most).round().astype(int))]


def _up_to(panel: Panel, row: int) -> Panel:
    past, times = slice(row + 1), None if panel.times is None else panel.times[: row + 1]
    return replace(
        panel,
        values=panel.values[past],
        run=panel.run[past],
        step=panel.step[past],
        is_target=panel.is_target[past],
        times=times,
    )


def _autoregression(past: Panel, lags: int, steps: int) -> pd.DataFrame:
    """The forecast of a VAR, with a row for each variable; none if it has no more rows than coefficients."""
    if len(past.target_rows(lags)) <= len(past.names) * lags + 1:
        return pd.DataFrame(columns=range(steps))
    nothing = np.zeros((len(past.names), len(past.names), lags + 1), np.int8)
    study = Study(past, Fit(nothing, nothing, nothing, nothing), {"method": "var"})
    return pd.DataFrame(plain_forecast(study, steps), study.labels)
