"""Patterns that no few waves can follow: office hours, the first of the month, a December peak that grows.

A pattern gives each cell of a cycle, such as each hour of the week, a level of its own, which may be multiplied by a
function of time. These are fixed effects of every equation. They are chosen one at a time, by the score statistic

    Σ over cells  (Σ r m)² / Σ m²  ~  χ²(ν),

where m is the multiplier and r is what its own past, the smooth clock and the patterns so far leave of a variable.
Cycles overlap, so ν is less than the number of cells; it is what white noise scores (Hutchinson 1989).
"""

import numpy as np
from scipy.special import chdtri

from tscausalnn.methods.plus.basis.series import Basis
from tscausalnn.methods.plus.constants import Patterns
from tscausalnn.model.columns import pattern_indicators
from tscausalnn.stats.calendar import (
    Cycle,
    Division,
    calendar_divisions,
    calendar_frequencies,
    cell_count,
    cells_of,
    moments_of,
)
from tscausalnn.stats.fixed_effects import FixedEffects
from tscausalnn.stats.periods import thin
from tscausalnn.stats.regression import solve, winsorise

Pattern = tuple[Division, int]
"""A division of time, and the series that multiplies it."""


def choose_patterns(basis: Basis, rows: np.ndarray, constants: Patterns) -> np.ndarray:
    """[pattern, 4]: those that some variable clearly follows."""
    divisions, chosen = _divisions(basis, constants), list[Pattern]()
    if not divisions or not len(rows := thin(rows[basis.panel.history[rows] > 0], constants.most_rows)):
        return _as_array(chosen)
    moments, room = moments_of(basis.panel, rows), len(rows) / constants.rows_per_cell
    cells = {division: cells_of(moments, division) for division in divisions}
    filled = {division: np.count_nonzero(np.bincount(own)) for division, own in cells.items()}
    visits = {division: (1 + np.count_nonzero(np.diff(own))) / filled[division] for division, own in cells.items()}

    def fits(patterns: list[Pattern]) -> bool:
        # Growth shows between a cell's visits. A curve through the rows of one visit would be wild at the next.
        growing = [division for division, series in patterns if series in basis.trend]
        if any(visits[division] < constants.visits_per_term * (1 + growing.count(division)) for division in growing):
            return False
        return bool(sum(filled[division] for division, _ in patterns) <= room)

    for _ in range(constants.most):
        offers = [offer for division in divisions for offer in _offers(basis, division, chosen, constants)]
        offers = [
            offer for offer in offers if fits(offer) and filled[offer[0][0]] > 1 and not set(offer) <= set(chosen)
        ]
        for offer in _ranked(basis, rows, cells, offers, chosen, constants):
            # A pattern that the new one divides further is no longer needed.
            own, multipliers = cells[offer[0][0]], {series for _, series in offer}
            trial = [old for old in chosen if old[1] not in multipliers or not _divides(own, cells[old[0]])] + offer
            if fits(trial):
                chosen = trial
                break
        else:
            break
    # Growth is seldom a polynomial. What is left of it may be too faint to show in one variable, and yet link two.
    for division, series in list(chosen):
        if series in basis.trend[:-1] and (more := (division, series + 1)) not in chosen and fits([*chosen, more]):
            chosen.append(more)
    return _as_array(chosen)


def _as_array(patterns: list[Pattern]) -> np.ndarray:
    return np.array([(*division, series) for division, series in patterns], np.int64).reshape(-1, 4)


def _divisions(basis: Basis, constants: Patterns) -> list[Division]:
    """The calendar's, those of the other periods that were seen, and the runs."""
    panel, runs = basis.panel, int(basis.panel.run[-1]) + 1
    divisions, periodic = calendar_divisions(panel), list[Division]()
    lines = basis.lines if basis.lines >= constants.sharp_lines else 0
    for frequency in basis.clock[basis.cycles[:lines, 0] - basis.layout.first_clock, 0]:
        overtones = frequency / np.array(calendar_frequencies(panel) if divisions else [])
        if (np.abs(overtones - np.rint(overtones)) < 1e-6).any():
            continue
        # A long period is known only roughly, and the strongest line of a sharp pattern may be an overtone.
        periods = np.array(constants.undertones)[:, None] / frequency
        whole = np.rint(periods) + np.array([-1, 0, 1])
        is_near = (np.abs(whole - periods) < constants.period_error * periods**2 / basis.span) & (whole > 2)
        periodic += [Division(Cycle.STEP, int(period)) for period in whole[is_near]]
    return divisions + list(dict.fromkeys(periodic)) + [Division(Cycle.RUN, runs)] * (runs > 1 and basis.lines > 0)


def _offers(basis: Basis, division: Division, chosen: list[Pattern], constants: Patterns) -> list[list[Pattern]]:
    """Patterns that would enter together. Runs have their levels already, and are offered a phase of their own."""
    if division.cycle == Cycle.RUN:
        return [[(division, wave) for wave in waves] for waves in basis.cycles.tolist()]
    # Waves can follow a pattern of few cells, and then only its growth shows.
    may_grow = (division, 0) in chosen or cell_count(division) <= 2 * len(basis.cycles) + 1
    growth = [0, *basis.trend[: constants.growth_degree * may_grow].tolist()]
    return [[(division, series) for series in growth[:terms]] for terms in range(1, len(growth) + 1)]


def _ranked(
    basis: Basis,
    rows: np.ndarray,
    cells: dict[Division, np.ndarray],
    offers: list[list[Pattern]],
    chosen: list[Pattern],
    constants: Patterns,
) -> list[list[Pattern]]:
    """The offers that some variable clearly follows, best first."""
    if not offers:
        return []
    count, level = basis.layout.variables, constants.level / (basis.layout.variables * len(offers))
    residuals, counted = _residuals(basis, rows, _as_array(chosen), constants)
    scores = {
        (division, series): _score(residuals, counted, cells[division], basis.series[series, rows])
        for division, series in {pattern for offer in offers for pattern in offer}
    }
    gain, size = np.array([np.sum([scores[pattern] for pattern in offer], axis=0) for offer in offers]).transpose(
        1, 0, 2
    )
    freedom = np.maximum(size[:, :count] * (gain[:, count:].mean(axis=1) / size[:, count:].mean(axis=1))[:, None], 1)
    # Heavy tails widen the statistic's spread, most where cells are small.
    rows_read = np.maximum(counted[:, :count].sum(axis=0), 1)
    kurtosis = np.maximum(np.einsum("ti,ti->i", *[residuals[:, :count] ** 2] * 2) / rows_read - 3, 0)
    gain = freedom + (gain[:, :count] - freedom) / np.sqrt(1 + kurtosis * freedom / (2 * rows_read))
    # All variables together count as one more: a pattern too faint for each is the kind that links them.
    # They count as a few at most, or the error of the probes would be significant.
    share = min(1, constants.most_pooled / count)
    gain, freedom = (np.column_stack([own, share * own.sum(axis=1)]) for own in (gain, freedom))
    is_growth = np.array([len(offer) > 1 and offer[0][1] == 0 for offer in offers])
    levels = np.where(is_growth[:, None] & (np.arange(count + 1) == count), constants.growth_level, level)
    merit = np.where(gain > chdtri(freedom, levels), gain - constants.cost_per_cell * freedom, -np.inf).max(axis=1)
    return [offers[at] for at in np.argsort(-merit.round(3), kind="stable") if merit[at] > -np.inf]


def _divides(fine: np.ndarray, coarse: np.ndarray) -> bool:
    """Whether each of the `fine` cells lies within one of the `coarse`."""
    within = np.zeros(fine.max() + 1, np.int64)
    within[fine] = coarse
    return bool((within[fine] == coarse).all())


def _residuals(
    basis: Basis, rows: np.ndarray, chosen: np.ndarray, constants: Patterns
) -> tuple[np.ndarray, np.ndarray]:
    """[row, variable], each in units of its noise and zero where it has no reading; and where it has one.

    One or two wild values are no pattern, and are cut back. After the variables come some probes of white noise.
    """
    count, probes = basis.layout.variables, constants.probes
    counted = np.ones((count + probes, len(rows)), bool)
    counted[:count] = True if basis.readings is None else basis.readings[:, rows]
    indicators = pattern_indicators(chosen, moments_of(basis.panel, rows), basis.series[chosen[:, -1:], rows])
    clock = basis.series[np.r_[basis.trend, basis.cycles.ravel()][:, None], rows].astype(float)
    back = rows - np.minimum(np.arange(3)[:, None], basis.panel.history[rows])
    result, alike = np.zeros(counted.shape), dict[bytes, list[int]]()
    for i, row in enumerate(counted):
        alike.setdefault(row.tobytes(), []).append(i)
    noise = np.random.default_rng(0).choice([-1.0, 1.0], (probes, len(rows)))
    for members in alike.values():
        if (own := np.flatnonzero(counted[members[0]])).size <= len(clock) + len(back):
            continue
        effects = FixedEffects(None if indicators is None else indicators[own], np.ones(len(own)))
        sizes, axes = np.linalg.eigh((smooth := effects.remove(clock[:, own])) @ smooth.T)
        smooth = (axes / np.sqrt(sizes.clip(1e-12))).T[sizes > 1e-6 * len(own)] @ smooth
        for i in members:
            x = effects.remove(
                basis.series[basis.layout.channel(i), back[:, own]].astype(float) if i < count else noise[[i - count]]
            )
            x -= x @ smooth.T @ smooth
            left = x[0] - solve(x[1:] @ x[1:].T, x[1:] @ x[0]) @ x[1:]
            freedom = max(len(own) - effects.spent - len(smooth) - len(x), 1)
            result[i, own] = winsorise(left[None], constants.fewest_events)[0] / np.sqrt(left @ left / freedom + 1e-9)
    return np.ascontiguousarray(result.T), np.ascontiguousarray(counted.T, float)


def _score(residuals: np.ndarray, counted: np.ndarray, cells: np.ndarray, multiplier: np.ndarray) -> np.ndarray:
    """[2, variable]: the statistic, and the number of cells."""
    from scipy.sparse import csc_array

    by_cell = csc_array((multiplier.astype(float), cells, np.arange(len(cells) + 1)))
    sums, norms = by_cell @ residuals, by_cell.power(2) @ counted
    return np.array([(sums**2 / (norms + 1e-9)).sum(axis=0), (norms > 0).sum(axis=0)])
