"""Follow a change through the equations, beside the course that things took or would take without it.

Both worlds meet the same noise, so only their difference is carried: d[t] = Σ β (column with d - column without).
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from tscausalnn.effects.series import MAX_MAGNITUDE
from tscausalnn.effects.simulation import FARTHEST
from tscausalnn.effects.study import Ensemble
from tscausalnn.stats.periods import thin
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.memory import check_memory
from tscausalnn.utils.text import listed

Move = Callable[[int, np.ndarray, np.ndarray], np.ndarray]
"""From the step, a variable's course and the difference that its equation gives, to the difference that it gets."""

_CELLS = 1.5e6  # variables times draws times cases times steps


@dataclass(frozen=True)
class Course:
    """`standard` [variable, moment, draw or 1, case], at moments that start the ensemble's depth before step 0."""

    standard: np.ndarray
    step: np.ndarray
    run: np.ndarray


def observed_course(ensemble: Ensemble, rows: np.ndarray) -> Course:
    """The table itself, with a case for each column of `rows` [step, case]."""
    panel = ensemble.series.equations.panel
    rows = np.vstack([rows[0] + np.arange(-ensemble.depth, 0)[:, None], rows])[:, None]
    return Course(ensemble.series.standard[:, rows], panel.step[rows], panel.run[rows])


def usual_course(ensemble: Ensemble, steps: int, cases: int) -> Course:
    """Stretches of the explained rows, from evenly spread starts. At their end they go on from their beginning."""
    starts = thin(np.arange(len(ensemble.rows)), cases)
    return observed_course(ensemble, ensemble.rows.take(starts + np.arange(steps)[:, None], mode="wrap"))


def affordable_cases(ensemble: Ensemble, steps: int, fewest: int, most: int) -> int:
    """How many states to average over: one if a change does the same in all, and else as many as a budget allows."""
    if _is_linear(ensemble):
        return 1
    return int(min(max(_CELLS / (len(ensemble.equations) * ensemble.count * steps), fewest), most))


def _is_linear(ensemble: Ensemble) -> bool:
    series, moving = ensemble.series, list(ensemble.equations)
    columns = np.vstack([own.columns for own in ensemble.equations.values()])
    columns = columns[np.isin(series.variable_of(columns[:, ::2]), moving).any(axis=1)]
    is_straight = ((columns[:, 0] - 1) % series.width == 0) & (columns[:, 2] == 0)
    return bool(is_straight.all()) and all(series.scales[variable].is_straight for variable in moving)


class _Part:
    """Some columns of an equation, over the series `numbers`."""

    def __init__(self, columns: np.ndarray, coefficients: np.ndarray, numbers: np.ndarray, owner: np.ndarray) -> None:
        self.first, self.second = numbers.searchsorted(columns[:, ::2]).T
        self.lags, self.coefficients, self.products = columns[:, 1::2].T, coefficients, np.flatnonzero(self.second)
        self.reads = owner[np.append(self.first, self.second)]

    def difference(self, ring: np.ndarray, base: np.ndarray, step: int) -> np.ndarray:
        """[draw, case]"""
        slots = ring.shape[1]
        moved = ring[self.first, (step - self.lags[0]) % slots]
        if len(at := self.products):
            (first, second), (lag, other_lag) = (self.first[at], self.second[at]), self.lags[:, at]
            other, now = ring[second, (step - other_lag) % slots], slots - 1 + step
            moved[at] = moved[at] * (base[second, now - other_lag] + other) + base[first, now - lag] * other
        return np.asarray(np.einsum("cd,cds->ds", self.coefficients, moved))


def propagate(ensemble: Ensemble, course: Course, moves: Mapping[int, Move]) -> Iterator[dict[int, np.ndarray]]:
    """For each step, the difference [draw, case] in the data's units of each variable that has moved so far.

    Variables with no equation in the ensemble keep their course.

    Raises:
        InputError: A step does not converge, because a draw has a contemporaneous cycle or a value that is not finite.
    """
    series, depth, equations = ensemble.series, ensemble.depth, ensemble.equations
    order = [variable for variable in series.equations.model.order.tolist() if variable in equations]
    is_moving, kept = np.isin(np.arange(series.count + 1), order), {}
    for variable, own in equations.items():
        kept[variable] = is_moving[series.variable_of(own.columns[:, ::2])] & np.any(
            own.coefficients, axis=1, keepdims=True
        )
    read = [own.columns[kept[variable].any(axis=1), ::2].ravel() for variable, own in equations.items()]
    numbers = np.unique(np.concatenate([[0], series.of(np.array(order)), *read]))
    owner, shape = series.variable_of(numbers), (ensemble.count, course.standard.shape[3])
    check_memory(4 * len(numbers) * (course.standard[0].size + (depth + 2) * np.prod(shape)), "ask for fewer steps")
    base, ring = (
        series.expand(numbers, course.standard, course.step, course.run),
        np.zeros((len(numbers), depth + 1, *shape), np.float32),
    )
    places, past, present, reach = {}, dict[int, _Part](), dict[int, _Part](), {}
    children: dict[int, set[int]] = {variable: set() for variable in order}
    for variable, own in equations.items():
        places[variable] = slice(*numbers.searchsorted([series.of(variable), series.of(variable + 1)]))
        is_now = (kept[variable] & (own.columns[:, 1::2] == 0)).any(axis=1)
        for parts, which in (past, kept[variable].any(axis=1) & ~is_now), (present, is_now):
            parts[variable] = _Part(own.columns[which], own.coefficients[which], numbers, owner)
        for parent in set(present[variable].reads.tolist()) & children.keys() - {variable}:
            children[parent].add(variable)
        # Only a product of two variables can outgrow a line.
        multiplies = (series.variable_of(own.columns[:, ::2]) >= 0).all(axis=1).any()
        reach[variable] = FARTHEST * np.ptp(series.standard[variable]) if multiplies else MAX_MAGNITUDE

    has_moved, nothing = np.zeros(series.count + 1, bool), np.zeros(shape, np.float32)
    for step in range(course.standard.shape[1] - depth):
        now, before = ring[:, step % (depth + 1)], base[:, depth + step]
        now[:] = 0
        carried = {at: past[at].difference(ring, base, step) for at in order if has_moved[past[at].reads].any()}
        waiting = {*moves, *carried, *(at for at in order if has_moved[present[at].reads].any())}
        # Each draw has an order of its own within the step, so variables are passed over until none changes.
        # A draw has no cycle, so each sweep fixes one more variable in it for good, and a last one finds no change.
        for sweep in islice(cycle([order, order[::-1]]), len(order) + 1):
            for variable in (at for at in sweep if at in waiting):
                waiting.remove(variable)
                moved, own_place = carried.get(variable, nothing), places[variable]
                if len(present[variable].first):
                    moved = moved + present[variable].difference(ring, base, step)
                moved, level = moved.clip(-reach[variable], reach[variable]), before[own_place.start]
                if variable in moves:
                    moved = np.broadcast_to(moves[variable](step, level, moved), shape).astype(np.float32)
                if (moved != now[own_place.start]).any():
                    if np.isnan(moved).any():
                        raise _make_convergence_error(ensemble, [variable], step, "its equation evaluates to NaN")
                    if own_place.stop - own_place.start > 1:
                        channels = series.channels(variable, numbers[own_place], level + moved)
                        now[own_place] = (channels.astype(np.float32) - before[own_place]) * (moved != 0)
                    now[own_place.start], has_moved[variable] = moved, True
                    waiting |= children[variable]
            if not waiting:
                break
        else:
            raise _make_convergence_error(ensemble, sorted(waiting), step, "the contemporaneous links form a cycle")
        yield {
            at: series.scales[at].difference(before[places[at].start], now[places[at].start])
            for at in order
            if has_moved[at]
        }


def _make_convergence_error(ensemble: Ensemble, variables: list[int], step: int, reason: str) -> InputError:
    names = listed(ensemble.series.equations.names[variable] for variable in variables)
    return InputError(f"The effect on {names} did not converge at step {step}: {reason}. Fit the graph again.")


def mean_differences(ensemble: Ensemble, course: Course, moves: Mapping[int, Move]) -> np.ndarray:
    """[variable, step, draw], averaged over the course's cases."""
    shape = ensemble.series.count, course.standard.shape[1] - ensemble.depth, ensemble.count
    check_memory(40 * np.prod(shape, dtype=float), "ask for fewer steps")
    result = np.zeros(shape)
    for step, differences in enumerate(propagate(ensemble, course, moves)):
        for variable, difference in differences.items():
            result[variable, step] = difference.mean(axis=1)
    return result
