"""Lag windows over a panel, for the methods that need every input of every row."""

from dataclasses import dataclass

import numpy as np

from tscausalnn.core.panel import Panel
from tscausalnn.methods.windows.imputation import draw_missing
from tscausalnn.methods.windows.moments import lag_windows, window_moments
from tscausalnn.stats.levels import standardise
from tscausalnn.utils.device import threads_for
from tscausalnn.utils.memory import check_memory
from tscausalnn.utils.notes import to_check

# A variable seen less often than this gives too poor a model to draw its gaps from.
_MIN_SHARE_TO_DRAW = 0.5
_COMPARABLE_SPREADS = 10


@dataclass(frozen=True, eq=False)
class Windows:
    """A scaled, gapless series and the rows that end a window. Windows are cut on demand.

    Flattened, a window's input `lag * n + variable` is that variable `lag` steps back; the present comes first.

    Attributes:
        values: [row, variable], without the runs' own levels.
        observed: bool [row, variable]; False where the value was filled in.
        drawn: bool [variable]; whether its gaps hold draws. Those of a mostly empty variable hold its mean.
        draws: [draw, cell], several fillings of the cells `~observed & drawn`. `values` holds the last.
        rows: The rows to be explained. Each has `max_lag` earlier steps of its own run directly above it.
    """

    values: np.ndarray
    observed: np.ndarray
    drawn: np.ndarray
    draws: np.ndarray
    rows: np.ndarray
    max_lag: int
    notes: tuple[str, ...]

    @property
    def variables(self) -> int:
        return self.values.shape[1]

    @property
    def inputs(self) -> int:
        return self.variables * (self.max_lag + 1)

    def flat(self, rows: np.ndarray) -> np.ndarray:
        """[window, input] for the windows that end at `rows`."""
        return lag_windows(self.values, rows, self.max_lag)

    def covariance(self) -> np.ndarray:
        """[input, input], over all windows and all draws."""
        values, total = self.values.copy(), np.zeros((self.inputs, self.inputs))
        for draw in self.draws:
            values[~self.observed & self.drawn] = draw
            mean, products = window_moments(values, self.rows, self.max_lag)
            total += products - np.outer(mean, mean)
        return total / len(self.draws)

    def undrawn_share(self) -> np.ndarray:
        """[input, variable]: the share of windows in which neither that input nor that present value is a draw."""
        if not self.drawn.any():
            return np.ones((self.inputs, self.variables))
        return window_moments((self.observed | ~self.drawn).astype(float), self.rows, self.max_lag)[1][
            :, : self.variables
        ]


def make_windows(panel: Panel, max_lag: int, seed: int, scaling: str = "standard") -> Windows:
    """Take away the runs' levels, fill the gaps and scale.

    Args:
        scaling: "standard" for unit variance, "range" for a range of 1, "none" for the data's units, or "auto", which
            keeps the ratios of the variables' spreads if they are comparable and is otherwise "standard".
    """
    rows = panel.target_rows(max_lag)
    check_memory(4 * panel.values.nbytes, "use fewer rows or variables")
    observed = ~np.isnan(panel.values)
    standard = standardise(panel.values.T, panel)
    values, spreads = np.nan_to_num(standard.values.T.copy()), standard.spread
    complete = observed.all(axis=0)
    sparse = observed[observed.any(axis=1)].mean(axis=0) < _MIN_SHARE_TO_DRAW
    drawn = ~complete & ~sparse
    draws, notes = np.zeros((1, 0)), []
    if drawn.any():
        modelled = sorted(np.flatnonzero(~sparse), key=lambda i: panel.names[i])  # the same draws in any column order
        explained = np.flatnonzero(panel.is_target & (panel.history >= max_lag))
        with threads_for(2.0 * values.size * values.shape[1] * (max_lag + 1)):
            draws = draw_missing(values[:, modelled], ~observed[:, modelled], explained, max_lag, seed)
        row, place = np.nonzero(~observed[:, modelled])
        draws = draws[:, np.lexsort((np.take(modelled, place), row))]
        values[~observed & drawn] = draws[-1]
        notes.append(
            f"{(~observed[:, drawn]).sum():,} missing values were drawn from a linear model of the values around them."
        )
    if sparse.any():
        names = ", ".join(panel.names[i] for i in np.flatnonzero(sparse))
        notes.append(to_check(f"Mostly empty, so gaps were set to the mean and links are weakened: {names}."))
    factors = np.ones(len(spreads))
    least = spreads.min(where=spreads > 0, initial=np.inf)
    if scaling == "range":
        factors /= np.where(spreads > 0, np.ptp(values, axis=0), 1)
    elif scaling == "none":
        factors = spreads
    elif scaling == "auto" and spreads.max() <= _COMPARABLE_SPREADS * least:
        factors = spreads / least
        notes.append("The variables kept their relative sizes, on which this method's same-step directions depend.")
    elif scaling == "auto":
        notes.append("The variables' sizes differ widely, so they were standardised; same-step directions are unsure.")
    values *= factors
    draws *= factors[np.nonzero(~observed & drawn)[1]]
    return Windows(values, observed, drawn, draws, rows, max_lag, tuple(notes))


def by_link(array: np.ndarray, variables: int) -> np.ndarray:
    """[input, effect] rearranged as [cause, effect, lag]."""
    return array.reshape(-1, variables, array.shape[1]).transpose(1, 2, 0)


def by_input(array: np.ndarray) -> np.ndarray:
    """[cause, effect, lag] rearranged as [input, effect]."""
    return array.transpose(2, 0, 1).reshape(-1, array.shape[1])
