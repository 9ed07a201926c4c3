"""Which worlds the network learns from. This mixture is the prior behind every probability."""

from typing import NamedTuple

ROUNDS = 480

# Worlds a round: at the kind's usual sizes, and with only two to four variables. Small tables are the commonest in use,
# and the cheapest to fit, but each has few pairs to learn from.
MIXTURE = {
    "structural": (7, 5),
    "textbook": (3, 0),
    "feedback": (2, 1),
    "spread": (2, 1),
    "sharp": (2, 0),
    "instant": (1, 1),
    "prices": (1, 1),
    "faint": (1, 0),
    "unrelated": (2, 2),
    "markets": (1, 2),
    "business": (1, 1),
    "diary": (1, 1),
    "events": (1, 1),
    "passing": (1, 1),
    "neighbours": (1, 1),
    "population": (2, 1),
    "leaky": (4, 2),
    "climate": (2, 0),
    "flow": (1, 0),
    "reactions": (1, 0),
    "genes": (1, 0),
    "haemodynamic": (2, 0),
    "plant": (1, 1),
    "control": (1, 0),
    "logic": (1, 0),
    "servers": (1, 0),
    "rivers": (1, 0),
}
_SEEDS_OF_SMALL, SEEDS_A_RUN = 10**6, 10**7


class Lesson(NamedTuple):
    """The arguments of `datasets.world`."""

    kind: str
    seed: int
    variables: int | None


def lessons(rounds, seed=0):
    """No two runs with different seeds share a world."""
    for kind, (usual, small) in MIXTURE.items():
        first = seed * SEEDS_A_RUN
        yield from (Lesson(kind, first + number, None) for number in range(rounds * usual))
        yield from (Lesson(kind, first + _SEEDS_OF_SMALL + number, 2 + number % 3) for number in range(rounds * small))
