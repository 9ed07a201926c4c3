"""The error that users are meant to see, and the check of a setting's value."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the culprit and the way out, in one line."""


@dataclass(frozen=True)
class Range:
    """The values that a setting takes: some words, and numbers of one type that pass a test."""

    wanted: str
    number: type = float
    holds: Callable[[float], bool] = lambda _: False
    words: tuple[str | bool, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        """The value as a plain Python one, or an `InputError` that says what is wanted."""
        value = value.item() if getattr(value, "shape", None) == () else value
        if isinstance(value, str | bool) and value in self.words:
            return value
        is_number = isinstance(value, Integral if self.number is int else Real) and not isinstance(value, bool)
        if not (is_number and self.holds(value) and abs(value) < math.inf):
            raise InputError(f"{name} must be {self.wanted}, not {value!r}.")
        return self.number(value)


def whole_number(value: Any, name: str, lowest: int, highest: int) -> int:
    """The value as an int, or an `InputError` that gives the range."""
    return Range(f"a whole number from {lowest} to {highest:,}", int, lambda x: lowest <= x <= highest).check(
        name, value
    )
