"""Which links differ between sides.

A link differs only if no innocent account of its coefficients holds, so its p-value is the greatest among these
(Berger 1982):

- They are equal in the data's units, as when only levels or variances differ.
- They are equal in units of each side's noise, as when a variable's units differ. This is asked only where the noise of
  cause and effect is in a different proportion from side to side.
- They lie on one curve over the values with their levels left in. This is asked only where the cause of a curve
  may have a different level from side to side.
- They are equal once a cause that is near a random walk has a spare lag.
- Any of those, with the doubtful same-step links running another way.
"""

from dataclasses import dataclass, replace

import numpy as np

from tscausalnn.groups.evidence import between_sides
from tscausalnn.groups.regression import Coefficients
from tscausalnn.groups.sides import Estimates
from tscausalnn.groups.structure import Input
from tscausalnn.groups.system import Link, Reading, System, input_p_values, q_values

FEW_MEMBERS = 4
_OTHER_UNITS = 0.01  # The p-value under which two variables' noise is in a different proportion.
_STEADY, _UNSTEADY = 0.05, 1e-3


@dataclass(frozen=True)
class Contrast:
    """One link.

    Attributes:
        slope, margin: [side].
        p: Three p-values: of the coefficients as they stand; after every account but that of other units; after all.
        unsteady: The p-value for both variables' noise being the same on all sides.
    """

    slope: np.ndarray
    margin: np.ndarray
    p: np.ndarray
    is_curved: bool
    unsteady: float


def compare_sides(system: System) -> tuple[dict[Link, Contrast], np.ndarray]:
    """Each link of the equations, and q-values [3, link] for its p-values."""
    progress, judge, contrasts = system.problem.progress, _Judge(system), dict[Link, list[Contrast]]()
    for done, effect in enumerate(system.effects):
        progress("Comparing", done, len(system.effects))
        for own, contrast in judge.contrasts(effect).items():
            link = system.link(effect, own)
            contrasts.setdefault(link, []).insert(link[1] != effect, contrast)
    progress("Comparing", len(system.effects), len(system.effects))
    links = dict(_either_way(link, ways) for link, ways in contrasts.items())
    is_pooled = np.array([system.structure.is_pooled[link] for link in links], bool)
    p = np.array([own.p for own in links.values()]).reshape(-1, 3).T
    return links, np.array([q_values(own, system.candidates(), is_pooled) for own in p])


def _either_way(link: Link, ways: list[Contrast]) -> tuple[Link, Contrast]:
    """A doubtful pair must differ both ways, unless one way leaves the noise alike on all sides and the other cannot.

    Then it would take three changes to mimic one.
    """
    if len(ways) == 1:
        return link, ways[0]
    for cells, one, other in ((link, ways[0], ways[1]), ((link[1], link[0], 0), ways[1], ways[0])):
        if one.unsteady > _STEADY and other.unsteady < _UNSTEADY:
            return cells, one
    return link, replace(ways[0], p=np.append(ways[0].p[0], np.fmax(ways[0].p, ways[1].p)[1:]))


class _Judge:
    def __init__(self, system: System) -> None:
        self.system, tests = system, []
        # Influences are as long as the table, so only the residuals of this first pass are kept.
        self.residuals: dict[int, list[np.ndarray]] = {}
        for effect in system.effects:
            first = next(system.readings(effect))
            self.residuals[effect] = [side.residuals for side in first.coefficients.sides]
            tests.append((first.coefficients.terms, between_sides(first.errors)))
        self.alike = system.chance_alike(tests)

    def contrasts(self, effect: int) -> dict[Input, Contrast]:
        system, readings = self.system, list(self.system.readings(effect))
        plain = [input_p_values(it.coefficients, between_sides(it.errors).p_values(self.alike)) for it in readings]
        measured, final, unsteady = zip(*map(self._accounts, readings, plain), strict=True)
        stages, result = [system.weakest(effect, own) for own in (measured, final)], {}
        for reading, first, noise in zip(readings, plain, unsteady, strict=True):
            terms, value, margin = (
                reading.coefficients.terms,
                reading.errors.value * reading.errors.unit,
                reading.errors.margin(),
            )
            for at, own in system.reported(reading):
                p = np.array([stage[own] for stage in (first, *stages)])
                result[own] = Contrast(value[at], margin[at], p, terms.is_curved(own), noise[own])
        return result

    def _accounts(self, reading: Reading, p: dict[Input, float]) -> tuple[dict[Input, float], ...]:
        """Each input's p-value after all accounts but other units; after that too; and for the noise being alike."""
        system, coefficients, terms = self.system, reading.coefficients, reading.coefficients.terms
        # Further accounts can only raise a p-value.
        if not reading.way and not any(own <= system.problem.fdr for own in p.values()):
            return p, p, dict.fromkeys(p, 1.0)
        if (longer := system.with_spare_lags(terms)) != terms:
            p = _greater(p, self._of_inputs(system.estimate(longer)))
        curved = {own.cause for own in terms.inputs if terms.is_curved(own)}
        if any(map(self._may_be_shifted, curved)):
            uncentred = system.estimate(terms, system.centred.uncentred, own_levels=True)
            p = _greater(p, self._of_inputs(uncentred))

        noise = {own.cause: self._log_noise(self._residuals(own.cause)) for own in terms.inputs}
        noise[terms.effect] = self._log_noise([side.residuals for side in coefficients.sides])
        steady = {variable: self._test(own)[0] for variable, own in noise.items()}
        ratios = {cause: [*map(_less, own, noise[terms.effect])] for cause, own in noise.items()}
        rescaled = [
            cause for cause, own in ratios.items() if cause != terms.effect and self._test(own)[0] < _OTHER_UNITS
        ]
        final = dict(p)
        if rescaled:
            other = self._in_units_of_noise(coefficients, noise, ratios)
            final |= {own: q for own, q in _greater(p, other).items() if own.cause in rescaled or terms.is_curved(own)}
        return p, final, {own: np.fmin(steady[own.cause], steady[terms.effect]) for own in p}

    def _in_units_of_noise(
        self, coefficients: Coefficients, noise: dict[int, list[Estimates]], ratios: dict[int, list[Estimates]]
    ) -> dict[Input, float]:
        system = self.system
        values = system.centred.values.copy()
        for variable, sides in noise.items():
            values[variable] /= np.exp([*(side.value[0] for side in sides), np.nan])[system.study.side]
        standard, estimates = system.estimate(coefficients.terms, values), []
        for k, own in enumerate(standard.estimates):
            # The units are estimates too, and their error moves a coefficient in proportion to its size.
            errors = np.array([ratios[owners[0].cause][k].influence[0] for owners in standard.owners])
            estimates.append(replace(own, influence=own.influence + np.nan_to_num(own.value)[:, None] * errors))
        return input_p_values(standard, self._test(estimates))

    def _of_inputs(self, coefficients: Coefficients) -> dict[Input, float]:
        return input_p_values(coefficients, self._test(coefficients.estimates))

    def _test(self, estimates: list[Estimates]) -> np.ndarray:
        return between_sides(self.system.clusters.errors(estimates)).p_values(self.alike)

    def _residuals(self, variable: int) -> list[np.ndarray]:
        """Of the variable's equation. Where it has none, its values will do, since they have its units."""
        own = self.residuals.get(variable)
        return own or [self.system.centred.values[variable, side.rows] for side in self.system.sides]

    def _may_be_shifted(self, cause: int) -> bool:
        """Whether centring moved a curve on one side against another. Among many members, such moves are scatter."""
        sides = self.system.sides
        if min(len(side.members) for side in sides) < FEW_MEMBERS:
            return True
        return bool(
            self._test(self._means([self.system.centred.uncentred[cause, it.rows] for it in sides]))[0] < _STEADY
        )

    def _means(self, values: list[np.ndarray]) -> list[Estimates]:
        return [side.mean(own) for side, own in zip(self.system.sides, values, strict=True)]

    def _log_noise(self, residuals: list[np.ndarray]) -> list[Estimates]:
        """The logarithm of the mean absolute residual on each side."""
        result = []
        for own in self._means([np.abs(own) for own in residuals]):
            size = np.where(own.value > 0, own.value, np.nan)
            influence = np.nan_to_num(own.influence / size)
            result.append(replace(own, value=np.log(size), influence=influence, least_error=own.least_error / size))
        return result


def _greater(p: dict[Input, float], other: dict[Input, float]) -> dict[Input, float]:
    """An account that cannot be tested changes nothing, and a link that could not be tested stays so."""
    return {own: other[own] if other[own] > p[own] else p[own] for own in p}


def _less(first: Estimates, second: Estimates) -> Estimates:
    return replace(first, value=first.value - second.value, influence=first.influence - second.influence)
