"""A system under construction: its nodes, the terms that join them, and the graph that they imply."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tscausalnn.datasets.worlds.solver import FACTOR, NODE, Curve, solve

UNMEASURED = -1
_PILOT_RUNS = 6
_PILOT_SHRINK = 0.6


class Input(NamedTuple):
    """curve(gain · (node[t - lag] - centre)). With `is_standard`, gain and centre count in the node's own spreads."""

    node: int
    lag: int = 1
    curve: Curve = Curve.LINE
    gain: float = 1.0
    centre: float = 0.0
    is_standard: bool = False


def standard(node: int, lag: int = 1, curve: Curve = Curve.CAPPED, centre: float = 0.0) -> Input:
    """An input of about unit variance, whatever the node's own scale turns out to be."""
    return Input(node, lag, curve, 1.0, centre, True)


class _Term(NamedTuple):
    effect: int
    weight: float
    course: int
    inputs: tuple[Input, Input]


@dataclass
class System:
    """Nodes are the states of the system. Each is part of a variable, or of none; one node of a variable is read.

    Attributes:
        rows: Readings in each of the `runs`, which lie `stride` steps apart, after `burn_in` rows.
        has_lags: Whether a term's lag is its link's. It is not where a state passes the effect on.
        averaged: The chance that a reading is the mean over its steps, and `noisy` that the sensors add noise.
        faulty: Whether the sensors may have faults other than noise.
        sweeps: See `solve`.
    """

    runs: int
    rows: int
    stride: int = 1
    burn_in: int = 100
    has_lags: bool = False
    averaged: float = 0.3
    noisy: float = 0.6
    sweeps: int = 1
    faulty: bool = True
    read: list[int] = field(default_factory=list)
    owner: list[int] = field(default_factory=list)
    _drives: list[np.ndarray | float] = field(default_factory=list)
    _starts: list[np.ndarray | float] = field(default_factory=list)
    _nodes: list[tuple[int, float, float]] = field(default_factory=list)
    _terms: list[_Term] = field(default_factory=list)
    _courses: list[np.ndarray] = field(default_factory=list)

    @property
    def shape(self) -> tuple[int, int]:
        """(run, step), of a drive or a course."""
        return self.runs, (self.burn_in + self.rows) * self.stride

    def state(
        self,
        drive: np.ndarray | float = 0.0,
        *,
        of: int = UNMEASURED,
        memory: float = 0.0,
        start: np.ndarray | float = 0.0,
        output: Curve = Curve.LINE,
        low: float = -1e6,
        high: float = 1e6,
    ) -> int:
        """Add a node, which belongs to the variable `of`. Within a step, nodes are solved in the order of adding."""
        node = len(self.owner)
        self.owner.append(of)
        self._drives.append(drive)
        self._starts.append(start)
        self._nodes.append((output, low, high))
        if memory:
            self.add(node, memory, Input(node))
        return node

    def variable(self, drive: np.ndarray | float = 0.0, **settings: object) -> int:
        """Add the node that is read as the next variable. The settings are those of `state`."""
        self.read.append(self.state(drive, of=len(self.read), **settings))  # type: ignore[arg-type]
        return self.read[-1]

    def add(
        self, effect: int, weight: float, cause: Input, partner: Input | None = None, course: np.ndarray | None = None
    ) -> None:
        """Add weight · cause · partner · course to the equation of a node."""
        if course is not None:
            self._courses.append(np.broadcast_to(course, self.shape))
        at = -1 if course is None else len(self._courses) - 1
        self._terms.append(_Term(effect, weight, at, (cause, partner or Input(-1, 0))))

    def shift(self, node: int, amount: np.ndarray | float) -> None:
        """Add to the drive of a node."""
        self._drives[node] = self._drives[node] + amount

    def run(self) -> np.ndarray:
        """The nodes that are read, [variable, run, step], after the burn-in."""
        terms = sorted(self._terms, key=lambda term: term.effect)
        inputs = [one for term in terms for one in term.inputs]
        factors = np.array([one[:-1] for one in inputs], FACTOR)
        is_standard = np.array([one.is_standard for one in inputs], bool)
        past = max([1, *factors["lag"]])
        drive = np.zeros((self.runs, past + self.shape[1], len(self.owner)))
        for node, (own, start) in enumerate(zip(self._drives, self._starts, strict=True)):
            drive[:, :past, node], drive[:, past:, node] = np.reshape(start, (-1, 1)), own
        equations = (
            np.array(self._nodes, NODE),
            np.searchsorted([term.effect for term in terms], np.arange(len(self.owner) + 1)),
            np.array([term.weight for term in terms], float),
            np.array([term.course for term in terms], np.int64),
        )
        courses = np.pad(np.reshape(self._courses, (-1, *self.shape)), ((0, 0), (0, 0), (past, 0)))

        def values(mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
            scaled, node = factors.copy(), factors["node"][is_standard]
            scaled["centre"][is_standard] = mean[node] + factors["centre"][is_standard] * np.minimum(spread[node], 1e6)
            scaled["gain"][is_standard] /= spread[node]
            x = solve(drive, *equations, scaled.reshape(-1, 2), courses, past, self.sweeps)
            return np.asarray(x[:, past + self.burn_in * self.stride :])

        # Pilot runs tell the spreads. The first has no standard links, and the later ones weaken them by degrees.
        mean, spread = np.zeros(len(self.owner)), np.full(len(self.owner), 1e12)
        x = values(mean, spread)
        for pilot in range(_PILOT_RUNS * bool(is_standard.any())):
            sample = x[:, :: self.stride]
            seen = np.maximum(sample.std(axis=(0, 1)), 1e-3)
            if pilot and (seen < 1.2 * spread)[factors["node"][is_standard]].all():
                break
            spread = np.clip(seen, spread, np.where(spread > 1e-3, spread / _PILOT_SHRINK, np.inf)) if pilot else seen
            x = values(sample.mean(axis=(0, 1)), spread)
        return np.moveaxis(x[..., self.read], -1, 0)

    def graph(self, kept: np.ndarray) -> tuple[set[tuple[int, int, int | None]], set[tuple[int, int]]]:
        """Among the variables `kept`: the (cause, effect, lag) links, and the pairs that share an unmeasured cause.

        A path through unmeasured nodes is a link, with no lag.
        """
        place = {variable: at for at, variable in enumerate(kept.tolist())}
        owner = [place.get(variable, UNMEASURED) for variable in self.owner]
        links: set[tuple[int, int, int | None]] = set()
        children: list[set[int]] = [set() for _ in owner]
        for term in self._terms:
            for one in (one for one in term.inputs if one.node >= 0):
                children[one.node].add(term.effect)
                if UNMEASURED not in (ends := (owner[one.node], owner[term.effect])):
                    is_timed = self.has_lags and self.stride == 1
                    links |= {(*ends, one.lag if is_timed else None)} if one.lag or ends[0] != ends[1] else set()

        def reached(node: int) -> set[int]:
            seen, frontier = set(), children[node]
            while frontier:
                seen |= frontier
                frontier = set().union(*(children[other] for other in frontier if owner[other] == UNMEASURED)) - seen
            return {owner[other] for other in seen} - {UNMEASURED}

        direct, shared = {link[:2] for link in links}, set()
        for node, variable in enumerate(owner):
            ends_of_paths = reached(node)
            if variable == UNMEASURED:
                shared |= {(a, b) for a in ends_of_paths for b in ends_of_paths if a < b}
            else:
                links |= {(variable, other, None) for other in ends_of_paths if (variable, other) not in direct}
        return links, shared
