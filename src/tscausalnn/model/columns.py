"""The series of a basis, and the columns that are made of them. `tscausalnn.core.model` has the layout."""

__lazy_modules__ = ["scipy.sparse"]


import numpy as np
from scipy.sparse import csr_array

from tscausalnn.stats.calendar import Division, Moments, cell_count, cells_of

_SHORTEST_STRETCH = 300


def encode(values: np.ndarray, knots: np.ndarray, table: np.ndarray) -> np.ndarray:
    """[channel, ...] for one variable. Past its knots channel 0 goes on as a line, and the others stay level."""
    # Tied knots carry equal entries, so the first of each will do.
    distinct = np.append(True, knots[1:] > knots[:-1])
    knots, table = knots[distinct], table[:, distinct]
    segment = knots[1:-1].searchsorted(values)
    along = (values - knots.take(segment)) / (knots[1:] - knots[:-1]).take(segment)
    channels = (table[:, 1:] - table[:, :-1]).take(segment, axis=1)
    channels[0] *= along
    channels[1:] *= np.minimum(np.maximum(along, 0), 1)
    channels += table.take(segment, axis=1)
    return channels


def decode(first_channel: np.ndarray, knots: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The values whose channel 0 is given."""
    way = np.sign(table[0, -1] - table[0, 0])
    return encode(way * first_channel, way * table[0], knots[None])[0]


def clock_series(clock: np.ndarray, span: float, step: np.ndarray, run: np.ndarray) -> np.ndarray:
    """[series, row] for `clock` [series, 5]: divisions per step, phase, degree of a polynomial, run and first step.

    A run of -1 is all runs at all steps; otherwise the series is zero outside that run and before that step.
    Before step 0 and past `span` the divisions go on and the polynomials stay level.
    """
    series = np.empty((len(clock), len(step)), np.float32)
    degrees = np.polynomial.legendre.legvander(np.clip(2 * step / span - 1, -1, 1), int(clock[:, 2].max(initial=0))).T
    for row, (frequency, phase, degree, only, first) in zip(series, clock, strict=True):
        row[:] = np.sqrt(2 * degree + 1) * degrees[int(degree)]
        if frequency:
            row *= np.sqrt(2) * np.cos(2 * np.pi * frequency * step - phase)
        if only >= 0:
            row *= (run == only) & (step >= first)
    return series


def pattern_indicators(patterns: np.ndarray, moments: Moments, multipliers: np.ndarray) -> "csr_array | None":
    """[row, cell] for `patterns` [pattern, 4], or None if there are none.

    A pattern is a `Division` and a series. It has a column for each cell: its row of `multipliers` there, else zero.
    """
    if not len(patterns):
        return None
    divisions = [Division(*pattern[:-1]) for pattern in patterns.tolist()]
    cells, ends = (
        np.array([cells_of(moments, own) for own in divisions]),
        np.cumsum([0] + [cell_count(own) for own in divisions]),
    )
    entries = (multipliers * (cells >= 0)).T.ravel().astype(float), (ends[:-1, None] + cells.clip(0)).T.ravel()
    return csr_array((*entries, len(divisions) * np.arange(len(moments.step) + 1)), (len(moments.step), ends[-1]))


def evaluate(series: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """[column, row, ...]: series[a, t - j] · series[b, t - k], for each column (a, j, b, k) and each t of `rows`.

    `series` is [series, row, ...], and its first is the constant. A row before the first wraps round to the last.
    """
    values = lagged(series, columns[:, 0], columns[:, 1], rows)
    if len(products := columns[:, 2].nonzero()[0]):
        values[products] *= lagged(series, columns[products, 2], columns[products, 3], rows)
    return values


def factor_slopes(series: np.ndarray, rates: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """[column, factor, row, ...]: how fast each column moves with the variable of its first and of its second factor.

    `rates` is laid out as `series`, and holds how fast each moves with its variable.
    """
    first = lagged(rates, columns[:, 0], columns[:, 1], rows)
    slopes = np.stack([first, np.zeros_like(first)], axis=1)
    if len(at := columns[:, 2].nonzero()[0]):
        a, j, b, k = columns[at].T
        slopes[at, 0] *= lagged(series, b, k, rows)
        slopes[at, 1] = lagged(series, a, j, rows) * lagged(rates, b, k, rows)
    return slopes


def lagged(series: np.ndarray, which: np.ndarray, lags: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """[column, row, ...] the series `which`, each at its own lag."""
    count, length = len(rows), series.shape[1]
    if series.ndim > 2 or count < 2:
        return series[which[:, None], rows - lags[:, None]]
    if (
        len(breaks := (rows[1:] - rows[:-1] != 1).nonzero()[0]) * _SHORTEST_STRETCH < count
        and series.flags.c_contiguous
    ):
        # Unbroken rows are copied a stretch at a time, which is ten times as fast.
        parts, ends, strides = [], [*(breaks + 1).tolist(), count], (*series.strides, series.itemsize)
        for start, end in zip([0, *ends], ends, strict=False):
            windows = np.ndarray((len(series), length - end + start + 1, end - start), series.dtype, series, 0, strides)
            parts.append(windows[which, rows[start] - lags])
        return np.concatenate(parts, axis=1) if len(breaks) else parts[0]
    return series.take((which * length - lags)[:, None] + rows)
