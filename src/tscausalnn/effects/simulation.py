"""Run the equations into the future, driven by the data's own residuals."""

import numpy as np

from tscausalnn.effects.moments import moments_after
from tscausalnn.effects.posterior import Draws
from tscausalnn.effects.regression import series_of_patterns
from tscausalnn.effects.study import Ensemble
from tscausalnn.model.columns import evaluate, pattern_indicators
from tscausalnn.stats.gaps import step_memory
from tscausalnn.utils.memory import check_memory

FARTHEST = 3
"""A path that strays this many times the data's range from it has left what the equations know, and is held there."""

_MOST_MEMORY = 0.98


def simulate(
    regimes: list[Ensemble], regime: np.ndarray, start: int, known: np.ndarray, has_memory: bool, seed: int
) -> np.ndarray:
    """float32 [variable, step, draw] in standard units, for the steps after the row `start`.

    Args:
        regimes: Equations for all variables, of which step t takes `regimes[regime[t]]`.
        known: [variable, step] readings that the paths must pass through in their first steps; NaN is free.
        has_memory: Whether residuals carry on from step to step, as they do where they hold a hidden driver.
    """
    series, depth, draws, steps = regimes[0].series, regimes[0].depth, regimes[0].count, len(regime)
    panel, model, rng = series.equations.panel, series.equations.model, np.random.default_rng([seed, 1, 0])
    check_memory(4 * draws * steps * (4 * series.count + 12), "ask for fewer steps")
    paths = np.zeros((series.count, steps, draws), np.float32)
    for at, ensemble in enumerate(regimes):
        paths[:, regime == at] = _from_outside(ensemble, start, steps, has_memory, rng)[:, regime == at]

    inner = [
        {variable: _reading_variables(ensemble, own) for variable, own in ensemble.equations.items()}
        for ensemble in regimes
    ]
    read = [columns[:, ::2].ravel() for equations in inner for columns, _ in equations.values()]
    numbers = np.unique(np.concatenate([[0], series.of(np.arange(series.count)), *read]))
    for columns, _ in (own for equations in inner for own in equations.values()):
        columns[:, ::2] = numbers.searchsorted(columns[:, ::2])
    owner = series.variable_of(numbers)
    places = [np.flatnonzero(owner == variable) for variable in range(series.count)]
    clock = series.clock(numbers[owner < 0], panel.step[start] + 1 + np.arange(steps), np.full(steps, panel.run[start]))
    # A ring of the last steps, [series, step modulo depth + 1, draw].
    ring = np.zeros((len(numbers), depth + 1, draws), np.float32)
    ring[:, 1:] = series.at(numbers, np.arange(start - depth + 1, start + 1))[..., None]
    low, high = series.standard.min(axis=1), series.standard.max(axis=1)
    for step in range(steps):
        slot, reach = np.array([step % (depth + 1)]), FARTHEST * (high - low) * (1 + step / model.span)
        ring[owner < 0, slot[0]] = clock[:, step, None]
        for variable in model.order.tolist():
            (columns, coefficients), now = inner[regime[step]][variable], paths[variable, step]
            now += np.einsum("cd,cd->d", coefficients, evaluate(ring, columns, slot)[:, 0])
            now.clip(low[variable] - reach[variable], high[variable] + reach[variable], out=now)
            if step < known.shape[1] and not np.isnan(known[variable, step]):
                now[:] = known[variable, step]
            ring[places[variable], slot[0]] = series.channels(variable, numbers[places[variable]], now)
    return paths


def _reading_variables(ensemble: Ensemble, equation: Draws) -> tuple[np.ndarray, np.ndarray]:
    reads = (ensemble.series.variable_of(equation.columns[:, ::2]) >= 0).any(axis=1)
    return equation.columns[reads], equation.coefficients[reads]


def _from_outside(ensemble: Ensemble, start: int, steps: int, has_memory: bool, rng: np.random.Generator) -> np.ndarray:
    """[variable, step, draw] all that reads no variable: time, the calendar and the noise."""
    series, ahead, rows = ensemble.series, np.arange(1, steps + 1), np.full(steps, start)
    panel, model = series.equations.panel, series.equations.model
    result = _noise(ensemble, start, steps, has_memory, rng)
    numbers = np.unique(np.concatenate([[0], *(own.columns[:, ::2].ravel() for own in ensemble.equations.values())]))
    numbers = numbers[series.variable_of(numbers) < 0]
    clock, cells = series.clock(numbers, panel.step[start] + ahead, panel.run[rows]), None
    if len(model.patterns):
        cells = pattern_indicators(
            model.patterns, moments_after(panel, start, steps), series_of_patterns(series, rows, ahead)
        )
    for variable, own in ensemble.equations.items():
        is_timed = (series.variable_of(own.columns[:, ::2]) < 0).all(axis=1)
        factors = clock[numbers.searchsorted(own.columns[is_timed, ::2])]
        result[variable] += factors.prod(axis=1).T @ own.coefficients[is_timed] + own.levels[0]
        if cells is not None:
            result[variable] += cells @ own.levels[1:]
        if len(moving := np.flatnonzero(own.wandering.any(axis=0))):
            level, slope = rng.standard_normal((2, steps, len(moving))).cumsum(axis=1) * own.wandering[:, None, moving]
            result[variable][:, moving] += (level + slope.cumsum(axis=0) / model.span) / np.sqrt(model.span)
    return result


def _noise(ensemble: Ensemble, start: int, steps: int, has_memory: bool, rng: np.random.Generator) -> np.ndarray:
    """[variable, step, draw]. All variables take their surprise from one row, so that a shared shock stays shared."""
    rows, count = ensemble.rows, ensemble.series.count
    # Every row is drawn about equally often, which makes the bounds steadier than independent draws would.
    drawn = (
        (rng.random((steps, ensemble.count)).argsort(axis=1) + rng.random((steps, 1))) / ensemble.count * len(rows)
    ).astype(int)
    noise = np.empty((count, steps, ensemble.count), np.float32)
    memory, before = np.zeros((2, count, 1), np.float32)
    follows = (np.diff(rows, prepend=-2) == 1) & (ensemble.series.equations.panel.history[rows] > 0)
    for variable, own in ensemble.equations.items():
        left = own.residuals
        carried = step_memory(left) if has_memory and not ensemble.series.is_sparse[variable] else 0
        memory[variable] = carried = np.clip(carried, -_MOST_MEMORY, _MOST_MEMORY)
        surprise = np.where(follows, left - carried * np.roll(left, 1), np.nan)
        # Where the row before was not read, the residual is scaled to the size that a surprise has.
        surprise = np.where(np.isnan(surprise), left * np.sqrt(1 - carried**2), surprise)
        is_known = ~np.isnan(surprise)
        surprise[~is_known] = np.resize(surprise[is_known], np.count_nonzero(~is_known))
        noise[variable] = surprise[drawn] * own.stretch
        before[variable] = np.nansum(left[rows == start])
    noise[..., : ensemble.points] = 0
    noise[..., ensemble.points :] -= noise[..., ensemble.points :].mean(axis=2, keepdims=True)
    for step in range(steps):
        noise[:, step] += memory * (noise[:, step - 1] if step else before)
    return noise
