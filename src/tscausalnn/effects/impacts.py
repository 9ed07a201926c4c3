"""What a change in one variable does to the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from tscausalnn.core.fit import SURE
from tscausalnn.effects.graph_sets import GraphSet
from tscausalnn.effects.propagation import Move, affordable_cases, mean_differences, usual_course
from tscausalnn.effects.scenarios import Scenarios, check_level, scenarios
from tscausalnn.effects.study import MOST_STEPS, Ensemble, Study
from tscausalnn.utils.errors import InputError, whole_number

_MOST_RANGES = 1e6
# The states that a curved effect is averaged over, at least and at most.
_STATES_OF_MEANS, _STATES_OF_DRAWS = (32, 4000), (4, 48)
_SAME = 0.01  # of an interval's width; the two extreme graphs then agree


@dataclass(frozen=True)
class Change:
    """What is added to the cause, in its units: once, or at every step, or as much as keeps it that far up."""

    amount: float
    is_sustained: bool = False
    is_held: bool = False

    def check(self, study: Study, cause: int) -> None:
        spread = float(np.ptp(study.equations.model.knots[cause]))
        if not isinstance(self.amount, Real) or not abs(self.amount) <= _MOST_RANGES * spread:
            raise InputError(
                f"change is a number in the units of {study.equations.names[cause]!r}, whose values span {spread:.3g}, "
                f"not {self.amount!r}."
            )
        if self.is_sustained and self.is_held:
            raise InputError("sustained adds the change at every step, and hold keeps it as it is. Choose one.")

    def move(self, study: Study, cause: int) -> Move:
        scale = study.series.scales[cause]

        def move(step: int, course: np.ndarray, moved: np.ndarray) -> np.ndarray:
            if step and not (self.is_sustained or self.is_held):
                return moved
            moved = 0 * moved if self.is_held else moved
            now = scale.back(course.astype(float) + moved)
            return np.asarray(moved + (scale.to(now + self.amount) - scale.to(now)))

        return move


def effect_table(
    study: Study,
    cause: str,
    effect: str | None,
    change: Change,
    steps: int,
    via: str | Sequence[str] | None,
    level: float,
    seed: int,
) -> pd.DataFrame:
    """See `CausalGraph.effect`."""
    bounds, pushed = check_level(level), study.equations.variable(cause)
    steps = 1 + whole_number(steps, "steps", 0, MOST_STEPS)
    change.check(study, pushed)
    wanted = study.listing if effect is None else np.array([study.equations.variable(effect)])
    through = _mediators(study, via, [pushed] if effect is None else [pushed, wanted[0]])
    found = scenarios(study, [pushed], wanted.tolist(), seed, tries_links=not through)
    moves = {pushed: change.move(study, pushed)}

    def response(ensemble: Ensemble, cases: int) -> np.ndarray:
        course = usual_course(ensemble, steps, cases)
        total = mean_differences(ensemble, course, moves)
        if not through:
            return total
        others = {at: own for at, own in ensemble.equations.items() if at not in through}
        return total - mean_differences(replace(ensemble, equations=others), course, moves)

    cases = affordable_cases(found.ensemble, steps, *_STATES_OF_DRAWS)
    means, draws = np.split(response(found.ensemble, cases), [len(found.best)], axis=2)
    if cases > 1:
        # The means can afford more states than the draws, which are moved by what that changes in the means.
        rough, means = means, response(found.means, affordable_cases(found.means, steps, *_STATES_OF_MEANS))
        draws += (draws != 0) * (means - rough).mean(axis=2, keepdims=True)
    (low, high), mean = found.interval(draws, bounds), means.mean(axis=2)
    if found.doubted.any():
        least, most = np.quantile(draws[found.doubted][..., found.trial], bounds, axis=2)
        low[found.doubted], high[found.doubted] = (
            np.minimum(low[found.doubted], least),
            np.maximum(high[found.doubted], most),
        )
    low, high = np.minimum(low, means.min(axis=2)), np.maximum(high, means.max(axis=2))
    chance = _arrivals(found.drawn, pushed, through, steps).mean(axis=0)
    if study.equations.fit.probabilities is None:
        chance[:] = np.nan
    notes = _notes(study, found, pushed, through, chance, np.ptp(means, axis=2) > _SAME * (high - low))
    columns = {"effect": mean + 0.0, "low": low + 0.0, "high": high + 0.0, "probability": chance, "note": notes}
    return study.table(wanted, np.arange(steps), columns)


def _mediators(study: Study, via: str | Sequence[str] | None, ends: list[int]) -> list[int]:
    if via is None:
        return []
    through = [
        study.equations.variable(name) for name in (via if np.iterable(via) and not isinstance(via, str) else [via])
    ]
    if not through or set(through) & set(ends):
        raise InputError(f"via names one or more variables other than the cause and the effect, not {via!r}.")
    return through


def _arrivals(graphs: GraphSet, cause: int, through: list[int], steps: int) -> np.ndarray:
    """bool [graph, variable, step]: whether a path, by way of one of `through` if there are any, has arrived."""
    delay = graphs.delays([cause])
    if through:
        delay = np.min([delay[:, [at]] + graphs.delays([at]) for at in through], axis=0)
    return np.asarray(delay[..., None] <= np.arange(steps))


def _notes(
    study: Study, found: Scenarios, cause: int, through: list[int], chance: np.ndarray, is_open: np.ndarray
) -> np.ndarray:
    """[variable, step] what the figures alone would not say. `is_open` is where the extreme graphs differ."""
    known, graphs = study.graphs, GraphSet.of(study.graphs.found) if study.is_var else found.best
    has_path = np.asarray(_arrivals(graphs, cause, through, chance.shape[1]).any(axis=0))
    # A mutual link is behind the bounds where the change passes one of its ends on the way.
    reached = np.isfinite(graphs.delays([cause]).min(axis=0))
    ends = np.flatnonzero(reached & known.is_mutual.any(axis=1)).tolist()
    has_feedback = np.isfinite(graphs.merged().delays(ends)).T if ends else False
    cases = {
        "no path found": ~has_path.any(axis=1, keepdims=True),
        "no path this soon": ~has_path,
        "bounds: feedback, if of one sign": is_open & has_feedback,
        "bounds: direction unknown": is_open,
        "path unsure": chance < SURE,
    }
    return np.select(list(cases.values()), list(cases), "").astype(object)
