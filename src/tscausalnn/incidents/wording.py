"""A ranking in words, for the terminal and the report."""

from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.core.panel import Panel
from tscausalnn.graph.certainty import probability_text
from tscausalnn.incidents.ranking import PASSED_ON, SOURCE
from tscausalnn.input.grid import reading
from tscausalnn.utils.text import counted, wrapped

_MOST_PRINTED = 5
_MOST_ON_PATH = 5


def answer_text(ranking: pd.DataFrame, panel: Panel, start: Any, target: str | None, width: int | None) -> str:
    """The headline, the first suspects, the target, and how many more changed."""
    lines, changed = [wrapped(headline(ranking, panel, start), width, 0)], ranking[ranking.onset.notna()]
    shown = suspects(ranking, _MOST_PRINTED)
    lines += [""] * (len(shown) > 0)
    for place, row in enumerate(shown.itertuples(), 1):
        lines.append(wrapped(f"{place}. {row.variable}: {share(row.score)} of the blame; {role(row)}", width, 3))
        lines.append(wrapped(f"   {behaviour(row, panel)}", width, 3))
        if row.path and row.role == SOURCE:
            lines.append(wrapped(f"   {route(row)}", width, 3))
    rest = changed.drop(shown.index, errors="ignore")
    footer = [f"The target, {target}, {behaviour(row, panel)}." for row in rest[rest.variable == target].itertuples()]
    if len(rest := rest[rest.variable != target]):
        passed_on = int((rest.role == PASSED_ON).sum())
        footer.append(f"Others that changed: {len(rest) - passed_on:,} by themselves, {passed_on:,} following a cause.")
    return "\n".join(lines + [""] * bool(footer) + [wrapped(line, width) for line in footer])


def suspects(ranking: pd.DataFrame, most: int) -> pd.DataFrame:
    """The first few that clearly changed."""
    return ranking[ranking.onset.notna()].head(most)


def headline(ranking: pd.DataFrame, panel: Panel, start: Any) -> str:
    if start is None:
        size = f"{counted(len(panel.values), 'row')} of {counted(len(panel.names), 'variable')}"
        return f"No incident found in {size}. If you know of one, give its start."
    if not (changed := int(ranking.onset.notna().sum())):
        return f"Nothing clearly left its normal behaviour from {moment(start, panel)} on."
    counts = f"{changed:,} of {counted(len(panel.names), 'variable')}"
    first = ranking.iloc[0]
    if pd.isna(first.onset):
        verdict = f"No source is clear; most of the blame goes to {first.variable}, which changed only faintly."
    else:
        verdict = f"The likeliest source is {first.variable}."
    return f"Incident from {moment(start, panel)}: {counts} changed. {verdict}"


def role(row: Any) -> str:
    return "changed by itself" if row.role == SOURCE else f"follows {row.follows}"


def behaviour(row: Any, panel: Panel) -> str:
    """What a variable did, and from when."""
    expected, observed = apart(row.expected, row.observed)
    if row.sign == "missing":
        text = "stopped reporting" if np.isnan(row.observed) else "began to report"
    elif row.sign == "stuck":
        text = f"stuck at {observed}, after {expected}" if observed != expected else f"stuck at {observed}"
    elif row.variable in panel.categorical:
        text = "took an unusual state"
    elif row.sign == "mechanism":
        text = f"was {observed} where its equation gives {expected}"
    else:
        times = row.observed / row.expected if row.expected else 0
        size = f"{_number(times, 2)} times" if times >= 2 else f"{'+' * (row.size > 0)}{_number(row.size, 3)}"
        text = f"{'rose' if row.size > 0 else 'fell'} from {expected} to {observed} ({size})"
    unit = " a step" if row.variable in panel.counters and row.sign != "missing" else ""
    return f"{text}{unit}, from {moment(row.onset, panel)}"


def route(row: Any, arrow: str = "->") -> str:
    """A variable's path to the target, and what it rests on."""
    names = row.path if len(row.path) <= _MOST_ON_PATH else (*row.path[:2], "...", *row.path[-2:])
    basis = "by timing" if np.isnan(row.path_probability) else f"probability {probability_text(row.path_probability)}"
    return f" {arrow} ".join(names) + f" ({basis})"


def share(score: float) -> str:
    return "under 1%" if score < 0.005 else f"{min(score, 0.99):.0%}"


def moment(time: Any, panel: Panel) -> str:
    if panel.times is None:
        return f"row {time}"
    return reading(time.to_datetime64()) if isinstance(time, pd.Timestamp) else f"time {reading(time)}"


def apart(first: float, second: float) -> tuple[str, str]:
    """Both numbers, with the digits that show their difference."""
    ratio = max(abs(first), abs(second)) / abs(first - second) if abs(first - second) > 0 else 1
    digits = int(np.clip(np.log10(ratio) + 2.5, 3, 12))
    return _number(first, digits), _number(second, digits)


def _number(value: float, digits: int) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.12g}" if abs(rounded) < 1e9 else f"{value:.{digits}g}"
