"""A panel's columns in standard form: what was measured, as (value - the run's level) / unit."""

from dataclasses import dataclass, field, replace

import numpy as np

from tscausalnn.core.panel import Panel
from tscausalnn.methods.plus.basis.glitches import find_glitches
from tscausalnn.methods.plus.constants import Glitches
from tscausalnn.stats.common_events import find_common_events
from tscausalnn.stats.gaps import find_held, find_interpolated
from tscausalnn.stats.identities import Identities, find_identities
from tscausalnn.stats.levels import standardise
from tscausalnn.utils.memory import check_memory

_COPIES = 7


@dataclass(frozen=True)
class Variables:
    """A panel's columns in standard units, with a sign and an order that depend on their values alone.

    Everything after this sees the same numbers whatever the units, signs and order of the user's columns.

    Attributes:
        columns: The panel's column behind each variable.
        values: [variable, row]; the panel's values are values · unit + `levels`, as in `stats.levels`. An interpolated
            value holds the future, and is missing here.
        held: bool [variable, row], the values that repeat the last reading. They may drive others, as a set point does,
            but have nothing new to explain.
        inflation: How much more an estimate varies for the levels' being unknown.
        constant: The panel's columns that never change within a run, and so are no variables.
        interpolated, glitches: [variable], the number of values that were taken as missing for either reason.
        is_common_event: bool [variable, row], the values that are missing because an event hit most variables.
    """

    columns: np.ndarray
    values: np.ndarray
    held: np.ndarray
    unit: np.ndarray
    levels: np.ndarray
    inflation: float
    constant: list[int]
    interpolated: np.ndarray
    glitches: np.ndarray
    is_common_event: np.ndarray
    identities: Identities = field(default_factory=Identities)

    def take(self, kept: np.ndarray) -> "Variables":
        by_variable = ("columns", "values", "held", "unit", "interpolated", "glitches", "is_common_event")
        return replace(self, levels=self.levels[..., kept], **{name: getattr(self, name)[kept] for name in by_variable})


def standard_form(panel: Panel, trends: bool = True) -> Variables:
    """The variables that change within a run, each run at a common level."""
    check_memory(_COPIES * panel.values.nbytes, "use fewer rows or columns")
    values = np.ascontiguousarray(panel.values.T)
    interpolated = find_interpolated(values, panel.history, panel.times)
    is_common_event = find_common_events(values)
    is_missing = interpolated | is_common_event
    values = np.where(is_missing, np.nan, values) if is_missing.any() else values
    held, standard = find_held(values, panel.history), standardise(values, panel, trends)
    values = np.nan_to_num(standard.values)
    # The slight tilt settles the sign of a variable with no skew at all.
    lean = (values * values * values) @ (1 + 1e-3 * np.sqrt(np.linspace(0, 1, values.shape[1]))) / values.shape[1]
    sign, varies = np.where(lean < 0, -1.0, 1.0), standard.spread > 0
    order = np.lexsort((np.array(panel.names), np.abs(lean).round(9)))
    return Variables(
        columns=np.arange(len(values)),
        values=standard.values * sign[:, None],
        held=held,
        unit=standard.spread * sign,
        levels=standard.levels,
        inflation=standard.inflation,
        constant=np.flatnonzero(~varies).tolist(),
        interpolated=interpolated.sum(axis=1),
        glitches=np.zeros(len(values), np.int64),
        is_common_event=is_common_event,
    ).take(order[varies[order]])


def mask_outliers(variables: Variables, panel: Panel, max_lag: int, constants: Glitches) -> Variables:
    """Return `variables` with their exact identities, and with additive outliers outside those as missing values."""
    identities = find_identities(variables.values, [panel.names[column] for column in variables.columns])
    is_outlier = find_glitches(variables.values, panel.history, max_lag, constants)
    is_outlier[identities.in_sums] = False
    values = np.where(is_outlier, np.nan, variables.values) if is_outlier.any() else variables.values
    return replace(variables, values=values, identities=identities, glitches=is_outlier.sum(axis=1))
