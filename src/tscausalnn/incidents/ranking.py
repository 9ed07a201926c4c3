"""The findings as a table."""

import numpy as np
import pandas as pd

from tscausalnn.core.panel import Panel
from tscausalnn.incidents.departures import Sign
from tscausalnn.incidents.pipeline import Findings
from tscausalnn.incidents.series import last_known, median

SOURCE, PASSED_ON, NORMAL = "source", "passed on", "normal"
COLUMNS = (
    *("variable", "score", "role", "sign", "onset", "expected", "observed", "size"),
    *("follows", "path", "path_probability"),
)


def ranking_table(panel: Panel, findings: Findings | None) -> pd.DataFrame:
    """One row a variable, the likeliest source first; no rows without findings. docs/incidents.md has the columns."""
    if findings is None:
        return pd.DataFrame(columns=COLUMNS)
    departures, blame, names = findings.departures, findings.blame, findings.table.names
    # Rounded, so that the order of equals is by name whatever their units.
    order = np.lexsort((np.array(names), -np.log(blame.scores + 1e-300).round(4)))
    rows = []
    for variable in order.tolist():
        row = {"variable": names[variable], "score": blame.scores[variable], "role": NORMAL, "path": ()}
        if departures.size[variable] >= departures.constants.clear:
            handed, path = blame.handed[:, variable], blame.path(variable)
            row |= {"role": SOURCE, **_described(panel, findings, variable)}
            if handed.sum() > 0.5 and variable != order[0]:
                row |= {"role": PASSED_ON, "follows": names[handed.argmax()]}
            chance = blame.links[path[:-1], path[1:]].prod()
            # Timing alone would join every effect to the target.
            if path and (row["role"] == SOURCE or not np.isnan(chance)):
                row |= {"path": tuple(names[on] for on in path), "path_probability": chance}
        rows.append(row)
    rows += [{"variable": name, "score": 0.0, "path": ()} for name in findings.others]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.astype({"onset": "Int64"}) if panel.times is None else table


def _described(panel: Panel, findings: Findings, variable: int) -> dict[str, object]:
    departures, values = findings.departures, findings.table.values[:, [variable]]
    sign, within = Sign(departures.sign[variable]), np.flatnonzero(departures.stretches[:, variable])
    onset = departures.window.first + within[0]
    during = values[departures.window.first + within, 0]
    if sign == Sign.MECHANISM:
        expected = during - findings.mechanisms.residuals[within, variable]
    else:
        before = last_known(values[:onset])[-departures.constants.recent_rows :]
        expected = np.full(len(during), median(before)[0])
    # The row whose distance is the median one: a signal that swings both ways has a median of no interest.
    distance = np.abs(during - expected)
    typical = np.argsort(distance, kind="stable")[np.count_nonzero(~np.isnan(distance)) // 2]
    row = onset + len(panel.values) - len(values)
    observed = np.nan if sign == Sign.MISSING and np.isnan(values[onset, 0]) else during[typical]
    return {
        "sign": sign.name.lower(),
        "onset": row if panel.times is None else panel.times[row],
        "expected": expected[typical],
        "observed": observed,
        "size": observed - expected[typical],
    }
