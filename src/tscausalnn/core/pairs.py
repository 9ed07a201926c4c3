"""Some of the ordered pairs of variables, and arrays over them. Thousands of variables have too many to hold all."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs by cause and then by effect. `keys` [pair] are cause · variables + effect, rising."""

    keys: np.ndarray
    variables: int

    @staticmethod
    def of(cause: np.ndarray, effect: np.ndarray, variables: int) -> "Pairs":
        keys = np.sort(cause * variables + effect)
        return Pairs(keys[np.diff(keys, prepend=-1) > 0], variables)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def cause(self) -> np.ndarray:
        return self.keys // self.variables

    @cached_property
    def effect(self) -> np.ndarray:
        return self.keys % self.variables

    @cached_property
    def reverse(self) -> np.ndarray:
        """Where each pair's reverse lies. Indexing by it does what transposing does to a matrix."""
        return self.find(self.effect, self.cause)

    @cached_property
    def is_self(self) -> np.ndarray:
        return np.asarray(self.cause == self.effect)

    def find(self, cause: Any, effect: Any) -> np.ndarray:
        """Where some pairs lie, or -1."""
        key = cause * self.variables + effect
        at = self.keys.searchsorted(key)
        return np.where(self.keys.take(at, mode="clip") == key, at, -1)

    def matrix(self, values: np.ndarray, absent: Any = 0) -> np.ndarray:
        """[pair, ...] as [cause, effect, ...]."""
        shape = (self.variables, self.variables, *values.shape[1:])
        # Zeros take no memory until they are written to.
        result = np.zeros(shape, values.dtype) if absent == 0 else np.full(shape, absent, values.dtype)
        result[self.cause, self.effect] = values
        return result


@dataclass(frozen=True, eq=False)
class SparseArray:
    """An array [cause, effect, ...] that holds `values` [pair, ...] at the pairs `keys`, and is `absent` elsewhere.

    It is indexed by a cause and an effect, or arrays of them, and `numpy.asarray` gives the whole.
    """

    keys: np.ndarray
    variables: int
    values: np.ndarray
    absent: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.variables, self.variables, *self.values.shape[1:])

    def __getitem__(self, at: tuple[Any, ...]) -> np.ndarray:
        pair = Pairs(self.keys, self.variables).find(*at[:2])
        values = np.array(self.values[pair, *at[2:]])
        is_absent = (pair < 0)[..., *[None] * (len(self.shape) - len(at))]
        np.copyto(values, self.absent, where=is_absent)
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(Pairs(self.keys, self.variables).matrix(self.values, self.absent), dtype)


PairArray = np.ndarray | SparseArray


def nonzero_cells(array: np.ndarray) -> tuple[np.ndarray, ...]:
    """`numpy.nonzero`, which is ten times as fast on flat truth values."""
    return np.unravel_index(np.flatnonzero(array.astype(bool, copy=False)), array.shape)


def pair_array(pairs: Pairs, values: np.ndarray, absent: float = 0) -> PairArray:
    """[pair, ...] as [cause, effect, ...]; sparse if that at least halves it."""
    if 2 * len(pairs) > pairs.variables**2:
        return pairs.matrix(values, absent)
    return SparseArray(pairs.keys, pairs.variables, values, np.array(absent, values.dtype))
