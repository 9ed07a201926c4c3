"""A table of time series together with the graph behind it."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Dataset:
    """Data with a known graph.

    Attributes:
        data: One row a time step, one column a variable.
        truth: The true links, with the columns cause, effect and lag. The lag is missing where only the pair is known.
        max_lag: The lag to search up to.
        confounded: The pairs that are known to share an unmeasured cause.
    """

    data: pd.DataFrame
    truth: pd.DataFrame
    max_lag: int
    name: str
    confounded: tuple[tuple[str, str], ...] = ()

    def __repr__(self) -> str:
        rows, columns = self.data.shape
        return f"<Dataset {self.name}: {rows:,} rows, {columns} columns, {len(self.truth)} links, lag {self.max_lag}>"


def truth_table(links: Iterable[tuple[str, str, int | None]]) -> pd.DataFrame:
    """(cause, effect, lag) triples in the form of `Dataset.truth`."""
    return pd.DataFrame(list(links), columns=["cause", "effect", "lag"]).astype({"lag": "Int64"})
