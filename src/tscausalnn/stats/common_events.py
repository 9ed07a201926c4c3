"""Events that hit most variables in the same rows, such as outages and holidays. They are a common cause."""

import numpy as np

from tscausalnn.stats.periods import thin

_MIN_VARIABLE_SHARE = 0.6
_MIN_DISTINCT_VALUES = 20  # of a continuous variable
_MIN_PLACEHOLDER_ROWS = 4
_MIN_OVERLAP = 0.9  # Jaccard index
_MIN_DEVIATION = 5.0  # in robust standard deviations
_MAX_EXCURSION_SHARE = 0.05
_MAX_BULK_Z_SCORE = 3.0
_MAX_ROWS = 5000


def find_common_events(values: np.ndarray) -> np.ndarray:
    """Return a mask [variable, row] of the values that a common event replaced or displaced."""
    sample = np.sort(values[:, thin(np.arange(values.shape[1]), _MAX_ROWS)], axis=1)
    is_continuous = (np.diff(sample, axis=1) > 0).sum(axis=1) >= _MIN_DISTINCT_VALUES
    is_placeholder = _find_placeholders(values, sample, is_continuous)
    return is_placeholder if is_placeholder.any() else _find_excursions(values, sample, is_continuous)


def _find_placeholders(values: np.ndarray, sample: np.ndarray, is_continuous: np.ndarray) -> np.ndarray:
    """Find rows in which continuous variables all take a value that they take nowhere else, such as 0 or their mean."""
    index = np.arange(sample.shape[1])
    tie_lengths = index - np.maximum.accumulate(index * (np.diff(sample, axis=1, prepend=np.nan) != 0), axis=1)
    is_mode = values == np.take_along_axis(sample, tie_lengths.argmax(axis=1)[:, None], axis=1)
    is_event = is_mode.mean(axis=0) >= _MIN_VARIABLE_SHARE
    if not _MIN_PLACEHOLDER_ROWS <= is_event.sum() <= len(is_event) / 2:
        return np.zeros(values.shape, bool)
    is_affected = _compute_overlap(is_mode, is_event) >= _MIN_OVERLAP
    # A flag that marks these rows is their measured cause.
    is_flag = ~is_continuous & (is_affected | (_compute_overlap(~is_mode, is_event) >= _MIN_OVERLAP))
    return np.asarray(is_mode & is_event & is_affected[:, None] & (is_affected.sum() > 1 and not is_flag.any()))


def _find_excursions(values: np.ndarray, sample: np.ndarray, is_continuous: np.ndarray) -> np.ndarray:
    """Find rare episodes that three or more variables enter in the same row, though they are otherwise uncorrelated."""
    no_event = np.zeros(values.shape, bool)
    last = np.count_nonzero(~np.isnan(sample), axis=1)[:, None] - 1
    low, median, high = np.take_along_axis(sample, np.rint([0.16, 0.5, 0.84] * last).astype(int), axis=1).T[..., None]
    deviations, threshold = np.abs(values - median), _MIN_DEVIATION * (high - low) / 2
    is_extreme = deviations > threshold
    min_count = max(_MIN_VARIABLE_SHARE * len(values), 3)
    is_onset = (is_extreme & ~np.roll(is_extreme, 1, axis=1)).sum(axis=0) >= min_count
    is_event = is_extreme.sum(axis=0) >= min_count - 1
    episodes = np.cumsum(is_event & ~np.roll(is_event, 1)) * is_event
    is_event &= np.isin(episodes, episodes[is_onset])
    if not is_event.any() or is_event.mean() > _MAX_EXCURSION_SHARE:
        return no_event
    # To mask only the largest of many similar episodes would select on the outcome, and leave the common cause.
    if np.count_nonzero((deviations > threshold / 2).sum(axis=0) >= min_count) > 2 * is_event.sum():
        return no_event
    is_affected = is_extreme[:, is_event].mean(axis=1) > 0.5
    if not (is_continuous & (high > low)[:, 0])[is_affected].all() or is_affected.sum() < min_count:
        return no_event
    changes = np.sign(np.nan_to_num(np.diff(values[is_affected][:, ~is_event], axis=1)))
    z_scores = (changes @ changes.T / np.sqrt(changes.shape[1]))[np.triu_indices(len(changes), 1)]
    return is_event & is_affected[:, None] if np.mean(z_scores**2) < _MAX_BULK_Z_SCORE**2 else no_event


def _compute_overlap(masks: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return np.asarray((masks & reference).sum(axis=1) / (masks | reference).sum(axis=1))
