"""Sums of products of columns over the rows, on the CPU or a GPU.

Where some series come at every lag, their products at equal lag distance differ only by the rows at the edges:

    G[a + 1, b + 1] = G[a, b] + (the products just before each stretch) - (those at its last row),

so the blocks of the present with each lag give all the others.
"""

from typing import Any, cast

import numpy as np

from tscausalnn.model.columns import evaluate
from tscausalnn.utils.device import choose_device, to_device, to_numpy

_DEVICE_CELLS, _CACHE_CELLS = 2**22, 2**18
_COLUMNS_AT_A_TIME = 512
# With fewer lags, more rows left out or more breaks, it is as quick to multiply all columns.
_FEWEST_LAGS, _LEAST_SHARE, _MOST_BREAKS = 3, 0.83, 0.1


def sums_of_products(
    series: np.ndarray, columns: np.ndarray, fresh: np.ndarray | None, rows: np.ndarray, linked: int, device: str
) -> np.ndarray:
    """[fresh column, column], not centred. Last on both axes comes the constant.

    Args:
        fresh: None is all.
        linked: How many of the first columns are some series at every lag from 0 on, if any are.
    """
    columns, fresh = np.vstack([columns, np.zeros(4, np.int64)]), None if fresh is None else np.append(fresh, -1)
    flops = float(len(rows)) * len(columns) * len(columns if fresh is None else fresh)
    device = choose_device(device, flops, 16 * (len(columns) ** 2 + _DEVICE_CELLS))
    lags, is_dense = columns[:linked, 1].max(initial=0) + 1, len(rows) > _LEAST_SHARE * (rows[-1] - rows[0])
    if lags >= _FEWEST_LAGS and is_dense and (np.diff(rows) > 1).mean() < _MOST_BREAKS:
        return _by_lag_distance(series, columns, fresh, rows, linked, lags, device)
    # A slice lets BLAS see that the product is symmetric.
    products, own = cast(Any, 0.0), slice(None) if fresh is None else fresh
    for some in chunks(rows, len(columns), device):
        part = to_device(evaluate(series, columns, rows[some]).astype(float), device)
        products += part[own] @ part.T
    return np.asarray(to_numpy(products))


def chunks(rows: np.ndarray, columns: int, device: str = "cpu") -> list[slice]:
    """Of the rows, so that that many columns stay in the cache, or fill a GPU."""
    length = max(2048, (_CACHE_CELLS if device == "cpu" else _DEVICE_CELLS) // columns)
    return [slice(at, at + length) for at in range(0, len(rows), length)]


def _by_lag_distance(
    series: np.ndarray,
    columns: np.ndarray,
    fresh: np.ndarray | None,
    rows: np.ndarray,
    linked: int,
    lags: int,
    device: str,
) -> np.ndarray:
    present, others = columns[:linked][columns[:linked, 1] == 0], columns[linked:]
    lead = np.vstack([present, others]) if fresh is None else columns[fresh]
    by_lag, rest = np.zeros((len(lead), lags, len(present))), np.zeros((len(lead), len(others)))
    for some in chunks(rows, len(present), device):
        x, y = (evaluate(series, own, rows[some]).astype(float) for own in (lead, others))
        by_lag += _with_lags(x, rows[some], series, present[:, 0], lags, device)
        rest += x @ y.T
    place = columns[:linked, 1] * len(present) + present[:, 0].searchsorted(columns[:linked, 0])
    products = np.hstack([by_lag.reshape(len(lead), -1).take(place, axis=1), rest])
    if fresh is not None:
        return products
    gram = np.empty((len(columns), len(columns)))
    gram[linked:], gram[:, linked:] = products[len(present) :], products[len(present) :].T
    whole = _from_present(by_lag[: len(present)], rows, series, present[:, 0]).reshape(linked, -1)
    for some in (slice(at, at + _COLUMNS_AT_A_TIME) for at in range(0, linked, _COLUMNS_AT_A_TIME)):
        gram[:linked][some, :linked] = whole[place[some]].take(place, axis=1)
    return gram


def _with_lags(
    x: np.ndarray, rows: np.ndarray, series: np.ndarray, which: np.ndarray, lags: int, device: str
) -> np.ndarray:
    """[column, lag, series] Σ x[t] · series[t - lag], for `x` [column, row] on `rows`, and the series `which`."""
    if (length := rows[-1] - rows[0] + 1) > len(rows):
        x, gathered = np.zeros((len(x), length)), x
        x[:, rows - rows[0]] = gathered
    now, past = to_device(x, device), to_device(series[which, rows[0] - lags + 1 : rows[-1] + 1].astype(float), device)
    return np.stack([to_numpy(now @ past[:, at : at + length].T) for at in reversed(range(lags))], axis=1)


def _from_present(first: np.ndarray, rows: np.ndarray, series: np.ndarray, which: np.ndarray) -> np.ndarray:
    """[lag, series, lag, series], from `first` [series, lag, series], which is that of lag 0."""
    lags, is_last = first.shape[1], np.append(np.diff(rows) > 1, True)
    edges = np.append(rows[np.roll(is_last, 1)] - 1, rows[is_last]) - np.arange(lags - 1)[:, None]
    values = series[which[:, None], edges[:, None]].astype(float)
    signed = (values * np.repeat([1, -1], is_last.sum())).reshape(-1, edges.shape[1])
    gram = np.empty((lags, *first.shape))
    gram[0], gram[:, :, 0] = first, first.transpose(1, 2, 0)
    for lag in range(lags - 1):
        gram[lag + 1, :, 1:] = gram[lag, :, :-1] + (values[lag] @ signed.T).reshape(len(which), lags - 1, -1)
    return gram
