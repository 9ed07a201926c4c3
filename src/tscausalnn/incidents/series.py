"""Running summaries of series [row, variable] with gaps."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def median(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Of the known values, and NaN where there are none. NumPy's own is slow on many short windows, and warns."""
    ordered, count = np.sort(values, axis=axis), np.count_nonzero(~np.isnan(values), axis=axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, place, axis) for place in ((count - 1) // 2, count // 2))
    return (low / 2 + high / 2).squeeze(axis)


def window_medians(values: np.ndarray, width: int, stride: int = 1) -> np.ndarray:
    """[window, variable] for the windows of `width` rows that start at every `stride`th row."""
    return median(sliding_window_view(values, width, axis=0)[::stride], axis=2)


def unit_of(values: np.ndarray) -> np.ndarray:
    """[variable] the greatest size of a value, or 1. In that unit no square overflows."""
    greatest = np.fmax.reduce(np.abs(values), axis=0, initial=0)
    return np.where(greatest > 0, greatest, 1)


def root_mean_square(values: np.ndarray) -> np.ndarray:
    """[variable] of the known values, and 0 where there are none."""
    unit, count = unit_of(values), np.count_nonzero(~np.isnan(values), axis=0)
    return unit * np.sqrt(np.nansum((values / unit) ** 2, axis=0) / np.maximum(count, 1))


def last_known(values: np.ndarray) -> np.ndarray:
    """Each gap holds the value before it."""
    rows = np.where(np.isnan(values), 0, np.arange(len(values))[:, None])
    return np.take_along_axis(values, np.maximum.accumulate(rows, axis=0), axis=0)


def changes(values: np.ndarray) -> np.ndarray:
    """The size of the change since the last known value."""
    return np.abs(values - np.vstack([np.full_like(values[:1], np.nan), last_known(values)[:-1]]))


def moves(values: np.ndarray) -> np.ndarray:
    """[variable] how often the value changes."""
    return np.count_nonzero(changes(values) > 0, axis=0)


def stillness(values: np.ndarray) -> np.ndarray:
    """How many readings in a row have repeated the one before."""
    change = changes(values)
    repeats = np.cumsum(change == 0, axis=0)
    return np.where(np.isnan(values), np.nan, repeats - np.maximum.accumulate(np.where(change > 0, repeats, 0), axis=0))


def running_total(values: np.ndarray) -> np.ndarray:
    """[row + 1, variable] the sum of the known values above each row."""
    return np.vstack([np.zeros((1, values.shape[1])), np.nancumsum(values, axis=0, dtype=float)])


def likeness(values: np.ndarray, variable: int, rows: int, max_lag: int) -> np.ndarray:
    """[variable] each one's squared correlation with `variable` over the last `rows`, at its best lead."""

    def standard(window: np.ndarray) -> np.ndarray:
        window = np.nan_to_num(window - median(window))
        window /= unit_of(window)
        window -= window.mean(axis=0)
        return window / np.linalg.norm(window, axis=0).clip(1e-300)

    values, end = last_known(values), len(values)
    first = max(end - rows, max_lag)
    own = standard(values[first:, variable])
    return np.max([(own @ standard(values[first - lag : end - lag])) ** 2 for lag in range(max_lag + 1)], axis=0)
