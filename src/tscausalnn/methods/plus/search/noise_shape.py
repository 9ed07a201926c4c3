"""What an equation gains from noise that is not steady and Gaussian. This orients straight same-step links.

    gain = 2 · rows · (the entropy of a Gaussian of the residual's variance - the residual's own entropy)

A regression in the wrong direction mixes independent noises, and so leaves a more Gaussian one (Shimizu et al. 2006).
"""

import numpy as np

from tscausalnn.methods.plus.constants import NoiseShape
from tscausalnn.utils.compiling import compiled

_GAUSSIAN_ENTROPY = 0.5 * np.log(2 * np.pi * np.exp(1))


def shape_gain(residual: np.ndarray, rows: float, constants: NoiseShape) -> float:
    """Twice the log-likelihood that `rows` rows gain, judged from a sample of residuals in time order."""
    count = len(residual)
    standard, steadied = _steady(residual, constants.stretches, constants.shortest_stretch, constants.unsteady)
    # Hyvärinen (1998): one odd and one even contrast, which outliers cannot dominate.
    bell = np.exp(-0.5 * standard * standard)
    odd, even = float(standard @ bell) / count, float(bell.sum()) / count - 0.5**0.5
    gain = 2 * count * (7.4129 * odd**2 + 33.669 * even**2)
    if gain > constants.histogram_from:
        # The contrasts are an expansion about the Gaussian, and overshoot far from it.
        gain = max(min(gain, constants.most_from_contrasts * count), _histogram_gain(standard))
    gain += steadied
    return float(gain * min(1, rows / count) + max(gain - constants.by_chance, 0) * max(rows / count - 1, 0))


@compiled(error_model="numpy", fastmath={"reassoc", "contract"}, no_cfunc_wrapper=True)
def _steady(residual: np.ndarray, stretches: int, shortest: int, unsteady: float) -> tuple[np.ndarray, float]:
    """The residual with mean 0 and variance 1, and what is gained by dividing it by its spread in each stretch of time.

    That is done only where the spreads differ by more than a few outliers could make them.
    """
    count, length, standard = len(residual), len(residual) // stretches, np.empty(len(residual), np.float32)
    total = squares = 0.0
    for t in range(count):
        total, squares = total + residual[t], squares + float(residual[t]) ** 2
    mean = total / count
    unit = 1 / np.sqrt(max(squares / count - mean * mean, 0) + 1e-20)
    for t in range(count):
        standard[t] = (residual[t] - mean) * unit
    if length < shortest:
        return standard, 0.0
    spread, logs, log_squares = np.empty(stretches), 0.0, 0.0
    for k in range(stretches):
        total = 0.0
        for t in range(k * length, (k + 1) * length):
            total += abs(standard[t])
        spread[k] = total / length + 0.05
        logs, log_squares = logs + np.log(spread[k]), log_squares + np.log(spread[k]) ** 2
    if (log_squares / stretches - (logs / stretches) ** 2) * length < unsteady:
        return standard, 0.0
    squares = 0.0
    for t in range(count):
        standard[t] /= spread[min(t // length, stretches - 1)]
        squares += standard[t] ** 2
    scale = np.sqrt(squares / count + 1e-20)
    for t in range(count):
        standard[t] /= scale
    logs = length * logs + count % stretches * np.log(spread[-1]) + count * np.log(scale)
    return standard, -2 * logs - 2 * stretches


def _histogram_gain(standard: np.ndarray) -> float:
    """For noise far from Gaussian: the entropy of a histogram on a scale that draws in the tails, less its cost."""
    count = len(standard)
    scale, width = 2 * np.abs(standard).sum() / count + 1e-20, count ** (-1 / 3)
    squeezed = np.arcsinh(standard / scale)
    place = squeezed / width
    place -= np.floor(place.min())
    cell = place.astype(np.intp)
    # Each value is shared between its two nearest cells, so that the result moves smoothly with the data.
    mass = np.bincount(cell + 1, place - cell)
    mass[:-1] += np.bincount(cell) - mass[1:]
    mass = mass[mass > 0]
    entropy = np.log(count * width * scale) + (np.log(np.cosh(squeezed)).sum() - mass @ np.log(mass)) / count
    return float(2 * count * (_GAUSSIAN_ENTROPY - entropy) - 2 * len(mass))
