"""The columns of one equation, and the forms that it may take.

The search takes slow movement out with a polynomial, which guards its tests but cannot be carried forward, and which
takes the place of a unit root. Here each account of slow movement is a form, with a Gaussian prior on the coefficients:

    time       nothing; a line; an exponential curve; a level that wanders, with a line or without; or a slope that does
    own past   free, or with a unit root
    causes     those that last act by their level, as in cointegration, or by their changes alone
    lags       those of the graph, or also the others of what lasts, held near zero (Litterman 1986)
    curves     as found, or straight in what lasts, since a curve over a trend is a function of time
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from tscausalnn.effects.graph_sets import GraphSet
from tscausalnn.effects.graphs import Graphs
from tscausalnn.effects.series import LEVEL_WAVES, SLOPE_WAVES, SLOW_SERIES, Series

# Prior standard deviations of a slope, in surprises of the effect for one of the cause.
_DOUBTFUL_LINK, _FURTHER_LAG = 0.3, 0.15
_CURVE = 0.3  # in standard deviations of the effect
_FLAT = 1e4


class Time(NamedTuple):
    """`level` and `slope` say how far each wanders, in units of the least that the rows could show."""

    line: bool = False
    level: float = 0
    slope: float = 0
    growth: bool = False


_TIMES = {Time(): 0.4, Time(line=True): 0.24}
_TIMES |= {Time(line, level=size): 0.04 for line in (False, True) for size in (3, 12, 48)}
_TIMES |= {Time(line=True, slope=size): 0.04 for size in (5, 40, 320)}
_GROWTH = {Time(growth=True): 0.04}
# A sum of something that itself lasts is rare, and curves and breaks were chosen for fitting these very rows.
_SUMMED_LEVEL_ODDS, _CURVE_ODDS = 0.1, 0.1
_FEWEST_RENEWALS = 20  # rows times the share of the variance that is new at each


class Form(NamedTuple):
    time: Time = Time()
    has_unit_root: bool = False
    takes_changes: bool = False
    is_wide: bool = False
    is_curved: bool = False


@dataclass(frozen=True)
class Terms:
    """All the columns that an equation has under some graph and form.

    Attributes:
        columns: [column, 4], as in a `Model` but over `Series`. The slow functions of time come last.
        present: bool [graph, column], and `further` those that a wide form adds.
        is_sure: bool [column], those of the graph found, or of its links turned round.
        is_optional: bool [column], those that only a curved form has.
        lasting: [column], the variable that a straight column reads if that one lasts; otherwise -1.
        forms: Those on offer, with their prior log odds.
        is_flat: Whether the coefficients have no prior, as in least squares, wherever the rows can tell them apart.
    """

    variable: int
    columns: np.ndarray
    present: np.ndarray
    further: np.ndarray
    is_sure: np.ndarray
    is_optional: np.ndarray
    lasting: np.ndarray
    forms: dict[Form, float]
    is_flat: bool = False


def least_squares_terms(series: Series, variable: int, graphs: GraphSet) -> Terms:
    """A straight column for each link of `graphs` into the variable, and nothing else."""
    causes, links = graphs.into(variable, np.array([variable]))
    links = _with_known_past(series, variable, causes, links)
    at, lag = np.nonzero(links.any(axis=0))
    cause, present, none = causes[at], links[:, at, lag], np.zeros(len(at), bool)
    return Terms(
        variable, _straight(series, cause, lag), present, present & none, none, none, none - 1, {Form(): 0}, True
    )


def terms_of(series: Series, known: Graphs, variable: int, drawn: GraphSet, has_time: bool) -> Terms:
    """For the links of some graphs into the variable."""
    curves, is_break = _found_columns(series, variable)
    found = np.nonzero(known.found[:, variable])
    causes, graphs = drawn.into(variable, np.r_[variable, found[0], series.variable_of(curves[:, ::2]).ravel().clip(0)])
    graphs, allowed = (
        _with_known_past(series, variable, causes, own) for own in (graphs, known.allowed[causes, variable])
    )
    is_sure, own = known.found[causes, variable] | known.turned[causes, variable], causes.searchsorted(variable)
    if lasts := bool(series.is_lasting[variable] and allowed[own, 1:2].any()):
        graphs[:, own, 1] = is_sure[own, 1] = True
    is_wide = graphs.any(axis=2) & series.is_lasting[causes]
    further = is_wide[..., None] & allowed & (np.arange(known.depth + 1) > 0) & ~graphs
    place, lag = np.nonzero((graphs | further).any(axis=0))
    cause = causes[place]
    lasting = np.where(series.is_lasting[cause] & (lasts | (cause != variable)), cause, -1)

    spare = _spare_cycles(series, curves)
    if series.scales[variable].is_straight:
        # What adds up in units may take a cause in units too, whatever the cause's own scale.
        bent, at = np.array(found)[:, np.array([not series.scales[one].is_straight for one in found[0]], bool)]
        curves = np.vstack([curves, np.column_stack([series.plain(bent), at, 0 * at, 0 * at])])
        is_break = np.append(is_break, np.zeros(len(at), bool))
    curves, is_spare = np.vstack([curves, spare]), np.append(is_break, np.ones(len(spare), bool))
    reads = series.variable_of(curves[:, ::2])
    has_inputs = (graphs[:, causes.searchsorted(reads), curves[:, 1::2]] | (reads < 0)).all(axis=2)
    is_optional = (series.is_lasting[reads] & (reads >= 0)).any(axis=1) | is_spare
    grows = bool(series.rates[variable])
    slow = np.r_[:SLOW_SERIES, SLOW_SERIES + 2 * variable + np.arange(2 * grows)] if has_time else np.arange(0)
    slow, times = np.outer(series.first_slow + slow, [1, 0, 0, 0]), _TIMES | (_GROWTH if grows else {})

    has_lasting_cause, forms = bool(np.any((lasting >= 0) & (lasting != variable))), dict[Form, float]()
    # A curve over a variable that passes each value about once can follow anything, as a break can lie anywhere.
    length, channel = series.standard.shape[1], (curves[:, 0] - 1) % series.width
    is_once = (length * series.surprise[reads[:, 0]] ** 2 < _FEWEST_RENEWALS) & (reads[:, 0] >= 0)
    free_curves = len(np.unique(reads[is_once & (channel > 1) & (channel < series.width - 1), 0]))
    curve_odds = np.log(_CURVE_ODDS) - (is_break.sum() + free_curves) * np.log(length)
    flags = [(False, True)[: 1 + bool(on)] for on in (lasts, has_lasting_cause, further.any(), is_optional.any())]
    for form in (Form(time, *rest) for time in (times if has_time else [Time()]) for rest in product(*flags)):
        # With a unit root the constant is the trend, and a level that wanders is a wandering slope.
        if not (form.has_unit_root and (form.time.line or form.time.growth)) and (
            form.is_wide or not form.takes_changes
        ):
            is_summed = form.has_unit_root and has_lasting_cause and not form.takes_changes
            forms[form] = times[form.time] * _SUMMED_LEVEL_ODDS**is_summed
    # A unit root is as likely as none, however many forms each has.
    totals = np.bincount([form.has_unit_root for form in forms], list(forms.values()))
    forms = {
        form: np.log(odds / totals[int(form.has_unit_root)]) + form.is_curved * curve_odds
        for form, odds in forms.items()
    }

    others = len(curves) + len(slow)
    return Terms(
        variable=variable,
        columns=np.vstack([_straight(series, cause, lag), curves, slow]),
        present=np.hstack([graphs[:, place, lag], has_inputs, np.zeros((len(graphs), len(slow)), bool)]),
        further=np.hstack([further[:, place, lag], np.zeros((len(graphs), others), bool)]),
        is_sure=np.append(is_sure[place, lag], np.ones(others, bool)),
        is_optional=np.concatenate([np.zeros(len(cause), bool), is_optional, np.zeros(len(slow), bool)]),
        lasting=np.append(lasting, np.full(others, -1)),
        forms=forms,
    )


class Prior:
    """The prior standard deviation of each coefficient, in units of the equation's `noise`."""

    def __init__(self, series: Series, terms: Terms, noise: float, rows: int, is_flat: bool) -> None:
        self.terms, self.noise, self.least = terms, noise, np.pi / np.sqrt(rows)
        first, _, second, _ = terms.columns.T
        cause = series.variable_of(first)
        is_straight = (cause >= 0) & (first == 1 + cause * series.width) & (second == 0)
        surprise = series.surprise[cause]
        sure = np.where(is_straight, 1 / np.minimum(noise, surprise), np.where(cause >= 0, _CURVE, 1) / noise)
        self._present = np.where(terms.is_sure, sure, _DOUBTFUL_LINK / surprise) * (_FLAT if is_flat else 1)
        self._further = _FURTHER_LAG / surprise
        self._slow = np.flatnonzero(first >= series.first_slow)

    def spreads(self, graph: int, form: Form) -> np.ndarray:
        """[column]; zero for one that is left out."""
        terms = self.terms
        spreads = self._present * (terms.present[graph] & (form.is_curved | ~terms.is_optional))
        if form.is_wide:
            spreads += self._further * terms.further[graph]
        if len(self._slow):
            spreads[self._slow[:SLOW_SERIES]] = _waves(*self.wandering(form.time))
            spreads[self._slow[SLOW_SERIES:]] = form.time.growth / self.noise
            spreads[self._slow[0]] = form.time.line / self.noise
        return spreads

    def wandering(self, time: Time) -> tuple[float, float]:
        """How far the level and the slope each wander over the whole table, in units of the noise."""
        return self.least * time.level, np.pi * self.least * time.slope


@lru_cache(maxsize=64)
def _waves(level: float, slope: float) -> np.ndarray:
    """The spreads of the slow series that make random walks of these sizes (Karhunen and Loève), after the line's."""
    turns = np.pi * np.arange(1, LEVEL_WAVES + 1)
    return np.concatenate([[0], level / turns, slope / turns[:SLOPE_WAVES]])


def _with_known_past(series: Series, variable: int, causes: np.ndarray, links: np.ndarray) -> np.ndarray:
    """A copy of bool [..., cause, lag]. All the past of a sparse variable is one reading, which lag 1 can carry."""
    links = links.copy()
    if series.is_sparse[variable]:
        own = links[..., causes.searchsorted(variable), :]
        own[..., 1:2], own[..., 2:] = own.any(axis=-1, keepdims=True), False
    return links


def _straight(series: Series, cause: np.ndarray, lag: np.ndarray) -> np.ndarray:
    return np.column_stack([1 + cause * series.width, lag, 0 * lag, 0 * lag])


def _found_columns(series: Series, variable: int) -> tuple[np.ndarray, np.ndarray]:
    """The model's curves, products, cycles and breaks in one equation, and which of them are breaks in its level."""
    model, layout = series.equations.model, series.equations.layout
    columns = model.columns[model.effect == variable][1:]
    columns = columns[(columns[:, 0] < layout.first_shock) | (columns[:, 0] >= layout.first_clock)]
    is_alone, clock = columns[:, 2] == 0, np.vstack([model.clock, np.zeros(5)])
    frequency, _, degree, run, _ = clock[np.maximum(columns[:, 0] - layout.first_clock, -1)].T
    is_break = is_alone & (columns[:, 0] >= layout.first_clock) & (run >= 0)
    columns[:, ::2] = series.from_model(columns[:, ::2])
    is_straight = (columns[:, 0] < series.first_clock) & ((columns[:, 0] - 1) % series.width == 0)
    stays = ~(is_alone & (is_straight | ((degree > 0) & (frequency == 0))))
    return columns[stays], is_break[stays]


def _spare_cycles(series: Series, columns: np.ndarray) -> np.ndarray:
    """With a mask, the model's waves that are not among `columns`: one that hardly shows within it may outside it."""
    waves = series.first_clock + np.flatnonzero(series.equations.model.clock[:, 0])
    waves = np.setdiff1d(waves, columns[columns[:, 2] == 0, 0])
    return np.outer(waves[:0] if series.equations.panel.is_target.all() else waves, [1, 0, 0, 0])
