"""A fit's arrays as tables."""

from dataclasses import fields
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.core.constraints import allowed_links, target_mask
from tscausalnn.core.fit import Fit, Kind, Slopes
from tscausalnn.core.pairs import PairArray, nonzero_cells
from tscausalnn.core.panel import Panel
from tscausalnn.utils.memory import check_memory

Cells = tuple[np.ndarray, ...]

_KIND_NAMES = pd.Index([kind.name.lower() for kind in Kind]).array
_SIGN_NAMES = pd.Index(["-", "mixed", "+"]).array
_DEVIATIONS = NormalDist().inv_cdf(0.975)
_BYTES_A_CANDIDATE = 150

NET_SHARE = 0.75
"""With no clear gain, the share of a pair's summed strength that must have one sign for that to be the pair's."""


def edge_table(panel: Panel, fit: Fit, stability: np.ndarray | None) -> pd.DataFrame:
    """One row a link; a same-step link that is set both ways has one row for the pair."""
    cause, effect, lag = nonzero_cells(fit.kinds)
    kind = fit.kinds[cause, effect, lag]
    # That row starts where the pair's lagged links of its kind do, so that merging lags gives one line.
    leads, follows = ((fit.kinds[a, b, 1:] == kind[:, None]).any(axis=1) for a, b in ((cause, effect), (effect, cause)))
    # With none, it starts where its coefficient does.
    is_first = cause < effect
    if fit.slopes is not None:
        has, has_back = (~np.isnan(fit.slopes.coefficients[a, b, 0]) for a, b in ((cause, effect), (effect, cause)))
        is_first = np.where(has == has_back, is_first, has)
    once = (kind == Kind.DIRECTED) | (lag > 0) | np.where(leads == follows, is_first, leads)
    at = cause[once], effect[once], lag[once]
    delays = pd.Index([panel.lag_label(lag) for lag in range(fit.kinds.shape[2])]).array
    gives_signs = fit.model is not None or fit.signs[at].any()
    columns = {
        **_link_columns(panel, fit, at),
        "strength": fit.strengths[at],
        "sign": _SIGN_NAMES[fit.signs[at] + 1] if gives_signs else pd.array([None] * len(at[0]), dtype="string"),
        **_test_columns(fit, at),
        "varying": pd.array([None] * len(at[0]), dtype="boolean") if fit.varying is None else fit.varying[at],
        "delay": delays[at[2]],
        **_trust_columns(fit, stability, at),
    }
    sizes = [getattr(fit.slopes, field.name, None) for field in fields(Slopes)]
    columns |= _with_interval("coefficient", at, *sizes[:2]) | _with_interval("gain", at[:2], *sizes[2:])
    return pd.DataFrame(columns, copy=False)


def offered_links(panel: Panel, settings: dict[str, Any], max_lag: int) -> np.ndarray:
    """bool [cause, effect, lag]: the links that the settings left the method to choose from."""
    offered = allowed_links(settings.get("forbid", ()), panel.names, max_lag)
    offered[:, ~target_mask(settings.get("targets"), panel.names)] = False
    return offered


def candidate_table(panel: Panel, fit: Fit, stability: np.ndarray | None, offered: np.ndarray) -> pd.DataFrame:
    """One row for each link that was `offered` or kept, best score first. Those not kept have the kind "none"."""
    check_memory(
        _BYTES_A_CANDIDATE * int(np.count_nonzero(offered)),
        "read `edges` or `probabilities` in place of all candidates",
    )
    cells = nonzero_cells(offered | (fit.kinds != Kind.NONE))
    order = np.argsort(-fit.scores[cells], kind="stable")
    at = tuple(axis[order] for axis in cells)
    columns = {**_link_columns(panel, fit, at), "score": fit.scores[at], **_test_columns(fit, at)}
    return pd.DataFrame(columns | _trust_columns(fit, stability, at), copy=False)


def summary_table(edges: pd.DataFrame) -> pd.DataFrame:
    """One row for each pair and kind: its lags, the strength of the strongest, its net sign, and what they share."""
    shared = ["probability", "gain", "gain_low", "gain_high"]
    rows = [
        (
            links[0].cause,
            links[0].effect,
            tuple(link.lag for link in links),
            links[0].kind,
            max(link.strength for link in links),
            net_sign(links) if pd.notna(links[0].sign) else links[0].sign,
            *(getattr(links[0], name) for name in shared),
        )
        for links in merged_links(edges, "kind")
    ]
    return pd.DataFrame(rows, columns=["cause", "effect", "lags", "kind", "strength", "sign", *shared])


def net_sign(links: list[Any]) -> str:
    """For the rows of one pair: the sign of its gain if that is clear, or the one that outweighs the rest, or "mixed".

    A U shape or a link that flips stays mixed, whatever its average slope.
    """
    signed = [link for link in links if pd.notna(link.sign) and link.sign != "mixed"]
    if len(links) > 1 and signed and (links[0].gain_low > 0 or links[0].gain_high < 0):
        return "+" if links[0].gain > 0 else "-"
    total = sum(link.strength for link in links)
    for sign in "+-":
        agreeing = [link.strength for link in signed if link.sign == sign]
        if agreeing and sum(agreeing) >= NET_SHARE * total:
            return sign
    return "mixed"


def both_ways(links: pd.DataFrame) -> pd.DataFrame:
    """The rows, with each mutual link followed by the same from its other end."""
    back = turned(links[links.kind == "mutual"])
    return pd.concat([links, back]).sort_index(kind="stable") if len(back) else links


def turned(links: pd.DataFrame) -> pd.DataFrame:
    """The rows with their ends swapped, and without the sizes in units, which hold one way only."""
    sizes = dict.fromkeys(links.filter(regex="^(coefficient|gain)"), np.nan)
    return links.assign(cause=links.effect, effect=links.cause, **sizes)


def merged_links(links: pd.DataFrame, *columns: str) -> list[list[Any]]:
    """The rows as named tuples, in one list for each pair and each value of `columns`."""
    groups: dict[tuple[Any, ...], list[Any]] = {}
    for link in links.itertuples():
        groups.setdefault((link.cause, link.effect, *(getattr(link, name) for name in columns)), []).append(link)
    return list(groups.values())


def _link_columns(panel: Panel, fit: Fit, at: Cells) -> dict[str, Any]:
    names = pd.Index(panel.names).array
    return {"cause": names[at[0]], "effect": names[at[1]], "lag": at[2], "kind": _KIND_NAMES[fit.kinds[at]]}


def _test_columns(fit: Fit, at: Cells) -> dict[str, np.ndarray]:
    return {"p_value": _or_missing(fit.p_values, at), "q_value": _or_missing(fit.q_values, at)}


def _trust_columns(fit: Fit, stability: np.ndarray | None, at: Cells) -> dict[str, np.ndarray]:
    columns = {} if stability is None else {"stability": stability[at]}
    return columns | {"probability": _or_missing(fit.link_probabilities, at).astype(float, copy=False)}


def _with_interval(name: str, at: Cells, *arrays: PairArray | None) -> dict[str, np.ndarray]:
    """From the estimates and their standard errors."""
    value, error = (_or_missing(array, at) for array in arrays)
    return {name: value, f"{name}_low": value - _DEVIATIONS * error, f"{name}_high": value + _DEVIATIONS * error}


def _or_missing(array: PairArray | None, at: Cells) -> np.ndarray:
    return np.full(len(at[0]), np.nan) if array is None else array[at]
