"""What the user knows beforehand: forbidden links, required links and the variables of interest."""

import re
from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tscausalnn.utils.errors import InputError
from tscausalnn.utils.text import suggest

Link = tuple[str | None, str | None, int | None]
"""(cause, effect, lag) as the user names it; None is left open."""

Required = tuple[tuple[int, int, int | None], ...]


def matching(pattern: str | None, names: Sequence[str], role: str) -> list[int]:
    """The variables meant: all for None, the one so named, or else those that fit when * stands for any text."""
    if pattern is None:
        return list(range(len(names)))
    if pattern in names:
        return [names.index(pattern)]
    # Not fnmatch, to which the brackets in "flow [m3/s]" would be a set of letters.
    regex = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.DOTALL)
    if found := [index for index, name in enumerate(names) if regex.fullmatch(name)]:
        return found
    raise InputError(f"{role} names {pattern!r}, which matches no variable. {suggest(pattern, names)}")


def target_mask(targets: Sequence[str] | None, names: Sequence[str]) -> np.ndarray:
    """bool [variable]: whose drivers are wanted."""
    wanted = np.full(len(names), targets is None)
    for pattern in targets or ():
        wanted[matching(pattern, names, "targets")] = True
    return wanted


def allowed_links(forbid: Sequence[Link], names: Sequence[str], max_lag: int) -> np.ndarray:
    """bool [cause, effect, lag]: False for forbidden links and for a variable's own present value."""
    allowed = np.ones((len(names), len(names), max_lag + 1), dtype=bool)
    np.fill_diagonal(allowed[:, :, 0], False)
    for cause, effect, lag in forbid:
        causes, effects = np.ix_(matching(cause, names, "forbid"), matching(effect, names, "forbid"))
        allowed[causes, effects, slice(None) if lag is None else slice(lag, lag + 1)] = False
    return allowed


class Pool(NamedTuple):
    """The allowed links between different variables.

    Attributes:
        by_lag: How many there are at each lag, and `links` in all, counting a same-step pair as one.
        is_open: bool [cause, effect], the pairs that have one.
    """

    by_lag: np.ndarray
    links: int
    is_open: np.ndarray


def count_candidates(allowed: np.ndarray) -> Pool:
    by_lag, is_open = np.zeros(allowed.shape[2], np.int64), np.zeros(allowed.shape[:2], bool)
    for lag in reversed(range(len(by_lag))):
        np.fill_diagonal(at_lag := allowed[:, :, lag].copy(), False)
        by_lag[lag] = np.count_nonzero(at_lag)
        is_open |= at_lag
    return Pool(by_lag, int(np.count_nonzero(at_lag | at_lag.T) // 2 + by_lag[1:].sum()), is_open)


def required_links(require: Sequence[Link], names: Sequence[str], allowed: np.ndarray, targets: np.ndarray) -> Required:
    """The required links by index, checked against the other constraints and against each other."""
    links: dict[tuple[int, int, int | None], None] = {}
    for cause, effect, lag in require:
        if cause is None or effect is None:
            raise InputError(f"require needs a cause and an effect in {(cause, effect, lag)}. Write '*' for every one.")
        pairs = list(product(matching(cause, names, "require"), matching(effect, names, "require")))
        for i, j in pairs:
            # A pattern that covers both ends does not ask for a variable to drive itself at the same step.
            if (i, lag) != (j, 0) or len(pairs) == 1:
                _check_possible(i, j, lag, names, allowed, targets)
                links[i, j, lag] = None
    _check_acyclic([(i, j) for i, j, lag in links if lag == 0 or not allowed[i, j, 1:].any()], names)
    with_lag = {(i, j) for i, j, lag in links if lag is not None}
    return tuple((i, j, lag) for i, j, lag in links if lag is not None or (i, j) not in with_lag)


def fix_required_lags(
    required: Required,
    fixed: np.ndarray,
    allowed: np.ndarray,
    merit: Callable[[int, int, int, np.ndarray], Any],
    names: Sequence[str],
) -> np.ndarray:
    """`fixed`, bool [cause, effect, lag], with the best lag added for each pair that was required without one.

    Args:
        merit: Takes a cause, an effect, a lag and the links fixed so far; larger is better.
    """
    fixed = fixed.copy()
    pairs = sorted((cause, effect) for cause, effect, lag in required if lag is None)
    # Those that can only be same-step links go first, so that no other choice closes a cycle on them.
    for cause, effect in sorted(pairs, key=lambda pair: allowed[pair][1:].any()):
        lags = np.flatnonzero(allowed[cause, effect]).tolist()
        lags = [lag for lag in lags if lag or not descendants(fixed[:, :, 0], effect)[cause]]
        if not lags:
            raise InputError(
                f"The required link {names[cause]!r} -> {names[effect]!r} has no lag left; "
                "raise max_lag or drop a constraint."
            )
        merits = [merit(cause, effect, lag, fixed) for lag in lags]
        fixed[cause, effect, lags[merits.index(max(merits))]] = True
    return fixed


def descendants(links: np.ndarray, variable: int) -> np.ndarray:
    """bool [variable]: the variable itself, and all that `links` [cause, effect] lead to from it."""
    reached = np.arange(len(links)) == variable
    while (more := links[reached].any(axis=0) & ~reached).any():
        reached |= more
    return reached


def _check_possible(
    cause: int, effect: int, lag: int | None, names: Sequence[str], allowed: np.ndarray, targets: np.ndarray
) -> None:
    link = f"The required link {names[cause]!r} -> {names[effect]!r}{'' if lag is None else f' at lag {lag}'}"
    max_lag = allowed.shape[2] - 1
    if lag is not None and lag > max_lag:
        raise InputError(f"{link} lies beyond max_lag={max_lag}. Raise max_lag.")
    if cause == effect and 0 in (lag, max_lag):
        raise InputError(f"{link} has a variable drive itself at the same step. It needs a lag of 1 or more.")
    if not allowed[cause, effect, slice(None) if lag is None else lag].any():
        raise InputError(f"{link} is also forbidden. Take it out of forbid or of require.")
    if not targets[effect]:
        raise InputError(f"{link} does not end in a target. Add {names[effect]!r} to targets.")


def _check_acyclic(pairs: list[tuple[int, int]], names: Sequence[str]) -> None:
    order: TopologicalSorter[str] = TopologicalSorter()
    for cause, effect in pairs:
        order.add(names[effect], names[cause])
    try:
        order.prepare()
    except CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise InputError(f"The required same-step links form a cycle: {cycle}. Drop one or give it a lag.") from None
