"""Many groups' graphs side by side: the share that have each link, and arrays over the groups' coordinates."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tscausalnn.core.fit import Kind
from tscausalnn.graph.finding import net_sign
from tscausalnn.graph.printing import table_text
from tscausalnn.graph.result import CausalGraph
from tscausalnn.graph.tables import merged_links
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.extras import import_extra
from tscausalnn.utils.memory import check_memory
from tscausalnn.utils.text import wrapped

if TYPE_CHECKING:
    import xarray

_MAX_PRINTED_LINKS = 25
_AXES = ("cause", "effect", "lag")


def compute_link_shares(graphs: Mapping[Hashable, CausalGraph]) -> pd.DataFrame:
    """One row for each pair that some group links, commonest first. Links count as they do in `metrics`."""
    problem_counts = Counter((graph.names, graph.targets) for graph in graphs.values())
    signs, lags = defaultdict[tuple[str, str], Any](Counter), defaultdict[tuple[str, str], Any](Counter)
    for graph in graphs.values():
        votes: dict[tuple[str, str], tuple[float, list[Any]]] = {}
        for links in merged_links(graph.edges, "kind"):
            cause, effect, kind = links[0].cause, links[0].effect, links[0].kind
            for pair in [(cause, effect), (effect, cause)][: 1 + (kind != "directed")]:
                if kind != "confounded" and pair[0] != pair[1] and pair[1] in graph.targets:
                    weight, known = votes.get(pair, (0, []))
                    votes[pair] = max(weight, 0.5 if kind == "undirected" else 1), [*known, *links]
        for pair, (weight, links) in votes.items():
            signs[pair][net_sign(links)] += weight
            lags[pair][max(links, key=lambda link: link.strength).lag] += weight
    rows = []
    for (cause, effect), own in signs.items():
        groups = sum(
            count for (names, targets), count in problem_counts.items() if cause in names and effect in targets
        )
        lag, total = max(sorted(lags[cause, effect]), key=lags[cause, effect].get), own.total()
        rows.append((cause, effect, lag, total / groups, groups, own["+"] / total, own["-"] / total))
    table = pd.DataFrame(rows, columns=["cause", "effect", "lag", "share", "groups", "positive", "negative"])
    return table.sort_values(["share", "cause", "effect"], ascending=[False, True, True], ignore_index=True)


def shares_text(shares: pd.DataFrame, width: int | None, max_links: int | None = _MAX_PRINTED_LINKS) -> str:
    """The commonest links."""
    if shares.empty:
        return "No group has a link between variables."
    shown = shares[:max_links]

    def format_percentages(values: pd.Series) -> list[str]:
        """Only none is 0%, and only all is 100%."""
        return [f"{np.clip(value, 0.01, 0.99) if 0 < value < 1 else value:4.0%}" for value in values]

    table = {
        "cause": shown.cause,
        "    effect": "--> " + shown.effect,
        "share": format_percentages(shown.share),
        "lag": shown.lag,
    }
    table |= {name: format_percentages(shown[name]) for name in ("positive", "negative") if shares[name].any()}
    lead = wrapped("The share of groups with each link; its commonest lag, and its sign among those groups:", width)
    more = [f"... and {len(shares) - len(shown):,} rarer."] * (len(shares) > len(shown))
    return "\n".join([lead, table_text(pd.DataFrame(table), width), *more])


def build_gridded_dataset(
    graphs: Mapping[Hashable, CausalGraph], failed: Sequence[Hashable], by: Sequence[str]
) -> "xarray.Dataset":
    """See `GroupGraphs.to_xarray`."""
    xarray = import_extra("xarray", "A gridded result")
    dimensions, groups = list(by) or ["group"], [*graphs, *failed]
    names = pd.Index(dict.fromkeys(name for graph in graphs.values() for name in graph.names), dtype=object)
    lags = 1 + max(graph.max_lag for graph in graphs.values())
    indices, coordinates = [], {}
    for dimension, labels in zip(dimensions, zip(*groups, strict=True) if len(by) > 1 else [groups], strict=True):
        index, distinct = pd.factorize(pd.Index(labels, tupleize_cols=False))
        with suppress(TypeError):
            index, distinct = pd.factorize(distinct[index], sort=distinct.dtype.kind in "iufM")
        indices.append(index)
        coordinates[dimension] = distinct.to_numpy()
    shape = (*map(len, coordinates.values()), len(names), len(names), lags)
    check_memory(4 * 5 * np.prod(shape, dtype=float), "use `edges`, which holds only the links")

    arrays = {name: np.full(shape, np.nan, np.float32) for name in ("kind", "weight", "q_value")}
    arrays["probability"] = np.full(shape[:-1], np.nan, np.float32)
    if conflicts := [name for name in dimensions if name in (*_AXES, *arrays)]:
        raise InputError(f"The groups' column {conflicts[0]!r} has the name of a part of the result; rename it.")
    for graph, *cell in zip(graphs.values(), *indices, strict=False):
        own, is_target = names.get_indexer(graph.names), np.isin(graph.names, graph.targets)
        at, fit = (own, own[is_target], np.arange(graph.max_lag + 1)), graph.fit
        for name, values in zip(arrays, (fit.kinds, graph.weights, fit.q_values, fit.probabilities), strict=True):
            if values is not None:
                arrays[name][*cell][np.ix_(*at[: len(values.shape)])] = np.asarray(values)[:, is_target]
    variables = {name: ([*dimensions, *_AXES][: array.ndim], array) for name, array in arrays.items()}
    axes = {"cause": names.to_numpy(), "effect": names.to_numpy(), "lag": np.arange(lags)}
    dataset = xarray.Dataset(variables, coordinates | axes)
    # As the CF conventions have it.
    dataset["kind"].attrs = {
        "flag_values": np.array(list(Kind), np.float32),
        "flag_meanings": " ".join(kind.name.lower() for kind in Kind),
    }
    return dataset
