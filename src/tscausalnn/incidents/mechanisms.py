"""What the equations of the normal period make of the incident: who broke its own, and who followed its causes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tscausalnn.core.fit import Kind
from tscausalnn.core.panel import Panel
from tscausalnn.incidents.departures import Departures, Sign, displacement
from tscausalnn.incidents.series import last_known, median, root_mean_square, window_medians
from tscausalnn.incidents.surprise import ceiling
from tscausalnn.model.equations import Equations


@dataclass(frozen=True)
class Mechanisms:
    """Arrays over the table's variables; NaN or zero for those without an equation.

    Attributes:
        residuals: [row of the window, variable] in the data's units.
        surprises: Those of the residuals, less what the equation's inputs excuse.
        shares: [cause, effect] how much of what drove the effect's departure came from the cause.
        probabilities: [cause, effect] that the link exists.
    """

    residuals: np.ndarray
    surprises: np.ndarray
    shares: np.ndarray
    probabilities: np.ndarray
    max_lag: int


def examine_mechanisms(equations: Equations | None, table: Panel, departures: Departures) -> Mechanisms:
    """`table` holds the normal rows and the incident, for the variables of `departures`."""
    residuals, surprises = np.full((2, *departures.surprises.shape[1:]), np.nan)
    shares, probabilities = np.zeros((2, len(table.names), len(table.names)))
    if equations is None or equations.fit.probabilities is None:
        return Mechanisms(residuals, surprises, shares, probabilities, 1)
    fitted, kinds = np.array([table.names.index(name) for name in equations.names]), equations.fit.kinds
    pairs, own_pairs = np.ix_(fitted, fitted), np.ix_(equations.model.variables, equations.model.variables)
    is_pair = ~np.eye(len(fitted), dtype=bool)
    is_input = ((kinds != Kind.NONE) & (kinds != Kind.CONFOUNDED)).any(axis=2)[own_pairs] & is_pair
    probabilities[pairs] = np.nan_to_num(equations.fit.probabilities[own_pairs]) * is_pair

    table = replace(table, values=table.values[:, fitted], names=tuple(equations.names))
    left, departures = _residuals(equations, table), departures.take(fitted)
    residuals[:, fitted] = left[departures.window.first :]
    surprises[:, fitted] = _surprises(left, table.values, is_input, equations.max_lag, departures)
    shares[pairs] = _shares(equations, table, left, is_input, departures)
    return Mechanisms(residuals, surprises, shares, probabilities, equations.max_lag)


def _residuals(equations: Equations, table: Panel, rows: np.ndarray | None = None) -> np.ndarray:
    """Missing where an equation overflows, as it may far outside all that it has seen."""
    with np.errstate(over="ignore", invalid="ignore"):
        residuals = equations.residuals(table, rows)
    return np.where(np.isfinite(residuals), residuals, np.nan)


def _surprises(
    residuals: np.ndarray, values: np.ndarray, is_input: np.ndarray, max_lag: int, departures: Departures
) -> np.ndarray:
    window, constants = departures.window, departures.constants
    # An equation that is exact on a few moves of its variable is known only as well as those few can tell.
    normal = values[: window.start]
    error = root_mean_square(normal - median(normal)) * np.maximum(
        constants.doubt / np.sqrt(1 + departures.moves), constants.least_doubt
    )
    surprises = displacement(residuals, window, constants, error)
    # Residuals have little memory, so a faint but lasting fault stands out of their running median.
    if (half := min((len(values) - window.start) // 6, window.start // 20, constants.widest // 2)) > 0:
        lasting = window_medians(np.pad(residuals, ((half, half), (0, 0)), "reflect"), 2 * half + 1)
        # It looks ahead, and would date a fault early if it counted where the row's own residual is still small.
        agrees = np.sign(lasting) * residuals >= np.abs(lasting) / 2
        agrees[:-half] &= np.abs(lasting[:-half]) >= np.abs(lasting[half:]) / 2
        surprises = np.fmax(surprises, displacement(lasting, window, constants, error) * agrees[window.first :])
    surprises = np.minimum(surprises, ceiling(window.start, departures.moves))
    # It errs in proportion to how far its inputs are from normal, most of all if a link is false. A gap excuses all.
    strain = np.nan_to_num(departures.surprises[Sign.LEVEL] - constants.ordinary, nan=np.inf).clip(0)
    for _ in range(max_lag):
        strain[1:] = np.maximum(strain[1:], strain[:-1])
    return (surprises - np.transpose([strain[:, inputs].max(axis=1, initial=0) for inputs in is_input.T])).clip(0)


def _shares(
    equations: Equations, table: Panel, residuals: np.ndarray, is_input: np.ndarray, departures: Departures
) -> np.ndarray:
    """What a cause added is what the residual gains when the cause is held at its level before the incident."""
    window = departures.window
    rows, before = np.arange(window.first, len(residuals)), slice(window.first, window.start)
    levels = median(last_known(table.values)[before])
    way = np.sign(table.values[rows] - levels) * departures.stretches
    own = np.nansum(way * (residuals[rows] - np.nan_to_num(median(residuals[before]))), axis=0)
    inherited = np.zeros(is_input.shape)
    for held in _apart(is_input, is_input.any(axis=1) & (departures.sizes[Sign.LEVEL] > 0)):
        calm = table.values.copy()
        calm[window.start :, held] = levels[held]
        gains = _residuals(equations, replace(table, values=calm), rows) - residuals[rows]
        inherited[held] = is_input[held] * np.nansum(way * gains, axis=0).clip(0)
    total = inherited.sum(axis=0) + own.clip(0)
    return inherited / np.where(total > 0, total, 1)


def _apart(is_input: np.ndarray, is_wanted: np.ndarray) -> Iterator[list[int]]:
    """Groups of causes of which no equation holds two, so that one evaluation shows what each of them adds."""
    holds, left = is_input | np.eye(len(is_input), dtype=bool), np.flatnonzero(is_wanted).tolist()
    while left:
        group: list[int] = []
        for cause in left:
            if not (holds[group] & holds[cause]).any():
                group.append(cause)
        left = [cause for cause in left if cause not in group]
        yield group
