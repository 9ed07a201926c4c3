"""Single wild readings, such as a sensor's glitch or a typing error: the additive outliers of Fox (1972).

With x[t] = ρ x[t-1] + e[t], a glitch is a huge e[t] after which x[t+1] is where x[t-1] alone would have put it. It must
also be alone. Spikes that come with another variable's surprises, at any one lag, explain those or are explained by
them, which Fisher's (1925) statistic on the surprises' ranks shows. Spikes on a beat are explained by the clock.
"""

import numpy as np
from scipy.special import chdtrc

from tscausalnn.methods.plus.constants import Glitches


def find_glitches(values: np.ndarray, history: np.ndarray, max_lag: int, constants: Glitches) -> np.ndarray:
    """bool [variable, row]. A real shock carries on into the next step, and is kept."""
    glitches = np.zeros(values.shape, bool)
    rows = np.flatnonzero(history >= 2)
    sample = rows[:: 1 + len(rows) // constants.most_rows]
    if len(sample) < constants.fewest_rows:
        return glitches
    ordered = np.sort(values[:, sample], axis=1)
    seen = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]
    low, middle, high = np.take_along_axis(ordered, np.rint([0.16, 0.5, 0.84] * (seen - 1)).astype(int), axis=1).T
    spread = (high - low) / 2
    reach = np.maximum(np.fmax.reduce(values, axis=1) - middle, middle - np.fmin.reduce(values, axis=1))
    is_fine = (values[:, sample] == values[:, sample - 1]).mean(axis=1) < constants.most_repeats
    for i in np.flatnonzero((reach > constants.reach * spread) & (spread > 0) & is_fine):
        series = (values[i] - middle[i]) / spread[i]
        now, before = np.nan_to_num(series[np.array([sample, sample - 1])].clip(-constants.clip, constants.clip))
        memory = now @ before / (before @ before + 1e-12)
        noise = 1.25 * np.abs(now - memory * before).mean()
        last, this, following = series[rows - 2], series[rows - 1], series[rows]
        surprise = np.abs(this - memory * last)
        is_wild = (surprise > constants.surprise * noise) & (np.abs(this) > constants.distance)
        is_calm = np.abs(following - memory**2 * last) < constants.calm * noise
        is_ignored = is_calm & (abs(memory) * surprise > constants.trace * noise)
        if 0.5 * is_wild.sum() < (is_wild & is_ignored).sum() <= constants.most_share * len(rows):
            # Most wild readings of this series are glitches, so those too small to prove it are taken for such too.
            glitches[i, rows[is_wild & is_calm] - 1] = True
    for own in glitches:
        own &= not _is_regular(np.flatnonzero(own), constants)
    if glitches.any():
        glitches[_coincide(values, history, glitches, max_lag) < constants.coincidence] = False
    return glitches


def _is_regular(rows: np.ndarray, constants: Glitches) -> bool:
    """Whether spikes come on a beat, as with a scheduled job or a pay day."""
    if len(apart := np.diff(rows)) < constants.fewest_beats:
        return False
    return bool(np.mean(np.abs(apart / np.median(apart) - 1) < constants.beat_error) > constants.beat_share)


def _coincide(values: np.ndarray, history: np.ndarray, spikes: np.ndarray, max_lag: int) -> np.ndarray:
    """[variable]: the chance of another variable's being as surprising as it is around these spikes."""
    centred = np.nan_to_num(values)
    before = np.roll(centred, 1, axis=1) * (history > 0)
    memory = np.einsum("it,it->i", centred, before) / (np.einsum("it,it->i", before, before) + 1e-12)
    surprises = centred - memory[:, None] * before
    sizes = np.abs(surprises - np.median(surprises, axis=1, keepdims=True)).round(6)
    rows, chance = values.shape[1], np.ones(len(values))
    # The log of the share of rows on which a variable is as surprising.
    logs = np.array([np.log1p(-np.sort(own).searchsorted(own) / rows) for own in sizes]).T.copy()
    for i in np.flatnonzero(spikes.any(axis=1)) if len(values) > 1 else ():
        around = (np.flatnonzero(spikes[i]) + np.arange(-max_lag, max_lag + 1)[:, None]) % rows  # [lag, spike]
        # The most telling spike is left out, since one coincidence is not evidence.
        by_lag = [own.sum(axis=0) - own.min(axis=0) for own in map(logs.__getitem__, around)]
        if evidence := -2 * np.delete(by_lag, i, axis=1).min():
            chance[i] = min(1, chdtrc(2 * around.shape[1] - 2, evidence) * (len(values) - 1) * len(around))
    return chance
