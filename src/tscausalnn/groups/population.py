"""Each link's mean over the members, its spread between them, and each member's own slope."""

from dataclasses import dataclass, replace

import numpy as np

from tscausalnn.groups.evidence import against_zero
from tscausalnn.groups.structure import Input
from tscausalnn.groups.system import Link, System, input_p_values, q_values


@dataclass(frozen=True)
class Variation:
    """One link. `own` and `own_error` are [member]; `p` is for the mean and `spread_p` for the spread being zero."""

    mean: float
    margin: float
    spread: float
    own: np.ndarray
    own_error: np.ndarray
    p: float
    spread_p: float
    is_curved: bool


def vary(system: System) -> tuple[dict[Link, Variation], np.ndarray, np.ndarray]:
    """Each link of the equations, and the q-values of their means and of their spreads."""
    progress, links = system.problem.progress, dict[Link, Variation]()
    firsts = (next(system.readings(effect)) for effect in system.effects)
    alike = system.chance_alike([(first.coefficients.terms, against_zero(first.errors)) for first in firsts])
    for done, effect in enumerate(system.effects):
        progress("Members", done, len(system.effects))
        for own, found in _variations(system, effect, alike).items():
            if (other := links.get(link := system.link(effect, own))) is not None:
                p, spread_p = np.fmax((found.p, found.spread_p), (other.p, other.spread_p))
                found = replace(found if link[1] == effect else other, p=p, spread_p=spread_p)
            links[link] = found
    progress("Members", len(system.effects), len(system.effects))
    p = np.array([(own.p, own.spread_p) for own in links.values()]).reshape(-1, 2).T
    is_self = np.array([cause == effect for cause, effect, _ in links], bool)
    selves = int(np.einsum("iil->il", system.problem.allowed)[system.problem.targets].sum())
    q = np.empty_like(p)
    # Self links are nearly always there, and would lower the bar for the rest. Mean and spread share the rate.
    for part, pool in ((is_self, selves), (~is_self, system.candidates() - selves)):
        q[:, part] = q_values(p[:, part].ravel(), 2 * pool).reshape(2, -1)
    return links, q[0], q[1]


def _variations(system: System, effect: int, alike: float) -> dict[Input, Variation]:
    readings, result = list(system.readings(effect)), {}
    means = [input_p_values(it.coefficients, against_zero(it.errors).p_values(alike)) for it in readings]
    spreads = [dict(zip(it.coefficients.terms.inputs, it.errors.scatter_p[:, 0], strict=False)) for it in readings]
    p, spread_p = system.weakest(effect, means), system.weakest(effect, spreads)
    for reading in readings:
        terms, (fit,), margin = reading.coefficients.terms, reading.coefficients.sides, reading.errors.margin()[:, 0]
        for at, own in system.reported(reading):
            sizes = fit.slopes.value[at], margin[at], fit.spread[at], fit.own[at], fit.own_error[at]
            result[own] = Variation(*sizes, p[own], spread_p[own], terms.is_curved(own))
    return result
