"""The network that weighs the evidence.

Each ordered pair has a state. In each round it takes in the state of its reverse, summaries of all pairs with the same
cause, with the same effect and of the whole table, and the triangles that it closes (Maron et al. 2019). So a pair is
judged against its rivals and against the paths that could explain it away, and the table sets its own priors: how dense
the graph is, at which lags links lie, and how far its statistics can be trusted.

The same code runs on NumPy arrays and, for training, on PyTorch tensors; `xp` is the library.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from tscausalnn.methods.plus.probability.evidence import Evidence

WEIGHTS_FILE = "weights.npz"
ROUNDS, WIDTH, HIDDEN, LAG_WIDTH, PATHS, POOLED = 3, 48, 72, 16, 4, 16
_BYTES_A_PAIR, _BYTES_A_LINK = 2200, 700

Weights = Mapping[str, Any]


class Logits(NamedTuple):
    """Log odds [cause, effect].

    Attributes:
        one_way, both_ways: Against no link. The second is symmetric.
        confounded: That a pair with no link shares an unmeasured cause.
        lags: [cause, effect, lag], that a link has that lag.
    """

    one_way: Any
    both_ways: Any
    confounded: Any
    lags: Any


def layer_sizes(evidence: Evidence) -> dict[str, tuple[int, int]]:
    """(inputs, outputs) of each linear layer."""
    links, pairs, variables = (part.shape[-1] for part in evidence)
    sizes = {
        "lag": (links, LAG_WIDTH),
        "pair": (pairs + 2 * LAG_WIDTH, 2 * HIDDEN),
        "variable": (variables, 2 * HIDDEN),
        "state": (HIDDEN, WIDTH),
    }
    for turn in range(ROUNDS):
        sizes |= {
            f"pair{turn}": (2 * WIDTH + 4 * PATHS, HIDDEN),
            f"gate{turn}": (WIDTH, 4 * PATHS),
            f"pool{turn}": (WIDTH, POOLED),
            f"variable{turn}": (5 * POOLED, 2 * HIDDEN),
            f"state{turn}": (HIDDEN, WIDTH),
        }
    return sizes | {
        "verdict": (WIDTH, 3),
        "lag_pair": (WIDTH, 2 * LAG_WIDTH),
        "lag_own": (3 * LAG_WIDTH, 2 * LAG_WIDTH),
        "lag_table": (LAG_WIDTH, 2 * LAG_WIDTH),
        "lag_verdict": (2 * LAG_WIDTH, 1),
    }


def bytes_a_pair(lags: int) -> int:
    """At the peak, for the evidence and the layers' outputs together."""
    return _BYTES_A_PAIR + _BYTES_A_LINK * lags


@cache
def trained_members() -> list[Weights]:
    """The file stacks the members' weights."""
    with (files(__package__) / WEIGHTS_FILE).open("rb") as file, np.load(file) as arrays:
        stacked = [array.astype(np.float32) for array in arrays.values()]
        return [dict(zip(arrays, member, strict=True)) for member in zip(*stacked, strict=True)]


def weigh_together(evidence: Evidence, members: Sequence[Weights]) -> Logits:
    """The mean log odds of networks that were trained apart. On unfamiliar data they err in different ways."""
    return Logits(*(np.mean(odds, axis=0) for odds in zip(*(weigh(evidence, one) for one in members), strict=True)))


def weigh(evidence: Evidence, weights: Weights, xp: Any = np) -> Logits:
    count = evidence.variables.shape[-2]
    is_pair = 1 - xp.eye(count, dtype=xp.float32)[..., None]

    def layer(name: str, *inputs: Any) -> Any:
        x = xp.concatenate(inputs, -1) if len(inputs) > 1 else inputs[0]
        y = x.reshape(-1, x.shape[-1]) @ weights[name]
        y += weights[f"{name}_bias"]
        return y.reshape(*x.shape[:-1], -1)

    def rectified(x: Any) -> Any:
        return x.relu() if xp is not np else np.maximum(x, 0, out=x)

    def with_ends(x: Any, of_variables: Any) -> Any:
        """Add to each pair a part from its cause and one from its effect."""
        return rectified(x + of_variables[..., :, None, :HIDDEN] + of_variables[..., None, :, HIDDEN:])

    by_lag = rectified(layer("lag", evidence.links))
    # Past the first lags only the best one counts, so that a generous max_lag changes little.
    both = layer("pair", evidence.pairs, xp.amax(by_lag, -2), by_lag[..., :6, :].sum(-2) / 4)
    state = layer(
        "state", with_ends(both[..., :HIDDEN] + _reverse(both[..., HIDDEN:]), layer("variable", evidence.variables))
    )
    for turn in range(ROUNDS):
        seen = _normalised(state)
        around = rectified(layer(f"pool{turn}", seen)) * is_pair
        leaving, entering = around.sum(-2) / max(count - 1, 1), around.sum(-3) / max(count - 1, 1)
        table = xp.broadcast_to(leaving.mean(-2)[..., None, :], leaving.shape)
        ends = layer(f"variable{turn}", leaving, entering, xp.amax(around, -2), xp.amax(around, -3), table)
        triangles = _triangles(_sigmoid(layer(f"gate{turn}", seen) - 2, xp) * is_pair, xp)
        state = state + layer(f"state{turn}", with_ends(layer(f"pair{turn}", seen, _reverse(seen), triangles), ends))

    state = _normalised(state)
    verdict = layer("verdict", state)
    either_way = verdict + _reverse(verdict)
    linked = (_sigmoid(verdict[..., :1], xp) * is_pair)[..., None]
    profile = (linked * by_lag).sum((-3, -4)) / (linked.sum((-3, -4)) + 1)
    edge = 0 * by_lag[..., :1, :]
    before, after = xp.concatenate([edge, by_lag[..., :-1, :]], -2), xp.concatenate([by_lag[..., 1:, :], edge], -2)
    lags = layer("lag_own", before, by_lag, after) + layer("lag_pair", state)[..., None, :]
    lags = layer("lag_verdict", rectified(lags + layer("lag_table", profile)[..., None, None, :, :]))
    return Logits(verdict[..., 0], either_way[..., 1], either_way[..., 2], lags[..., 0])


def _triangles(gates: Any, xp: Any) -> Any:
    """Soft counts, for each pair, of chains, common causes and common effects, and of its effect's other causes."""
    gates = xp.moveaxis(gates, -1, -3) + 0
    gates = np.ascontiguousarray(gates) if xp is np else gates
    a, b, c, d = (gates[..., at : at + PATHS, :, :] for at in range(0, 4 * PATHS, PATHS))
    counts = [a @ b, c.swapaxes(-1, -2) @ c, d @ d.swapaxes(-1, -2), a.sum(-2)[..., None, :] - a]
    return xp.moveaxis(xp.log1p(xp.concatenate(counts, -3)), -3, -1)


def _reverse(x: Any) -> Any:
    return x.swapaxes(-2, -3)


def _normalised(x: Any) -> Any:
    return x * ((x * x).mean(-1)[..., None] + 1e-3) ** -0.5


def _sigmoid(x: Any, xp: Any) -> Any:
    return 0.5 + 0.5 * xp.tanh(0.5 * x)
