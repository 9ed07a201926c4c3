"""Missing values: causal imputation, and detection of values that were imputed before the table was read.

Forward-filling makes first differences zero, linear interpolation second differences, and a cubic spline fourth
differences. Quantization makes them zero too, but it also makes the non-zero differences tie with one another. So the
rate of those ties bounds the rate of zeros under the null hypothesis that every value was measured.
"""

import numpy as np
from scipy.special import bdtrc

_CHUNK_CELLS = 2**16
_ALPHA = 1e-3  # The nominal false positive rate of each test, per series.
_MIN_OBSERVATIONS = 10
_MIN_FILLED_SHARE = 0.1
_TIE_TOLERANCE = 0.02  # Relative. It covers a quantum that drifts, as after a logarithm or a rescaling.
_ZEROS_PER_TIE = 2  # A bound under the null hypothesis; the ratio is below 1 for a quantized Gaussian.
_MAX_LEVEL_SHARE = 0.25  # A value with a larger share of the repeats is a floor, a ceiling or a state.
_PRECISIONS = (1e-13, 2e-7, 1e-5)  # Of float64, of float32, and of six significant digits.


def step_memory(values: np.ndarray) -> float:
    """Return the lag-1 autocorrelation, inferred from the typical distance between observed values."""
    observed = np.flatnonzero(~np.isnan(values))
    if len(observed) < 2:
        return 0.0
    centred = values[observed].astype(float)
    centred -= centred.mean()
    centred /= np.abs(centred).max() or 1  # Prevents overflow.
    distances = np.diff(observed)
    lag = np.partition(distances, len(distances) // 4)[len(distances) // 4]
    current, lagged = centred[1:][distances == lag], centred[:-1][distances == lag]
    correlation = current @ lagged / (np.sqrt((current @ current) * (lagged @ lagged)) + 1e-300)
    return float(correlation if lag == 1 else max(correlation, 0) ** (1 / lag))


def carry_forward(values: np.ndarray, run: np.ndarray) -> np.ndarray:
    """Impute each gap with its AR(1) forecast, mean + ρ^age · (last observation - mean), which has no look-ahead."""
    is_observed = ~np.isnan(values)
    if is_observed.all() or not is_observed.any():
        return np.where(is_observed, values, 0)
    row = np.arange(len(values))
    mean = values[is_observed].mean()
    autocorrelation = max(step_memory(values), 0)
    last = np.maximum.accumulate(np.where(is_observed, row, 0))
    forecast = autocorrelation ** (row - last) * (values[last] - mean)
    return np.where(is_observed, values, mean + np.where(is_observed[last] & (run[last] == run), forecast, 0))


def find_held(values: np.ndarray, history: np.ndarray) -> np.ndarray:
    """Return bool [variable, row]: the forward-filled values.

    Repeats count if quantization cannot explain them, or if the series changes only at a fixed period. Counts, flags
    and censored series repeat at a few levels, which are excluded.
    """
    is_filled = np.zeros(values.shape, bool)
    is_filled[:, 1:] = (values[:, 1:] == values[:, :-1]) & (history[1:] > 0)
    is_filled[is_filled.mean(axis=1) < _MIN_FILLED_SHARE] = False
    for i in np.flatnonzero(is_filled.any(axis=1)):
        level = np.unique(values[i], return_inverse=True)[1]
        is_filled[i] &= np.bincount(level, is_filled[i])[level] <= _MAX_LEVEL_SHARE * is_filled[i].sum()
        sizes = np.abs(np.diff(values[i], prepend=np.nan))
        changes = np.flatnonzero((sizes > 0) & (history > 0))
        if len(changes) < _MIN_OBSERVATIONS or is_filled[i].mean() < _MIN_FILLED_SHARE:
            is_filled[i] = False
            continue
        intervals = np.diff(changes)
        is_periodic = intervals.min() > 1 and np.median(intervals) < 1.2 * intervals.min()
        is_filled[i] &= is_periodic or _has_excess_zeros(int(is_filled[i].sum()), sizes[changes], 0)
    return is_filled


def find_interpolated(values: np.ndarray, history: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
    """Return bool [variable, row]: the values on a line or a cubic spline between observations.

    There the second or fourth difference is rounding error, while the difference of one order lower is not. A line may
    be linear in steps or in `times`.
    """
    if values.size > _CHUNK_CELLS and len(values) > 1:
        return np.vstack([find_interpolated(half, history, times) for half in np.array_split(values, 2)])
    is_filled = np.zeros(values.shape, bool)
    lower = np.diff(values)
    for order in (2, 4):
        upper = np.diff(lower)
        is_candidate = (100 * np.abs(upper) < np.abs(lower[:, 1:])).sum(axis=1) > _MIN_FILLED_SHARE / 2 * len(history)
        for i in np.flatnonzero(is_candidate & ~is_filled.any(axis=1)):
            differences = [(lower[i], upper[i])]
            if order == 2 and times is not None:
                lengths = np.where(history[1:] > 0, np.diff(times).astype(float), np.nan)
                slopes = lower[i] / lengths * np.nanmean(lengths)
                differences.append((slopes, np.diff(slopes)))
            masks = (_find_non_knots(values[i], history, *pair, eps) for pair in differences for eps in _PRECISIONS)
            is_filled[i] = max(masks, key=np.count_nonzero)
        lower = np.diff(upper)
    return is_filled


def _has_excess_zeros(zero_count: int, sizes: np.ndarray, rounding: np.ndarray | float) -> bool:
    """Test the number of zero differences against the tie rate of the successive non-zero ones, `sizes`."""
    if len(sizes) < _MIN_OBSERVATIONS:
        return False
    tie_count = np.count_nonzero(np.abs(np.diff(sizes)) <= (rounding + _TIE_TOLERANCE * sizes)[1:])
    # The upper end of an interval for the tie rate, so that a short series needs stronger evidence.
    null_rate = _ZEROS_PER_TIE * (tie_count + np.sqrt(tie_count) + 1) / len(sizes)
    return bool(null_rate < 1 and bdtrc(zero_count - 1, zero_count + len(sizes), null_rate) < _ALPHA)


def _find_non_knots(
    values: np.ndarray, history: np.ndarray, lower: np.ndarray, upper: np.ndarray, precision: float
) -> np.ndarray:
    """Return bool [row] from two successive orders of differences; all False unless `upper` has excess zeros."""
    order = len(values) - len(upper)
    middle = slice(order // 2, -order // 2)
    rounding = 2 ** (order - 1) * (1.01 * np.nanmin(np.diff(np.unique(values))) + precision * np.abs(values[middle]))
    sizes = np.where(history[order:] >= order, np.abs(upper), np.nan)
    is_zero, is_knot = sizes <= rounding, sizes > rounding
    slopes = np.abs(lower[1:])[is_zero & (np.abs(lower[1:]) > 3 * rounding)]
    is_filled = np.zeros(len(values), bool)
    if (
        len(slopes) < _MIN_FILLED_SHARE * len(values)
        or not _has_excess_zeros(len(slopes), sizes[is_knot], rounding[is_knot])
        # A ramp or a timer has one slope throughout.
        or np.isclose(slopes, np.median(slopes), rtol=1e-3, atol=0).mean() > 0.5
    ):
        return is_filled
    is_filled[middle] = is_zero
    if order == 4:  # A spline's knot affects three differences, and its own the most.
        padded = np.pad(np.abs(upper), 1)
        is_filled[middle] |= padded[1:-1] < np.maximum(padded[:-2], padded[2:])
    # The rows next to the ends have no centred difference, and follow their neighbours.
    is_filled[1 : order // 2] = is_filled[order // 2]
    is_filled[-order // 2 : -1] = is_filled[-order // 2 - 1]
    return is_filled
