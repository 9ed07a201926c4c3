"""Each link's average slope, and each pair's net gain, in the data's units.

    slope = mean over rows of ∂ effect[t] / ∂ cause[t - lag],    gain = Σ slopes over the lags / (1 - Σ own slopes).

The gain is what a lasting rise of the cause comes to by that link alone. It is summed on the equation's own scale,
where a river's lags cancel as they should, and only then put into units.
"""

import numpy as np

from tscausalnn.core.fit import Slopes, net_gains
from tscausalnn.core.model import Model
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.model.columns import decode, encode, factor_slopes
from tscausalnn.stats.periods import thin

_MOST_ROWS, _COLUMNS_AT_A_TIME = 1000, 128
_NUDGE = 0.05  # in standard deviations; the curves are piecewise straight


def average_slopes(designs: Designs, model: Model) -> Slopes:
    """With [pair] in place of [cause, effect]. Errors are by the delta method."""
    design, lags, pairs = designs.common, designs.candidates.lags, designs.candidates.pairs
    layout, count, rows = design.basis.layout, design.variables, thin(design.sample_rows, _MOST_ROWS)
    is_read = np.zeros(design.basis.series.shape[1], bool)
    is_read[rows - np.arange(lags)[:, None]] = True
    window, rows = np.flatnonzero(is_read), is_read.cumsum()[rows] - 1
    numbers = np.unique(np.append(model.columns[:, ::2], 1 + layout.channels * np.arange(count)))
    owner, values = layout.variable_of(numbers), design.basis.series[numbers[:, None], window]
    # How fast each series moves with its variable's channel 0, and each variable's value does.
    rates, units = np.zeros_like(values), np.empty((count, len(window)))
    rates[owner >= 0] = 1
    for variable, (knots, table) in enumerate(zip(model.knots, model.tables, strict=True)):
        places = np.flatnonzero((owner == variable) & (numbers < layout.first_shock))
        ends = values[places[0]] + np.array([[-_NUDGE], [_NUDGE]])
        if design.basis.is_logarithmic[variable]:
            ends = decode(ends, knots, table)
        else:
            ends = knots[0] + (ends - table[0, 0]) * ((knots[-1] - knots[0]) / (table[0, -1] - table[0, 0]))
        units[variable] = (ends[1] - ends[0]) / (2 * _NUDGE)
        if len(places) > 1:
            curves = encode(ends, knots, table[np.append(0, numbers[places[1:]] - numbers[places[0]])])[1:]
            rates[places[1:]] = (curves[:, 1] - curves[:, 0]) / (2 * _NUDGE)

    columns, causes = model.columns.copy(), layout.variable_of(model.columns[:, ::2])
    columns[:, ::2] = numbers.searchsorted(columns[:, ::2])
    column, factor = np.nonzero(causes >= 0)
    cause, effect, lag = causes[column, factor], model.effect[column], columns[column, 1 + 2 * factor]
    on_average, in_units = np.empty((2, len(column)))
    for some in np.array_split(np.arange(len(column)), 1 + len(column) // _COLUMNS_AT_A_TIME):
        moves = factor_slopes(values, rates, columns[column[some]], rows)[np.arange(len(some)), factor[some]]
        ratio = units[effect[some, None], rows] / units[cause[some, None], rows - lag[some, None]]
        on_average[some], in_units[some] = moves.mean(axis=1), (moves * ratio).mean(axis=1)
    weights = np.column_stack([model.coefficients, model.errors])[column]
    (slopes, errors), at = np.full((2, len(pairs), lags), np.nan), pairs.find(cause, effect)
    cells, cell = np.unique(at * lags + lag, return_inverse=True)
    summed = _sums(cell, len(cells), weights * in_units[:, None])
    slopes.flat[cells], errors.flat[cells] = summed[:, 0], np.hypot.reduce(summed[:, 1:], 1, initial=0)

    standard, is_own = weights * on_average[:, None], cause == effect
    own = _sums(effect[is_own], count, standard[is_own])
    # A cause that stays up soon stops surprising.
    is_shock = model.columns[column, 2 * factor] >= layout.first_shock
    standard[is_shock] *= 1 - own[cause[is_shock], :1]
    linked, pair = np.unique(at, return_inverse=True)
    cause, effect, (gains, gain_errors) = pairs.cause[linked], pairs.effect[linked], np.full((2, len(pairs)), np.nan)
    total, own = _sums(pair, len(linked), standard), own[effect]
    spreads = [np.sum(a[:, 1:] * b[:, 1:], axis=1) for a, b in ((total, total), (total, own), (own, own))]
    gain, error = net_gains(total[:, 0], own[:, 0], *spreads)
    ratio = (units[effect[:, None], rows] / units[cause[:, None], rows]).mean(axis=1)
    gains[linked], gain_errors[linked] = gain * ratio, error * np.abs(ratio)
    return Slopes(slopes, errors, gains, gain_errors)


def _sums(group: np.ndarray, groups: int, rows: np.ndarray) -> np.ndarray:
    result = np.zeros((groups, rows.shape[1]))
    np.add.at(result, group, rows)
    return result
