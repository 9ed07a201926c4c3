"""The random parts that worlds are made of: wirings, shocks and signals."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.signal import lfilter

Shape = tuple[int, int]
T = TypeVar("T")
NOISES = ("normal", "normal", "normal", "normal", "uniform", "skewed", "heavy", "mixed")


class Size(NamedTuple):
    """What a world is asked for. It may have more variables, and no link is slower than `longest_lag` rows."""

    variables: int
    rows: int
    longest_lag: int


class Dice:
    """A random generator, with the draws that recur."""

    def __init__(self, seed: Sequence[int]) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """Uniform on a logarithmic scale."""
        return float(low * (high / low) ** self.rng.random())

    def whole(self, low: int, high: int) -> int:
        """Both ends included."""
        return int(self.rng.integers(low, max(low, high) + 1))

    def pick(self, *options: T) -> T:
        return options[self.whole(0, len(options) - 1)]

    def sign(self, positive: float = 0.5) -> int:
        return 1 if self.chance(positive) else -1

    def runs(self, rows: int, shortest: int, longest: int) -> Shape:
        """(runs, rows of each) for about `rows` in all."""
        length = min(round(self.scale(shortest, longest)), rows)
        return max(rows // length, 1), length

    def wiring(self, variables: int, two_way: float = 0.0, degrees: tuple[float, float] = (0.6, 3.0)) -> list[Shape]:
        """(cause, effect) pairs: at random, around hubs, or along a ring. Most run from a lower index to a higher."""
        degree = self.scale(*degrees)
        cause, effect = np.triu_indices(variables, 1)
        shape = self.pick("random", "random", "random", "hubs", "ring", "tree")
        if shape == "tree":
            pairs = [(self.whole(max(i - self.pick(1, 3, variables), 0), i - 1), i) for i in range(1, variables)]
            pairs = pairs if self.chance(0.6) else [(variables - 1 - b, variables - 1 - a) for a, b in pairs]
        else:
            odds = np.ones(len(cause))
            if shape == "hubs":
                odds = self.rng.pareto(1.5, variables)[cause] + 0.05
            elif shape == "ring":
                odds = 0.15 ** np.minimum(effect - cause, variables - effect + cause)
            is_linked = self.rng.random(len(odds)) < np.minimum(odds / odds.sum() * degree * variables, 0.8)
            pairs = list(zip(cause[is_linked].tolist(), effect[is_linked].tolist(), strict=True))
        backward = self.pick(0, 0, 0.15, 0.5)
        pairs = [pair[::-1] if self.chance(backward) else pair for pair in pairs]
        return pairs + [(b, a) for a, b in pairs if self.chance(two_way)]

    def noise(self, shape: Shape, kind: str = "normal") -> np.ndarray:
        """White, with a spread of about 1."""
        kind = self.pick(*NOISES[3:-1]) if kind == "mixed" else kind
        if kind == "uniform":
            return self.rng.uniform(-(3**0.5), 3**0.5, shape)
        if kind == "skewed":
            order = self.scale(0.5, 4)
            return (self.rng.gamma(order, size=shape) - order) / order**0.5
        return 0.75 * self.rng.standard_t(self.scale(2.2, 6), shape) if kind == "heavy" else self.rng.normal(size=shape)

    def smooth(self, shape: Shape, steps: float, kind: str = "normal") -> np.ndarray:
        """Noise of unit variance that takes that many steps to forget its past."""
        memory, white = np.exp(-1 / steps), self.noise(shape, kind)
        start = memory * self.rng.normal(size=(shape[0], 1))
        return np.asarray(lfilter([np.sqrt(1 - memory**2)], [1, -memory], white, zi=start)[0])

    def bursts(self, shape: Shape, rate: float) -> np.ndarray:
        """Zero but for a share `rate` of the steps, with a mean square of about 1."""
        return (self.rng.random(shape) < rate) * self.rng.lognormal(-0.5, 0.7, shape) / np.sqrt(rate)

    def switching(self, shape: Shape, on: float, off: float) -> np.ndarray:
        """1 and 0 in turn, for that many steps on average."""
        size = shape[0] * shape[1]
        spells = 1 + self.rng.exponential([off, on], (int(2 * size / (on + off)) + 20, 2)).ravel().astype(int)
        return np.resize(np.repeat(np.arange(len(spells)) % 2, spells), shape).astype(float)

    def steps(self, shape: Shape, length: float) -> np.ndarray:
        """Levels that hold for that many steps on average."""
        spell = np.cumsum(self.rng.random(shape) < 1 / length).reshape(shape)
        return np.asarray(self.rng.normal(size=spell.max() + 1)[spell])

    def season(self, shape: Shape, period: float) -> np.ndarray:
        """A cycle with an overtone."""
        angle = 2 * np.pi * np.arange(shape[1]) / period + self.between(0, 7)
        return np.broadcast_to(np.sin(angle) + self.between(0, 0.5) * np.sin(2 * angle + self.between(0, 7)), shape)

    def course(self, shape: Shape) -> np.ndarray:
        """The strength of a link that starts, stops, flips, fades or swings."""
        phase = np.linspace(0, 1, shape[1])
        switch = (phase > self.between(0.3, 0.7)).astype(float)
        swing = 0.5 + 0.5 * np.sin(self.between(3, 15) * phase + self.between(0, 7))
        return 1.3 * self.pick(switch, 1 - switch, 2 * switch - 1, 1 - phase, swing)
