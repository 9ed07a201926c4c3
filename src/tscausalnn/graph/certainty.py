"""What the links' probabilities come to: which links are sure, and how many are expected to be wrong."""

import math

import pandas as pd

from tscausalnn.core.fit import SURE as SURE
from tscausalnn.utils.text import counted


def probability_text(probability: float) -> str:
    """Two decimals, rounded down, so that no link reads as surer than it is."""
    return f"{math.floor(100 * probability + 1e-9) / 100:.2f}"


def expected_wrong(links: pd.DataFrame) -> str | None:
    """A sentence on some rows of an edge table; None if no link between variables has a probability.

    The lags of a pair share one probability, so they count as one link.
    """
    between = links[(links.cause != links.effect) & (links.kind != "confounded")]
    chances = between.drop_duplicates(["cause", "effect", "kind"]).probability.dropna()
    if chances.empty:
        return None
    wrong = (1 - chances).sum()
    amount = "under 0.1" if wrong < 0.1 else f"about {wrong:,.1f}"
    return f"Expected to be wrong: {amount} of the {counted(len(chances), 'link')} shown, with lags merged."
