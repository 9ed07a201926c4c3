"""Draws of one equation: under each graph a form drawn by its evidence, and coefficients drawn about its fit.

A draw adds to Xᵀy the scores of blocks of rows, each times a normal number that all equations share. That is a wild
bootstrap (Wu 1986), which allows for changing variance and for shared shocks.
"""

from dataclasses import dataclass, replace

import numpy as np

from tscausalnn.effects.forms import Form, Terms
from tscausalnn.effects.regression import Regression, Sample


@dataclass(frozen=True)
class Draws:
    """An equation, many times over.

    Attributes:
        coefficients: [column, draw] for `columns`.
        levels: [1 + cell, draw], the constant and what each cell of the calendar's patterns adds.
        noise: [draw], the standard deviation of the shocks, and `stretch` that against the size of the `residuals`.
        wandering: [2, draw], how far the level and the slope each wander over the whole table.
        residuals: [row] on the rows that were offered; NaN on those that were not used.
    """

    columns: np.ndarray
    coefficients: np.ndarray
    levels: np.ndarray
    noise: np.ndarray
    stretch: np.ndarray
    wandering: np.ndarray
    residuals: np.ndarray

    def take(self, draws: slice | np.ndarray) -> "Draws":
        by_draw = "coefficients", "levels", "noise", "stretch", "wandering"
        return replace(self, **{name: getattr(self, name)[..., draws] for name in by_draw})


def draw_equation(sample: Sample, terms: Terms, points: int, repeats: int) -> Draws:
    """The mean under each of the first `points` graphs of `terms`, and then `repeats` draws under each of the rest."""
    fit, rng = Regression(sample, terms), np.random.default_rng([sample.seed, terms.variable])
    # Most graphs differ elsewhere, and share their work here.
    firsts: dict[bytes, int] = {}
    graphs = [firsts.setdefault(row.tobytes(), at) for at, row in enumerate(np.hstack([terms.present, terms.further]))]
    count = sample.luck.shape[1]
    coefficients, noise = np.zeros((len(terms.columns), points + count)), np.zeros(points + count)
    for point in range(points):
        coefficients[:, point], noise[point] = fit.mean(graphs[point])
    left, freedom = fit.residuals(coefficients[:, 0])
    stretch = np.append(np.ones(points), np.sqrt(freedom / rng.chisquare(freedom, count)))

    chosen, wandering = _choose_forms(fit, graphs[points:], rng), np.zeros((2, points + count))
    drawn = np.unique(np.concatenate([fit.solved(*structure).active for structure in chosen]))
    # A block's scores, and last that of the constant.
    block = fit.used * len(sample.luck) // len(sample.rows)
    starts = np.flatnonzero(np.diff(block, prepend=-1))
    scores = np.add.reduceat(np.vstack([fit.x[drawn], np.full(len(left), 1 / len(left))]) * left, starts, axis=1)
    luck = sample.luck if len(starts) == len(sample.luck) else sample.luck[block[starts]]
    scores, prior_luck = scores.astype(np.float32) @ luck * stretch[points:], rng.standard_normal((len(drawn), count))
    for (graph, form), members in chosen.items():
        solved, draws = fit.solved(graph, form), (repeats * np.array(members)[:, None] + np.arange(repeats)).ravel()
        at, noise[points + draws] = (drawn.searchsorted(solved.active)[:, None], draws), solved.noise
        push = scores[at] + solved.noise * np.sqrt(solved.precision)[:, None] * prior_luck[at]
        coefficients[solved.active[:, None], points + draws] = solved.coefficients(push)
        wandering[:, points + draws] = solved.noise * np.array(fit.prior.wandering(form.time))[:, None]

    levels = fit.means[:, -1:] - fit.means[:, :-1] @ coefficients
    levels[0, points:] += scores[-1]
    hidden, residuals = fit.hidden_part(coefficients[:, 0]), np.full(len(sample.rows), np.nan, np.float32)
    # The calendar's cells are not drawn, so their error goes with the noise.
    residuals[fit.used] = left * np.sqrt(1 + (fit.spent - 1) / len(left)) + hidden
    coefficients[fit.last_value] += 1
    is_used, noise = coefficients.any(axis=1), np.hypot(noise, hidden.std()) * stretch
    columns, coefficients = terms.columns[is_used], coefficients[is_used].astype(np.float32)
    equation = Draws(columns, coefficients, levels, noise, stretch, wandering, residuals)
    return (
        _for_one_step(equation, sample, terms.variable, fit.used)
        if sample.series.is_sparse[terms.variable]
        else equation
    )


def _for_one_step(equation: Draws, sample: Sample, variable: int, used: np.ndarray) -> Draws:
    """A sparse variable was fitted across its gaps, over which memory fades, and noise and time's push pile up."""
    series = sample.series
    steps = int(np.median(series.steps_since(variable, sample.rows[used])))
    is_last = (equation.columns == [series.of(variable), 1, 0, 0]).all(axis=1)
    if steps == 1 or not is_last.any():
        return equation
    # The gaps' filling had let the last reading fade already.
    faded = (1 - series.surprise[variable] ** 2) ** ((steps - 1) / 2)
    memory = np.maximum(equation.coefficients[is_last][0] * faded, 0) ** (1 / steps)
    pile, coefficients = memory ** np.arange(steps)[:, None], equation.coefficients.copy()
    coefficients[(series.variable_of(equation.columns[:, ::2]) < 0).all(axis=1)] /= pile.sum(axis=0)
    coefficients[is_last], widening = memory, np.linalg.norm(pile[:, 0])
    by_step = {"levels": equation.levels / pile.sum(axis=0), "wandering": equation.wandering / pile.sum(axis=0)}
    noise, residuals = equation.noise / widening, equation.residuals / widening
    return replace(equation, coefficients=coefficients, noise=noise, residuals=residuals, **by_step)


def _choose_forms(fit: Regression, graphs: list[int], rng: np.random.Generator) -> dict[tuple[int, Form], list[int]]:
    """The places in `graphs` that have each graph and form.

    Forms are drawn by their chances under the first graph. Whether there is a unit root hangs on the causes, so one
    step of a Gibbs sampler then settles that under each graph.
    """
    forms, chosen = list(fit.terms.forms), dict[tuple[int, Form], list[int]]()
    luck = (rng.permutation(len(graphs)) + rng.random()) / max(len(graphs), 1)
    drawn = np.cumsum(fit.chances(0))[:-1].searchsorted(luck)
    rivals: dict[tuple[object, ...], list[Form]] = {}
    for form in forms:
        rivals.setdefault((form.time, form.is_curved), []).append(form)
    for place, (graph, at, tilt) in enumerate(zip(graphs, drawn, rng.gumbel(size=(len(graphs), 8)), strict=True)):
        form = forms[at]
        if graph and len(options := rivals[form.time, form.is_curved]) > 1:
            form = options[int(np.argmax([fit.solved(graph, one).evidence for one in options] + tilt[: len(options)]))]
        chosen.setdefault((graph, form), []).append(place)
    return chosen
