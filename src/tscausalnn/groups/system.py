"""All equations of a study, each read in every way that its doubtful same-step links may run.

An equation that holds a same-step effect, or lacks a same-step cause, has coefficients that mix those of its
neighbours with their variances. So a claim about a link must hold however those links run.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tscausalnn.core.fit import Problem
from tscausalnn.groups.evidence import Clusters, Errors, Test, chance_alike
from tscausalnn.groups.regression import Coefficients, estimate
from tscausalnn.groups.screening import Screen
from tscausalnn.groups.sides import Side
from tscausalnn.groups.structure import Input, Structure, Terms, merge
from tscausalnn.groups.study import Centred, Study
from tscausalnn.model.equations import Equations
from tscausalnn.stats.gaps import step_memory
from tscausalnn.stats.regression import benjamini_hochberg

_LONG_MEMORY, _FEWEST_RETURNS = 0.75, 40

Link = tuple[int, int, int]
"""Cause, effect and lag."""


@dataclass(frozen=True)
class Reading:
    """One way to read an equation. `way` is as in `Structure.inputs`."""

    way: int
    coefficients: Coefficients
    errors: Errors


class System:
    """The equations' terms on a study's sides.

    `fits` are the pooled one and then, with several sides, each side's. `repeats` is `sharing.design_effect`.
    """

    def __init__(self, study: Study, centred: Centred, problem: Problem, fits: list[Equations], repeats: float) -> None:
        self.study, self.centred, self.problem = study, centred, problem
        self.sides = [
            Side(study, centred, number, [fits[0], *fits[number + 1 : number + 2]])
            for number in range(len(study.sides))
        ]
        self.clusters, self.effects = Clusters(study, self.sides), np.flatnonzero(problem.targets).tolist()
        screen = Screen(centred, self.sides, problem.allowed & problem.targets[:, None], repeats)
        self.structure, self.terms = self._screened(merge(problem, fits), screen)

    def _screened(self, structure: Structure, screen: Screen) -> tuple[Structure, dict[int, dict[int, Terms]]]:
        """With the links that the screen adds, and each effect's terms for each way that gives it other inputs."""
        found, pairs, place = {}, np.zeros_like(structure.pairs), structure.place
        for effect in self.effects:
            offered, inputs = structure.allowed[:, effect].copy(), structure.inputs(effect, 1)
            offered[place > place[effect], 0] = False
            found[effect, *inputs] = extended = screen.extend(structure, effect, inputs, offered)
            pairs[[own.cause for own in extended[len(inputs) :] if own.lag == 0], effect] = True
        structure, terms = structure.with_pairs(pairs), dict[int, dict[int, Terms]]()
        for effect in self.effects:
            offered = structure.allowed[:, effect] & (np.arange(self.problem.max_lag + 1) > 0)
            ways = {tuple(structure.inputs(effect, way)): way for way in (-1, 1, 0)}
            terms[effect] = {}
            for given, way in sorted(ways.items(), key=lambda item: item[1] % 3):
                known = None if pairs[:, effect].any() else found.get((effect, *given))
                terms[effect][way] = structure.terms(
                    effect, known or screen.extend(structure, effect, [*given], offered)
                )
        return structure, terms

    def estimate(self, terms: Terms, values: np.ndarray | None = None, own_levels: bool = False) -> Coefficients:
        """On the centred values, unless others are given."""
        values = self.centred.values if values is None else values
        is_cut = self.study.panel.history < max([0, *(own.lag for own in terms.inputs)])
        return estimate(
            terms, values, self.centred.states, self.centred.is_held[terms.effect] | is_cut, self.sides, own_levels
        )

    def with_spare_lags(self, terms: Terms) -> Terms:
        """With one lag more of each cause that is near a random walk, on which the usual errors would be too small.

        The others' coefficients then rest on that cause's changes (Toda and Yamamoto 1995). The spare ones come last.
        """
        spare = [Input(own.cause, own.lag + 1) for own in terms.inputs if self._wanders[own.cause]]
        return replace(terms, inputs=tuple(dict.fromkeys([*terms.inputs, *spare])))

    @cached_property
    def _wanders(self) -> np.ndarray:
        """bool [variable]: on some side it has a long memory, and few chances to forget."""
        wanders = np.zeros(len(self.centred.values), bool)
        for side in self.sides:
            values = side.without_time(self.centred.standard[:, side.rows], np.ones(len(side.rows)))[0]
            memory = np.array(
                [step_memory(own) for own in np.where(np.isnan(self.centred.standard[:, side.rows]), np.nan, values)]
            )
            wanders |= (memory > _LONG_MEMORY) & (len(side.rows) * (1 - memory) < _FEWEST_RETURNS)
        return wanders

    def readings(self, effect: int) -> Iterator[Reading]:
        """First the one without doubtful pairs, whose lagged coefficients are those that are reported."""
        for way, terms in self.terms[effect].items():
            coefficients = self.estimate(terms)
            yield Reading(way, coefficients, self.clusters.errors(coefficients.estimates))

    def chance_alike(self, tests: list[tuple[Terms, Test]]) -> float:
        """See `evidence.chance_alike`. Only links that exist can show whether members differ."""
        rows = [
            likelihood
            for terms, test in tests
            for own, likelihood in zip(terms.inputs, test.likelihood, strict=False)
            if self.structure.is_pooled[own.cause, terms.effect, own.lag]
        ]
        return chance_alike(np.array(rows)) if rows else 0.5

    def reported(self, reading: Reading) -> list[tuple[int, Input]]:
        """The inputs whose coefficients come from this reading, with their places in it."""
        terms = reading.coefficients.terms
        inputs = enumerate(terms.inputs)
        return [(at, own) for at, own in inputs if not reading.way or self.is_pair((own.cause, terms.effect, own.lag))]

    def weakest(self, effect: int, readings: Sequence[dict[Input, float]]) -> dict[Input, float]:
        """Each input's greatest p-value. A reading that has no use for a lagged input says that it is no link."""
        result = {}
        for own in dict.fromkeys(own for reading in readings for own in reading):
            absent = np.nan if self.is_pair((own.cause, effect, own.lag)) else 1.0
            result[own] = np.fmax.reduce([reading.get(own, absent) for reading in readings])
        return result

    def link(self, effect: int, own: Input) -> Link:
        """A doubtful pair goes by the way that follows the order, if that one is asked about."""
        structure = self.structure
        is_back = self.is_pair((own.cause, effect, own.lag)) and structure.place[own.cause] > structure.place[effect]
        return (effect, own.cause, 0) if is_back and own.cause in self.terms else (own.cause, effect, own.lag)

    def is_pair(self, link: Link) -> bool:
        return link[2] == 0 and bool(self.structure.pairs[link[:2]])

    def candidates(self) -> int:
        """How many links could have been chosen. A same-step pair counts once."""
        offered = self.problem.allowed & self.problem.targets[:, None]
        return int(offered[..., 1:].sum() + np.triu(offered[..., 0] | offered[..., 0].T).sum())


def input_p_values(coefficients: Coefficients, p: np.ndarray) -> dict[Input, float]:
    """One p-value an input from those of its coefficients, of which the slope gets half of the error rate."""
    result = {}
    for slope, own in enumerate(coefficients.terms.inputs):
        others = np.array([q for at, q in enumerate(p) if at != slope and own in coefficients.owners[at]])
        result[own] = np.minimum(2 * np.fmin.reduce([p[slope], *others * len(others)]), 1) if len(others) else p[slope]
    return result


def q_values(p: np.ndarray, pool: int, is_favoured: np.ndarray | None = None) -> np.ndarray:
    """For links that were picked from a `pool` by these same data, and so count against all of it. NaN stays.

    Half of the rate goes to those that are favoured, which must be for a reason that tells nothing of their p-values
    (Genovese, Roeder and Wasserman 2006).
    """
    weight = np.ones(len(p))
    if is_favoured is not None and is_favoured.any():
        weight = (1 + is_favoured * pool / is_favoured.sum()) / 2
    return np.maximum(benjamini_hochberg(np.nan_to_num(p, nan=1) / weight, max(pool, len(p))), p)
