"""All that the network sees of a table. None of it depends on a variable's units, sign or place.

The trained weights go with the order of these features. After any change, run `make weights`.
"""

from typing import Any, NamedTuple

import numpy as np

from tscausalnn.methods.plus.constants import Probability
from tscausalnn.methods.plus.probability.excerpt import Excerpt
from tscausalnn.methods.plus.probability.from_search import Found
from tscausalnn.methods.plus.probability.linear import as_t, drift_t, pairwise_t, partial_t, standardised
from tscausalnn.methods.plus.probability.skew import contrasts
from tscausalnn.methods.plus.probability.statistics import NAMED_LAGS, Statistics


class Evidence(NamedTuple):
    """float32 arrays of values near ±1, with the features last. For training, tables are stacked in front.

    Attributes:
        links: [cause, effect, lag, feature], with `pairs` [cause, effect, feature] and `variables` [variable, feature].
    """

    links: Any
    pairs: Any
    variables: Any


def take_statistics(excerpt: Excerpt, found: Found, constants: Probability) -> Statistics:
    strongest, max_lag = np.sqrt(found.links["net"].max(axis=2)), found.links["net"].shape[2] - 1
    return Statistics(excerpt, np.maximum(strongest, 0.7 * strongest.T), max_lag, constants)


def gather(excerpt: Excerpt, seen: Statistics, found: Found, skew: bool = True) -> Evidence:
    """Without `skew`, the shape of the noise is shown as Gaussian."""
    # Only the agreement of a pair's signs can matter, so they are taken against that of its strongest dependence.
    leading = np.array([*seen.crossed[:2], as_t(seen.moments[0, :, 0], seen.rows) / 4])
    lead = (leading * np.abs(leading)).sum(axis=0)
    sign = np.where(lead + lead.T < 0, -1, 1).astype(np.float32)
    return Evidence(
        _of_links(seen, found, sign), _of_pairs(seen, found, sign, skew), _of_variables(excerpt, seen, found)
    )


def _of_links(seen: Statistics, found: Found, sign: np.ndarray) -> np.ndarray:
    deep, by_link, lag = seen.deep, found.links, np.arange(found.links["net"].shape[2])
    fitted = np.array([deep.shared, *deep.lagged]), np.array([deep.direct, *deep.structural])
    signed = [np.moveaxis(_padded(t, len(lag)), 0, 2) for t in (seen.crossed, seen.crossed_alone, *fitted)]
    direct = [by_link[name] for name in ("strength", "stands", "searched", "product", "varying", "shock", "measured")]
    direct += [np.log1p(by_link["columns"]), lag == 0, lag == 1, np.minimum(lag, 10) / 5, lag > seen.depth]
    return _features([*signed, by_link["slope"]], sign[..., None], [np.sqrt(by_link["net"])], direct)


def _of_pairs(seen: Statistics, found: Found, sign: np.ndarray, skew: bool) -> np.ndarray:
    rows, moments, deep, rates = seen.rows, seen.moments, seen.deep, seen.rates
    present, ahead, ranks = moments[0, :, 0], moments[1, :, 0], seen.of_ranks[0, :, 0]
    changes, slow = present + moments[1, :, 1] - ahead - ahead.T, moments.sum(axis=(0, 2))
    renewal = np.sqrt(np.maximum(1 - ahead.diagonal() ** 2, 1e-4))
    step = np.tanh(seen.shallow.lagged[0] / np.sqrt(rows)) * (1 - np.eye(len(present)))
    others = seen.shallow, seen.shallow_ranks, seen.shallow_backward, seen.deep_ranks, seen.deep_backward
    signed = [
        # Dependence within a step, alone and given the rest.
        *(as_t(r, rows) for r in (present, ranks)),
        *(partial_t(matrix, rows) for matrix in (present, changes, slow, ranks)),
        *(deep.shared, deep.direct, *(fit.direct for fit in others)),
        # Which leads.
        as_t(ahead, rows),
        (ahead - ahead.T) / np.sqrt(np.outer(renewal, renewal) * np.maximum(1 - present**2, 1e-4) / rows),
        *(pairwise_t(some, rows) for some in (moments, seen.of_ranks, moments[::-1, :, ::-1])),
        *seen.crossed[: NAMED_LAGS + 1],
        *seen.crossed_alone[1:3],
        *_padded(deep.lagged, NAMED_LAGS),
        *(fit.lagged[0] for fit in others),
        # A link within the step passes on its cause's past, and a shared shock does not.
        *_padded(deep.structural, 2),
        *(fit.structural[0] for fit in others[:3]),
        # An effect that is spread over lags, or that passes through a third variable within one step.
        *(deep.summed, seen.deep_backward.summed, found.pairs["lag_sum"]),
        *(step @ step * np.sqrt(rows), drift_t(moments, rows), rates["midpoint"], rates["relative"]),
        *_padded(np.moveaxis(found.links["slope"], 2, 0), 3),
    ]
    plain = [
        *(deep.joint, seen.deep_backward.joint, seen.deep_ranks.joint, found.pairs["all_lags"]),
        *(*seen.crossed_sizes, rates["quadratic"], rates["quadratic_left_out"], found.pairs["arrow_margin"]),
        *np.sqrt(_padded(np.moveaxis(found.links["net"], 2, 0), 2)),
    ]
    for x in standardised(seen.windows[0] + seen.windows[1]), seen.surprises:
        for group, tests in zip((signed, plain), contrasts(x), strict=True):
            group.extend(skew * t for t in tests.values())
    return _features(signed, sign, plain, [sign])


def _of_variables(excerpt: Excerpt, seen: Statistics, found: Found) -> np.ndarray:
    """Each variable's memory, shape and predictability, and then the table's size."""
    searched, (count, _, lags), rows = found.variables, found.links["net"].shape, seen.rows
    shapes = np.array([seen.windows[0], seen.surprises, standardised(seen.windows[0] - seen.windows[1])])
    squares, rates = shapes * shapes, seen.rates
    unexplained = [seen.own_unexplained, seen.deep.unexplained, seen.shallow.unexplained, seen.rate_unexplained]
    features = [
        *(r.diagonal() for r in (seen.moments[1, :, 0], seen.moments[-1, :, 0], seen.of_ranks[1, :, 0])),
        *_padded(seen.own_filter[1:], NAMED_LAGS),
        *np.arcsinh((shapes * squares).mean(axis=2)),
        *np.log((squares * squares).mean(axis=2) / 3 + 1e-3),
        *(np.arcsinh(t.diagonal()) / 2 for t in (seen.crossed_sizes[1], rates["midpoint"], rates["relative"])),
        *((seen.sizes * seen.windows[1]).mean(axis=1), seen.repeats),
        *(np.log(share + 1e-5) / 3 for share in (*unexplained, searched["unexplained"], excerpt.anomalies.var(axis=1))),
        *(searched[name].clip(0, 3) for name in ("driven", "timed", "logarithmic", "read")),
        # Sizes are cut off where the worlds end, so that a larger table counts as one of the largest.
        *(np.log(searched["inflation"]), np.log(np.clip(searched["rows"] / rows, 0.5, 8))),
        *(np.log(max(rows, 30) / 500), np.log(min(count, 100) / 8), np.log(min(lags, 11) / 4), seen.depth / 3),
        *(min(count * seen.depth / rows, 2), np.mean(excerpt.history == 0) ** 0.5),
    ]
    return np.stack(np.broadcast_arrays(*features), axis=-1).astype(np.float32).clip(-6, 6)


def _features(signed: list[np.ndarray], sign: np.ndarray, plain: list[np.ndarray], direct: list[Any]) -> np.ndarray:
    """t-statistics on a scale that is linear near chance and logarithmic beyond, and `direct` values as they are."""
    tested = len(signed) + len(plain)
    features = np.empty((tested + len(signed) + len(direct), *signed[0].shape), np.float32)
    for row, value in zip(features, [*signed, *plain], strict=False):
        row[:] = value
    np.arcsinh(features[:tested].clip(-400, 400) / 2, out=features[:tested])
    np.abs(features[: len(signed)], out=features[tested : tested + len(signed)])
    features[: len(signed)] *= sign
    for row, value in zip(features[tested + len(signed) :], direct, strict=True):
        row[:] = value
    return np.moveaxis(features, 0, -1)


def _padded(x: np.ndarray, length: int) -> np.ndarray:
    """Cut or filled with zeros along the first axis."""
    return np.concatenate([x[:length], np.zeros((max(length - len(x), 0), *x.shape[1:]), x.dtype)])
