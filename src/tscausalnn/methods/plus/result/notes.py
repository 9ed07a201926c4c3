"""What the default method found in the data and did about it, in words."""

from collections.abc import Iterable, Iterator

import numpy as np

from tscausalnn.core.fit import Fit, Kind
from tscausalnn.core.pairs import nonzero_cells
from tscausalnn.core.panel import Panel
from tscausalnn.methods.plus.basis.description import describe_preprocessing
from tscausalnn.methods.plus.basis.terms import Role
from tscausalnn.methods.plus.result import Findings
from tscausalnn.methods.plus.result.link_arrays import crowded
from tscausalnn.methods.plus.search.hidden import driven
from tscausalnn.stats.calendar import Cycle
from tscausalnn.stats.regression import solve
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import listed


def write_notes(findings: Findings, fit: Fit) -> Iterator[str]:
    panel, design, candidates = findings.problem.panel, findings.designs.common, findings.designs.candidates

    def named(variables: Iterable[int]) -> str:
        return listed(sorted(panel.names[findings.variables.columns[i]] for i in variables), most=8)

    yield from describe_preprocessing(findings.variables, design.basis.is_logarithmic, panel)
    if design.basis.measured is not None and not design.basis.measured.all():
        yield "Each link was tested only where both its ends were measured; elsewhere the last known value stood in."
    for effect in np.unique(candidates.effect[findings.verdict.withheld]).tolist():
        causes = named(set(candidates.cause[findings.verdict.withheld & (candidates.effect == effect)]))
        yield to_check(
            f"No lagged link into {named([effect])} is claimed from {causes}: they are read more often and may be "
            "driven by it, so feedback cannot be told from an echo of its unread past."
        )

    timed, periods, swallowed = _time_effects(findings)
    if timed:
        lengths = f" (period{'s' * (len(periods) > 1)} {', '.join(map(panel.lag_label, periods))})" if periods else ""
        yield f"Trends or cycles{lengths} were allowed for in {named(timed)}."
    if cycles := list(dict.fromkeys(_pattern_name(panel, *pattern[:2]) for pattern in design.patterns.tolist())):
        yield f"Each variable was allowed a pattern of its own by {', and by '.join(cycles)}."
    if swallowed:
        yield to_check(
            f"Time alone nearly explains {named(swallowed)}, so it may have taken the credit for their slow or regular "
            "effects. The option trends=False leaves time out."
        )
    drivers = driven(findings.designs, [equation.selection for equation in findings.conclusion.equations])
    for group in (group for group in drivers if len(group) > 1):
        yield (
            f"A hidden driver moves {len(group)} variables together ({named(group)}). The links are what remains after "
            "allowing for it; these variables are confounded with each other."
        )
    if many := set(np.flatnonzero(crowded(findings)).tolist()).difference(*drivers):
        yield f"Share their shocks with too many others to list each pair as confounded: {named(many)}."
    if not fit.converged:
        yield to_check("The search ran out of steps before it settled, so better links or directions may exist.")
    yield from _graph_notes(findings, fit.kinds)


def _pattern_name(panel: Panel, cycle: int, parts: int) -> str:
    if cycle == Cycle.STEP:
        return f"the place in a period of {panel.lag_label(parts)}"
    if cycle == Cycle.RUN:
        return "the run's own season"
    name = Cycle(cycle).name.lower().replace("_", " ")
    return name if parts == 1 else "time of day" if cycle == Cycle.DAY else f"time of day and {name}"


def _time_effects(findings: Findings) -> tuple[list[int], list[float], list[int]]:
    """The variables whose equations use time, the periods used, and the variables that time nearly explains."""
    basis, timed, series, swallowed = findings.designs.common.basis, [], set(), []
    for variable, equation in enumerate(findings.conclusion.equations):
        design, terms = findings.designs[variable], findings.designs[variable].terms
        columns, own = equation.selection.columns, design.own_column(variable)
        if len(clock := columns[terms.role[terms.owner[columns]] == Role.CLOCK]):
            timed.append(variable)
            series |= set(terms.columns[clock, 0].tolist())
        if len(clock) or len(design.patterns):
            left = design.gram[own, own] - design.gram[own, clock] @ solve(
                design.gram[np.ix_(clock, clock)], design.gram[own, clock]
            )
            total = basis.series[basis.layout.channel(variable), design.sample_rows].var() * len(design.rows)
            swallowed += [variable] * bool(left < (1 - design.constants.reporting.nearly_all) * total)
    frequencies = [
        basis.clock[wave - basis.layout.first_clock, 0] for wave in basis.cycles[: basis.lines, 0] if wave in series
    ]
    return timed, [float(f"{1 / frequency:.3g}") for frequency in sorted(frequencies)[:4]], swallowed


def _graph_notes(findings: Findings, kinds: np.ndarray) -> Iterator[str]:
    problem, design, is_between = findings.problem, findings.designs.common, findings.designs.candidates.is_between
    cause, effect, lag = at = nonzero_cells(kinds)
    between, constants = (kinds[at] != Kind.CONFOUNDED) & (cause != effect), design.constants.reporting
    at_limit = np.count_nonzero(lag[between] == problem.max_lag)
    if problem.is_lag_given and problem.max_lag > 0 and at_limit >= max(2, constants.crowded_share * between.sum()):
        yield to_check(f"{at_limit} links lie at the longest lag searched, so there may be more; try a larger max_lag.")
    costs = findings.prices.link_costs[is_between]
    if not between.any() and np.isfinite(costs).any():
        # The partial correlation that is found four times in five.
        pairs = findings.verdict.measured[is_between]
        rows = design.effective_rows * np.median(pairs[pairs > 0] if pairs.any() else 1) / len(design.rows)
        deviations = np.sqrt(max(costs[np.isfinite(costs)].max(), 0)) + constants.power_margin
        visible = np.sqrt(-np.expm1(-(deviations**2) / max(rows, 1)))
        reason = "too little data to tell" if visible > constants.strong_link else "no evidence for one"
        yield (
            f"No link between variables was found; there is {reason}. "
            f"These rows would show most links of strength {visible:.2f} or more, at lags up to {problem.max_lag}."
        )
