"""How unusual a deviation is, beside those of normal rows. One scale serves every signal.

    surprise(d) = -½ log( mean over the normal deviations dᵢ of  dᵢ² / (dᵢ² + d²) )

Far out, this is the logarithm of d in standard deviations. But a normal row counts for one row however wild it is, so
an earlier spike hides no fault, and a signal that has such spikes is not surprising for having another.
"""

import numpy as np

from tscausalnn.incidents.series import unit_of

# Where the sorted normal deviations are cut into groups, which grow finer towards the largest.
_CUTS = np.r_[0, 1 - 0.5 ** np.arange(1, 11), 1]
# A signal that never moved in n rows could have done so once in this many times n.
_UNSEEN = 4.0
# With this many normal values, a surprise counts half.
_FEW = 3
# With this many moves, a signal can be twice as far out as one that never moved.
_MOVES_FOR_SCALE = 25
_ROUNDING = 1e-9


def surprise(deviations: np.ndarray, normal: np.ndarray, error: np.ndarray | float = 0.0) -> np.ndarray:
    """[row, variable], never negative, and NaN where the deviation is. `normal` may have other rows.

    `error` [variable] is a spread that the normal deviations do not show.
    """
    normal = np.sort(np.hypot(normal, error), axis=0)
    count = np.count_nonzero(~np.isnan(normal), axis=0)
    unit = unit_of(np.vstack([normal, deviations]))
    sums = np.cumsum(np.vstack([0 * unit, np.nan_to_num(normal / unit) ** 2]), axis=0)
    ends = np.floor(_CUTS[:, None] * count).astype(int)
    sizes = np.diff(ends, axis=0)
    squares = np.diff(np.take_along_axis(sums, ends, axis=0), axis=0) / np.maximum(sizes, 1) + _ROUNDING**4
    far = ((deviations / unit) ** 2).astype(np.float32)
    chance = np.zeros_like(far)
    for size, square in zip(sizes.astype(np.float32), squares.astype(np.float32), strict=True):
        chance += size * square / (square + far)
    chance += (sums[-1] < _ROUNDING**2) / _UNSEEN
    return (-0.5 * np.log(chance / np.maximum(count, 1) + 1e-30)).clip(0) * (count / (count + _FEW))


def ceiling(rows: int, moves: np.ndarray) -> np.ndarray:
    """The greatest surprise after so many normal rows, with so many moves in them.

    A signal that seldom moved has no sure scale, so it can be hardly more surprising than one that never did.
    """
    return 0.5 * np.log(_UNSEEN * rows) + np.log1p(moves / _MOVES_FOR_SCALE)
