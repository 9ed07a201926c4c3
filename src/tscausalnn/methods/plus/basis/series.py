"""The basis: the series that equations are made of. `tscausalnn.core.model` has their layout.

They are the constant, each variable's channels, its shock, and functions of time: Legendre polynomials, waves at the
lines of the spectra and their overtones, and steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tscausalnn.core.model import Layout
from tscausalnn.core.panel import Panel
from tscausalnn.methods.plus.basis.channels import channel_tables, knots_of, log_scale
from tscausalnn.methods.plus.basis.standard_form import Variables
from tscausalnn.methods.plus.constants import Channels, Clock, Constants
from tscausalnn.model.columns import clock_series, encode
from tscausalnn.stats.calendar import calendar_frequencies
from tscausalnn.stats.gaps import carry_forward
from tscausalnn.stats.periods import RESOLUTION, find_frequencies
from tscausalnn.utils.memory import SMALLER_FIT, check_memory

_ROWS_AT_A_TIME = 16_384  # stays in the cache


@dataclass(frozen=True)
class Basis:
    """The series, and what is known about them.

    Attributes:
        series: float32 [series, row]. Gaps hold the last known value, which guides the search and tests no link.
            Hidden drivers come last and are counted from the end, so that the others lie as in a saved model.
        measured, readings: bool [variable, row]: the values that are known, and those of them that are not just held.
            Both are None where every value is a reading.
        is_dense: bool [variable], whether most rows hold a reading.
        is_continuous: bool [variable]; False where values often repeat. Only then is their `entropy`, given the last
            value, finite.
        is_logarithmic: bool [variable], whether channel 0 is on a logarithmic scale.
        has_channel: bool [variable, channel]; a variable with few distinct values has few.
        place: float32 [variable, row], where each value lies in its variable's range, from 0 to just under 1.
        trend: The series of the polynomials in time. `cycles` [cycle, 2] are pairs of waves; the first `lines` of them
            were seen in the data and the rest are their harmonics.
        switches: The rows at which the last series of the clock turn from 0 to 1.
    """

    series: np.ndarray
    layout: Layout
    knots: np.ndarray
    tables: np.ndarray
    has_channel: np.ndarray
    place: np.ndarray
    measured: np.ndarray | None
    readings: np.ndarray | None
    is_dense: np.ndarray
    is_continuous: np.ndarray
    entropy: np.ndarray
    is_logarithmic: np.ndarray
    clock: np.ndarray
    span: float
    trend: np.ndarray
    cycles: np.ndarray
    lines: int
    panel: Panel
    switches: tuple[int, ...] = ()

    @property
    def end_of_clock(self) -> int:
        return self.layout.first_clock + len(self.clock)

    @property
    def shocks(self) -> np.ndarray:
        """The series of each variable's shock."""
        return np.arange(self.layout.first_shock, self.layout.first_clock)

    def switch_at(self, row: int) -> int:
        """The series of one of `switches`."""
        return self.end_of_clock - len(self.switches) + self.switches.index(row)

    def with_switches(self, rows: Sequence[int]) -> "Basis":
        """With a series for each of `rows`, which turns from 0 to 1 there and stays so for the rest of that run."""
        if not len(rows):
            return self
        check_memory(self.series.nbytes, SMALLER_FIT)
        panel = self.panel
        clock = np.array([(0, 0, 0, panel.run[row], panel.step[row]) for row in rows], float)
        before, hidden = np.split(self.series, [self.end_of_clock])
        series = np.vstack([before, clock_series(clock, self.span, panel.step, panel.run), hidden])
        return replace(self, series=series, clock=np.vstack([self.clock, clock]), switches=(*self.switches, *rows))

    def with_values(self, which: np.ndarray, rows: np.ndarray, values: np.ndarray) -> "Basis":
        """With other `values` [series, row] for some shocks or hidden drivers."""
        check_memory(self.series.nbytes, SMALLER_FIT)
        hidden = max(-which.min(), len(self.series) - self.end_of_clock)
        series = np.zeros((self.end_of_clock + hidden, self.series.shape[1]), np.float32)
        series[: self.end_of_clock], kept = np.split(self.series, [self.end_of_clock])
        series[len(series) - len(kept) :] = kept
        series[which[:, None], rows] = values
        return replace(self, series=series)


def build_basis(variables: Variables, panel: Panel, channels: int, trends: bool, constants: Constants) -> Basis:
    """Encode the variables and add functions of time."""
    values, (count, length) = variables.values, variables.values.shape
    layout, measured = Layout(count, channels), ~np.isnan(values)
    knots, rank = knots_of(values)
    scale, is_logarithmic = select_scales(variables, knots, panel, constants.channels)
    tables, place_at_knots = channel_tables(scale, rank, channels)

    first = values
    if is_logarithmic.any():
        first = np.array([encode(values[i], knots[i], tables[i, :1])[0] for i in range(count)])
    lines = find_frequencies(first, panel.step, panel.run, calendar_frequencies(panel)) if trends else np.empty(0)
    span = float(max(panel.step.max(), 1))
    frequencies = _with_harmonics(lines, span, constants.clock)
    degrees = max(channels, constants.clock.degree)
    clock = np.array(
        [(0, 0, degree, -1, 0) for degree in range(1, degrees + 1)]
        + [(frequency, phase, 0, -1, 0) for frequency in frequencies for phase in (0, np.pi / 2)],
        dtype=float,
    )
    trend, waves = np.split(layout.first_clock + np.arange(len(clock)), [degrees])

    check_memory(4 * (2 * (layout.first_clock + len(clock)) + 100) * length, SMALLER_FIT)
    series = np.zeros((layout.first_clock + len(clock), length), np.float32)
    series[0], place = 1, np.empty(values.shape, np.float32)
    series[layout.first_clock :] = clock_series(clock, span, panel.step, panel.run)
    for i, row in enumerate(values):
        filled, table = carry_forward(row, panel.run), np.vstack([tables[i], 0.99999 * place_at_knots[i]])
        for part in (slice(at, at + _ROWS_AT_A_TIME) for at in range(0, length, _ROWS_AT_A_TIME)):
            encoded = encode(filled[part], knots[i], table)
            series[layout.channel(i) : layout.channel(i + 1), part], place[i, part] = encoded[:-1], encoded[-1].clip(0)
    readings = measured & ~variables.held
    repeats = ((values[:, 1:] == values[:, :-1]) & readings[:, 1:]).sum(axis=1)
    paired = np.maximum((readings[:, 1:] & measured[:, :-1]).sum(axis=1), 1)
    is_continuous = repeats / paired < constants.channels.most_repeats
    return Basis(
        series=series,
        layout=layout,
        knots=knots,
        tables=tables,
        has_channel=np.asarray(tables.any(axis=2)),
        place=place,
        measured=None if readings.all() else measured,
        readings=None if readings.all() else readings,
        is_dense=readings.mean(axis=1) >= constants.gaps.dense_share,
        is_continuous=is_continuous,
        entropy=np.array([np.inf if is_continuous[i] else _entropy(values[i]) for i in range(count)]),
        is_logarithmic=is_logarithmic,
        clock=clock,
        span=span,
        trend=trend,
        cycles=waves.reshape(-1, 2),
        lines=len(lines),
        panel=panel,
    )


def select_scales(
    variables: Variables, knots: np.ndarray, panel: Panel, constants: Channels
) -> tuple[np.ndarray, np.ndarray]:
    """Return `knots` [variable, knot] on each variable's scale, and whether that scale is logarithmic.

    A variable that takes both signs, or is in an exact sum, keeps its own scale.
    """
    rows = np.flatnonzero(panel.history > 0)[:: max(1, len(panel.history) // constants.log_most_rows)]
    is_signed = (np.fmin.reduce(panel.values) < 0) & (np.fmax.reduce(panel.values) > 0)
    scale, is_logarithmic = knots.copy(), np.zeros(len(knots), bool)
    for index in np.setdiff1d(np.flatnonzero(~is_signed[variables.columns]), variables.identities.in_sums):
        if (logarithms := log_scale(variables.values[index], knots[index], rows, constants)) is not None:
            scale[index], is_logarithmic[index] = logarithms, True
    return scale, is_logarithmic


def _entropy(values: np.ndarray) -> float:
    """A bound on H(x[t] | x[t-1]): that of the value itself, or of whether it moves and where to."""
    known = values[~np.isnan(values)]
    moves = np.diff(known) != 0

    def of(sample: np.ndarray) -> float:
        shares = np.unique(sample, return_counts=True)[1] / max(len(sample), 1)
        return float(-shares @ np.log(shares))

    return min(of(known), of(moves) + moves.mean() * of(known[1:][moves]))


def _with_harmonics(lines: np.ndarray, span: float, constants: Clock) -> list[float]:
    """A season is seldom a pure wave, and an overtone too faint to stand out can still link two variables."""
    frequencies = list(lines)
    for overtone in np.outer(lines[: constants.lines_with_overtones], constants.overtones).ravel():
        if overtone <= 0.5 + 0.1 / span and np.abs(np.array(frequencies) - overtone).min() * span > RESOLUTION:
            frequencies.append(overtone)
    return frequencies
