"""The penalty of one equation. It knows nothing of the data.

    Σ cost of each link opened + Σ cost of each term at its depth + c · columns² / (rows - columns)

A link is paid for once, however many terms share it; `prices` sets the costs. The last part is for crowding: a column
makes the residual look smaller and so the next more telling, which on few rows would run away. It has the form of the
small-sample term of AICc (Hurvich and Tsai 1989).
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

# Compiled as part of the solver; on their own they are plain Python.
_kernel = register_jitable(no_cfunc_wrapper=True, error_model="numpy")


class Penalty(NamedTuple):
    """The prices of an equation.

    Attributes:
        term_cost: [term, depth], zero at depth 0.
        opens: [term, 2], indices into `link_cost`.
        crowding: [columns], for an equation of that many.
        users: [link], a work array: the terms in the equation that open each.
    """

    term_cost: np.ndarray
    opens: np.ndarray
    link_cost: np.ndarray
    crowding: np.ndarray
    users: np.ndarray


@_kernel
def make_penalty(
    term_cost: np.ndarray, opens: np.ndarray, link_cost: np.ndarray, crowding: float, rows: float, most_columns: int
) -> Penalty:
    """`crowding` is c as a share of the dearest link's cost."""
    dearest, users = 0.0, np.empty(len(link_cost), np.int64)
    for link in range(len(link_cost)):
        dearest, users[link] = max(dearest, link_cost[link]) if link_cost[link] < np.inf else dearest, 0
    by_columns = np.empty(most_columns + 1)
    for columns in range(most_columns + 1):
        by_columns[columns] = crowding * dearest * columns * columns / max(rows - columns, 1.0)
    return Penalty(term_cost, opens, link_cost, by_columns, users)


@_kernel
def marginal_link_costs(penalty: Penalty, depth: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` [term] with the cost of the links that no other term of the equation `depth` opens."""
    opens, users, link_cost = penalty.opens, penalty.users, penalty.link_cost
    for t in range(len(depth)):
        users[opens[t, 0]] = users[opens[t, 1]] = 0
    for t in range(len(depth)):
        users[opens[t, 0]] += depth[t] > 0
        users[opens[t, 1]] += depth[t] > 0
    for t in range(len(depth)):
        out[t] = 0.0
        for side in range(2):
            out[t] += link_cost[opens[t, side]] if users[opens[t, side]] == (depth[t] > 0) else 0.0


@_kernel
def total_penalty(penalty: Penalty, depth: np.ndarray, columns: int) -> float:
    marginal_link_costs(penalty, depth, np.empty(len(depth)))
    total = penalty.crowding[columns]
    for t in range(len(depth)):
        total += penalty.term_cost[t, depth[t]]
    for link in range(len(penalty.users)):
        total += penalty.link_cost[link] if penalty.users[link] else 0.0
    return total
