"""Links that no fit holds, but that the equations' residuals follow on some sides or in some members.

Such a link may be too faint on each side to be found there, or have a mean of zero. This only proposes: the tests come
later, and count every candidate that was looked at here.
"""

import numpy as np
from scipy.special import chdtrc

from tscausalnn.groups.regression import columns_of, impute_sparse_inputs
from tscausalnn.groups.sides import Side, orthonormal
from tscausalnn.groups.structure import Input, Structure
from tscausalnn.groups.study import Centred
from tscausalnn.utils.memory import check_memory

_LEVEL, _CHANCE_LINKS = 0.01, 0.5  # The most for one candidate, and what all may bring in by chance.
_MOST_ADDED = 8
_ROWS_PER_INPUT = 8
_IMPUTATION_ROUNDS = 10


class Screen:
    """Every variable at every lag, without what time explains, on each side's rows. `repeats` rows count as one."""

    def __init__(self, centred: Centred, sides: list[Side], allowed: np.ndarray, repeats: float) -> None:
        self.values = values = centred.standard
        self.states = centred.states
        self.is_held, self.sides, self.lags, self.repeats = centred.is_held, sides, allowed.shape[2], repeats
        self.level = min(_LEVEL, _CHANCE_LINKS / max(int(allowed.sum()), 1))
        check_memory(24 * values.size * self.lags, "lower max_lag or use fewer columns")
        self.candidates, self.is_missing = [], []
        for side in sides:
            columns = np.empty((len(values), self.lags, len(side.rows)), np.float32)
            for lag in range(self.lags):
                columns[:, lag] = side.without_time(values[:, side.rows - lag], np.ones(len(side.rows)))[0]
            self.candidates.append(columns.reshape(-1, len(side.rows)))
            self.is_missing.append(
                np.isnan(values)[:, side.rows - np.arange(self.lags)[:, None]].reshape(-1, len(side.rows))
            )

    def extend(self, structure: Structure, effect: int, inputs: list[Input], offered: np.ndarray) -> list[Input]:
        """`inputs`, and then one at a time the best of `offered` [cause, lag] while it stands out."""
        inputs, offered = list(inputs), offered.copy()
        room = int(np.median([len(side.rows) for side in self.sides])) // _ROWS_PER_INPUT - len(inputs)
        for _ in range(min(_MOST_ADDED, room)):
            for own in inputs:
                offered[own] = False
            chance, size = self._evidence(structure, effect, inputs)
            best = np.lexsort((-size, np.where(offered.ravel(), chance, 1)))[0]
            if not offered.ravel()[best] or chance[best] > self.level:
                break
            inputs.append(Input(*divmod(int(best), self.lags)))
        return inputs

    def _evidence(self, structure: Structure, effect: int, inputs: list[Input]) -> tuple[np.ndarray, np.ndarray]:
        """[candidate] the p-value of a score test, and its statistic, which tells apart those that underflow."""
        scores, by_member = [], []
        for side, candidates, is_missing in zip(self.sides, self.candidates, self.is_missing, strict=True):
            terms, y = structure.terms(effect, inputs), self.values[effect, side.rows]
            x, owners = columns_of(terms, self.values, self.states, side.rows)
            data = np.vstack([y, impute_sparse_inputs(x, owners, ~np.isnan(y), [side])[0]])
            is_whole = ~np.isnan(data).any(axis=0) & ~self.is_held[effect, side.rows]
            if is_whole.sum() <= len(data):
                continue
            data, spent = side.without_time(data, 1.0 * is_whole)
            axes = orthonormal(data[1:])
            residual = (data[0] - (axes @ data[0]) @ axes).astype(np.float32)
            noise = residual @ residual / max(is_whole.sum() - spent - len(axes), 1) * side.inflation + 1e-8
            known, axes = candidates if is_whole.all() else candidates * is_whole, axes.astype(np.float32)
            known = _impute_candidates(known, is_missing & is_whole, axes)
            total, along = np.einsum("ct,ct->c", known, known), known @ axes.T
            left = np.maximum(total - (along * along).sum(axis=1), 1e-4 * total + 1e-6)
            scores.append(known @ residual / np.sqrt(noise * left * self.repeats))
            if len(self.sides) == 1:
                products = (known - along @ axes) * residual
                by_member = (side.sums(products) ** 2 / (side.sums(products * products) + 1e-12)).T
        z = np.array(scores, float).reshape(len(scores), len(self.candidates[0]))
        size, count = (z * z).sum(axis=0), max(len(z), 1)
        chance = np.minimum(chdtrc(count, size), chdtrc(1, z.sum(axis=0) ** 2 / count))
        if len(by_member):
            chance = np.minimum(chance, chdtrc(len(by_member), np.sum(by_member, axis=0, dtype=float)))
        return chance, size


def _impute_candidates(candidates: np.ndarray, is_missing: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return `candidates` [candidate, row] with each gap predicted from the orthonormal `axes` of the inputs.

    Zeros in the gaps would drown what a candidate adds to inputs with which it is nearly collinear. Each round of EM
    shrinks the prediction's error by the missing share. The score test is valid after any number of them.
    """
    if not len(incomplete := np.flatnonzero(is_missing.any(axis=1))):
        return candidates
    result, imputed, is_missing = candidates.copy(), candidates[incomplete], is_missing[incomplete]
    for _ in range(_IMPUTATION_ROUNDS):
        np.copyto(imputed, (imputed @ axes.T) @ axes, where=is_missing)
    result[incomplete] = imputed
    return result
