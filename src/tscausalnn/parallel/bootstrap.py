"""How often each link comes back when blocks of time are resampled.

A resample draws blocks of rows with replacement and explains each row that was drawn, once. Rows stay where they are
on the clock, so trends, seasons and every row's past are intact. Repeated rows would count as fresh evidence, and make
chance links look stable.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tscausalnn.core.fit import Fit, Kind, Problem, no_progress
from tscausalnn.core.pairs import nonzero_cells
from tscausalnn.parallel.pool import KILLED, run_jobs
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.memory import check_memory
from tscausalnn.utils.text import counted

# With fewer blocks than this, resamples would differ mostly in which era they leave out.
_FEWEST_BLOCKS = 10


def block_length(rows: int, max_lag: int) -> int:
    """The usual cube-root rule, and at least two windows where the series is long enough."""
    return max(1, min(max(round(rows ** (1 / 3)), 2 * (max_lag + 1)), rows // _FEWEST_BLOCKS))


def resample(problem: Problem, number: int) -> Problem:
    """The problem with about 63% of its target rows. It depends on the seed and `number` alone."""
    rows = problem.panel.target_rows(problem.max_lag)
    length = block_length(len(rows), problem.max_lag)
    starts = np.random.default_rng([problem.seed, number]).integers(len(rows), size=round(len(rows) / length))
    is_target = np.zeros_like(problem.panel.is_target)
    # Blocks wrap around, so that the first and last rows are drawn as often as the others.
    is_target[rows[(starts[:, None] + np.arange(length)) % len(rows)]] = True
    return replace(problem, panel=replace(problem.panel, is_target=is_target))


def method_note(problem: Problem, resamples: int) -> str:
    """Say how the stabilities were made."""
    length = block_length(len(problem.panel.target_rows(problem.max_lag)), problem.max_lag)
    return (
        f"Stability is the share of {counted(resamples, 'resample')} that hold the link; "
        f"each has about 63% of the rows, in blocks of {length}."
    )


def link_stability(
    problem: Problem,
    solver: Callable[[Problem], Fit],
    kinds: np.ndarray,
    resamples: int,
    workers: int | None,
    scheduler: str | None,
) -> np.ndarray:
    """[cause, effect, lag]: the share of resamples that hold each link.

    An arrow earns all of a resample that holds it or a mutual link, and half of one that leaves it undirected. Where
    `kinds`, the fit to all rows, has another kind, a resample counts as far as it bears that out: a mutual link has
    the mean of its two arrows, an undirected one takes either, and a confounded pair must be confounded again.
    """
    portable = replace(problem, progress=no_progress)
    jobs = {number: partial(_refit, portable, solver, number) for number in range(resamples)}
    check_memory(8 * kinds.size, "lower max_lag, use fewer columns, or do without the bootstrap")
    held = np.zeros(kinds.shape)
    problem.progress("Bootstrap", 0, resamples)
    for done, (_, found) in enumerate(run_jobs(jobs, workers, scheduler), start=1):
        if found is None:
            raise InputError(f"A bootstrap resample could not be fitted. {KILLED} Use fewer columns or lags.")
        at, share = _borne_out(kinds, found)
        held[at] += share
        problem.progress("Bootstrap", done, resamples)
    held /= resamples
    return held


def _borne_out(kinds: np.ndarray, found: np.ndarray) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """The cells that a resample may count for, and how far it does."""
    cause, effect, lag = at = nonzero_cells(found | found.swapaxes(0, 1))
    ways = np.array([found[at], found[effect, cause, lag]])
    arrows = np.where(np.isin(ways, [Kind.DIRECTED, Kind.MUTUAL]), 1, (ways == Kind.UNDIRECTED).any(axis=0) / 2)
    both, kinds = arrows.sum(axis=0), kinds[at]
    return at, np.select(
        [kinds == Kind.MUTUAL, kinds == Kind.UNDIRECTED, kinds == Kind.CONFOUNDED],
        [both / 2, both > 0, ways[0] == Kind.CONFOUNDED],
        arrows[0],
    )


def _refit(problem: Problem, solver: Callable[[Problem], Fit], number: int) -> np.ndarray:
    try:
        return solver(resample(problem, number)).kinds
    except InputError as error:
        raise InputError(f"A bootstrap resample, which has about 63% of the rows, cannot be fitted: {error}") from error
