"""Statistics beyond the second moments, which can tell the direction of a link that takes no time.

If x drives y, what x leaves of y is independent of x, and not the other way round (Hyvärinen and Smith 2013). Feedback
shows as a correlation that differs between the halves of each variable (Sanchez-Romero et al. 2019). Variables are in
standard form, so their skew is positive.
"""

import numpy as np

from tscausalnn.methods.plus.probability.linear import correlation, peculiar, standardised


def contrasts(x: np.ndarray) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """For standardised rows, t-statistics [cause, effect]: those that change sign with the pair's, and the others."""
    root, r, alone = np.sqrt(np.float32(x.shape[1])), correlation(x, x), peculiar(x)
    apart = np.maximum(1 - r * r, 1e-4)
    even, odd, size = standardised(np.sqrt(1 + x * x)), standardised(np.tanh(x)), standardised(np.sqrt(1 + alone**2))
    by_even, by_odd, squares = correlation(even, x), correlation(odd, x), x * x
    third, skew = correlation(squares, x), (squares * x).mean(axis=1, keepdims=True)
    upper = (x > 0).astype(np.float32)
    above = correlation(upper, squares) + 1e-6
    straight = by_odd.diagonal()[:, None]
    signed = {
        "third": third - third.T,
        "bend": (by_even - r * by_even.diagonal()[:, None]) / np.sqrt(apart),
        "tail": (by_odd - r * straight) / np.sqrt(apart * np.maximum(1 - straight**2, 0.01)),
        "upper": correlation(upper * x, x) / np.sqrt(above * above.diagonal()[:, None]) - r,
        "bend_alone": correlation(even, alone),
        "both_alone": correlation(size, alone),
    }
    plain = {
        "fan": (third.T - 2 * r * third + r * r * skew) / apart,
        "fan_alone": correlation(x, size),
        "sizes": correlation(even, size),
    }
    return {name: root * value for name, value in signed.items()}, {name: root * value for name, value in plain.items()}
