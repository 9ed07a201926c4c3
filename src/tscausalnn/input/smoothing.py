"""Detection of moving averages. A centred window has look-ahead, so the column appears to lead its own causes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import chdtrc

from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import listed

_MIN_ROWS = 100
_MAX_ROWS = 1025
_MAX_WIDTH = 62
_AR_ORDER = 3  # Of the model of the series before smoothing.
_NOTCH_DEPTH = 0.9  # Rounding and gaps partly fill the window's spectral zeros.
_MIN_GAIN = 0.15  # In log residual variance.
_ALPHA = 0.01


def find_look_ahead(
    names: list[str], values: np.ndarray, run: np.ndarray, smoothed: list[str] | None, notes: list[str]
) -> np.ndarray | None:
    """Return bool [cause, effect]: where the cause's lead may be an artefact of its window. None if nowhere.

    `values` is [row, variable] on regular steps. If `smoothed` is None, the smoothed columns are inferred.
    """
    rows = np.flatnonzero(run == np.bincount(run).argmax())[:_MAX_ROWS] if run[-1] else slice(_MAX_ROWS)
    series = np.ascontiguousarray(values[rows].T)
    widths = _estimate_widths(series) if smoothed is None else np.isin(names, smoothed).astype(int)
    if not widths.any():
        return None
    look_ahead = (widths[:, None] > 0) & (widths[:, None] != widths)  # Equal windows preserve the lag.
    if not (is_cause := look_ahead.any(axis=1)).any():
        return None
    causes = listed(names[index] for index in np.flatnonzero(is_cause))
    if smoothed is not None:
        notes.append(f"Excluded links from {causes} to columns that are not smoothed.")
        return look_ahead
    series = np.nan_to_num(_standardize_series(series))
    for cause in np.flatnonzero(is_cause):
        look_ahead[cause] &= _find_predecessors(series, int(cause), widths[cause])
    note = f"Found {causes} smoothed over {' or '.join(map(str, np.unique(widths[is_cause])))} steps. "
    if effects := [names[index] for index in np.flatnonzero(look_ahead.any(axis=0))]:
        note += f"A centred window would reverse a link from {listed(effects)}, so links back there are excluded; "
        notes.append(to_check(note + "if the window trails, set `smoothed` to ''."))
        return look_ahead
    notes.append(to_check(note + "If the window is centred, it can reverse links: name the column in `smoothed`."))
    return None


def _estimate_widths(series: np.ndarray) -> np.ndarray:
    """Return the moving-average width of each of [variable, time], or 0.

    The first difference of a mean of w values is (x[t] - x[t - w]) / w, whose spectrum has a zero at each multiple of
    1 / w. The Whittle likelihood of an autoregression is compared with and without these notches.
    """
    widths = np.zeros(len(series), dtype=int)
    length = series.shape[1]
    if length < _MIN_ROWS:
        return widths
    changes = np.nan_to_num(np.diff(_standardize_series(series)))
    curvature = np.abs(np.diff(changes))
    # Forward-filled and interpolated columns have the notches too, but mostly zero second differences.
    is_curved = np.median(curvature, axis=1) > 0.2 * curvature.mean(axis=1)
    if not len(candidates := np.flatnonzero((np.mean(changes**2, axis=1) < 1) & is_curved)):
        return widths
    changes = changes[candidates] - changes[candidates].mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(changes * np.hanning(length - 1) ** 0.25)) ** 2
    lags = np.arange(min(_MAX_WIDTH, length // 8) + 1)
    cosines = np.cos(2 * np.pi * np.outer(lags, np.fft.rfftfreq(length - 1)))
    notches = np.where(lags[:, None] > 0, 1 + _NOTCH_DEPTH**2 - 2 * _NOTCH_DEPTH * cosines, 1)
    kernels = (cosines[: _AR_ORDER + 1] / notches[:, None]).reshape(-1, power.shape[1])
    covariances = (power @ kernels.T).reshape(len(candidates), len(lags), -1)
    matrices = covariances[..., np.abs(np.subtract.outer(*[np.arange(_AR_ORDER + 1)] * 2))]
    # An autoregression's residual variance is a ratio of determinants.
    log_variances = np.linalg.slogdet(matrices)[1] - np.linalg.slogdet(matrices[..., 1:, 1:])[1]
    gain = log_variances[:, :3].min(axis=1) - log_variances[:, 3:].min(axis=1)
    # Heavy tails reduce the effective sample size.
    sample_size = np.minimum(3 * np.sum(changes**2, axis=1) ** 2 / np.sum((changes**2) ** 2, axis=1), length)
    is_smoothed = gain > np.maximum(_MIN_GAIN, 25 / sample_size)
    widths[candidates[is_smoothed]] = 3 + log_variances[is_smoothed, 3:].argmin(axis=1)
    # A trailing window lacks exactly its first width - 1 rows.
    return np.where(np.isnan(series).argmin(axis=1) == widths - 1, 0, widths)


def _find_predecessors(series: np.ndarray, index: int, width: int) -> np.ndarray:
    """Return which of [variable, time] correlate more with the future of the smoothed row `index` than with its past.

    A centred window blurs that correlation but does not shift it. Sims' test must also find that the future matters
    given one window of the past, which is false for an unrelated variable and for an effect of the average itself.
    """
    windows = sliding_window_view(series[index], 2 * width + 1)
    current, previous = series[:, width:-width].T, series[:, width - 1 : -width - 1].T

    def regress(design: np.ndarray) -> np.ndarray:
        """Return each variable's residuals on `design`, a constant and its own first lag."""
        basis = np.linalg.qr(np.c_[np.ones(len(design)), design])[0]
        y, x = (values - basis @ (basis.T @ values) for values in (current, previous))
        return y - x * np.sum(x * y, axis=0) / (np.sum(x * x, axis=0) + 1e-300)

    correlations = (windows.T @ regress(windows[:, :0])) ** 2
    restricted, full = (np.sum(regress(part) ** 2, axis=0) + 1e-300 for part in (windows[:, : width + 1], windows))
    is_significant = chdtrc(width, (len(windows) - 2 * width) * np.log(restricted / full)) < _ALPHA
    return is_significant & (correlations[width + 1 :].sum(axis=0) >= correlations[:width].sum(axis=0))


def _standardize_series(series: np.ndarray) -> np.ndarray:
    low, high = np.fmin.reduce(series, axis=1, keepdims=True), np.fmax.reduce(series, axis=1, keepdims=True)
    series = (series - low) / np.where(high > low, high - low, 1)
    counts = np.maximum(np.count_nonzero(~np.isnan(series), axis=1, keepdims=True), 1)
    series = series - np.nansum(series, axis=1, keepdims=True) / counts
    return series / np.sqrt(np.maximum(np.nansum(series**2, axis=1, keepdims=True) / counts, 1e-300))
