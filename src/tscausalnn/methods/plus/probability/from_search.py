"""What the search and its tests found, as evidence."""

from typing import NamedTuple

import numpy as np

from tscausalnn.core.pairs import Pairs
from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.basis.links import FREE
from tscausalnn.methods.plus.basis.terms import Role
from tscausalnn.methods.plus.inference.verdict import Verdict
from tscausalnn.methods.plus.search.stepwise import Selection
from tscausalnn.stats.regression import solve


class Found(NamedTuple):
    """Named float32 arrays.

    Attributes:
        links: [pair, lag], with `pairs` [pair] and `variables` [variable]; or, from `among`, [cause, effect, ...].
    """

    links: dict[str, np.ndarray]
    pairs: dict[str, np.ndarray]
    variables: dict[str, np.ndarray]

    def among(self, members: np.ndarray, pairs: Pairs) -> "Found":
        """For all pairs of some variables. A link that was not on offer shows as one that chance did not favour."""
        at = pairs.find(members[:, None], members)
        links = {name: np.where(at[..., None] < 0, 0, array[at]) for name, array in self.links.items()}
        by_pair = {name: np.where(at < 0, 0, array[at]) for name, array in self.pairs.items()}
        read = self.variables["read"][members]
        links["measured"] = np.where(links["offered"] > 0, links["measured"], np.outer(read, read)[..., None])
        return Found(links, by_pair, {name: array[members] for name, array in self.variables.items()})


def search_findings(designs: Designs, searched: list[Selection], verdict: Verdict) -> Found:
    """`searched` are the equations before the tests."""
    candidates, common, count = designs.candidates, designs.common, designs.candidates.variables
    names = ("strength", "searched", "columns", "product", "varying", "shock", "slope")
    by_link = {name: np.zeros(len(candidates.cause), np.float32) for name in names}
    roles = {Role.PRODUCT: "product", Role.VARYING: "varying", Role.SHOCK: "shock"}
    added = np.zeros((2, len(candidates.pairs)), np.float32)
    by_variable: dict[str, np.ndarray] = {
        name: np.zeros(count, np.float32) for name in ("unexplained", "driven", "timed")
    }
    for effect, (equation, row) in enumerate(zip(verdict.equations, candidates.rows, strict=True)):
        design, selection = designs[effect], equation.selection
        terms, own, owner = design.terms, design.own_column(effect), design.terms.owner[selection.columns]
        by_link["strength"][row][list(equation.strength)] = list(equation.strength.values())
        by_link["searched"][row][terms.opens[searched[effect].used]] = 1
        opens, role = terms.opens[owner], terms.role[owner].tolist()
        np.add.at(by_link["columns"][row], opens, 1)
        for kind in roles.keys() & role:
            by_link[roles[kind]][row][opens[np.equal(role, kind)]] = 1
        causes, by_lag = design.links.by_cause
        first_lags = by_lag[:, 1 : 1 + common.constants.probability.deepest]
        by_link["slope"][row][:-1], spread, left = _straight_tests(design, own, selection.columns, first_lags)
        added[:, candidates.pairs.find(causes, effect)] = spread
        by_variable["unexplained"][effect] = left / (design.gram[own, own] + 1e-30)
        by_variable["driven"][effect] = Role.HIDDEN in role
        by_variable["timed"][effect] = role.count(Role.CLOCK)
    by_link |= {
        "net": verdict.net,
        "stands": verdict.stands,
        "measured": verdict.measured / len(common.rows),
        "offered": candidates.is_link,
    }
    basis = common.basis
    by_variable |= {
        "logarithmic": basis.is_logarithmic,
        "read": np.ones(count) if basis.readings is None else basis.readings.mean(axis=1),
        "rows": np.full(count, len(common.rows)),
        "inflation": np.full(count, common.inflation),
    }
    pairs = {"all_lags": added[0], "lag_sum": added[1], "arrow_margin": verdict.arrow_margins}
    groups = {name: candidates.by_pair(array) for name, array in by_link.items()}, pairs, by_variable
    return Found(*({name: array.astype(np.float32) for name, array in group.items()} for group in groups))


def _straight_tests(
    design: Design, own: int, used: np.ndarray, block: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Signed t-statistics of straight lines beside an equation's columns, and the equation's residual sum of squares.

    They are [link] for each link alone, and [2, cause] for those of a `block` [cause, lag] that are not used: the
    root of their joint Wald statistic, and the t of their sum. An effect that is spread thin shows only there.
    """
    links, gram = design.links, design.gram
    lines, of_used = design.terms.start[: links.count], gram.take(used, axis=0)
    cross, sizes = of_used.take(lines, axis=1), gram.diagonal().take(lines)
    inverse = solve(of_used.take(used, axis=1), np.eye(len(used)))
    through, beta = inverse @ cross, inverse @ of_used[:, own]
    left = max(gram[own, own] - beta @ of_used[:, own], 1e-9 * gram[own, own], 1e-30)
    spread = np.sqrt(left / max(design.effective_rows - len(used) - 1, 1))
    score, floor = (gram[own, lines] - beta @ cross) / spread, 1e-6 * np.abs(sizes) + 1e-20
    t = score / np.sqrt(np.maximum(sizes - np.einsum("ul,ul->l", cross, through), 0) + floor)
    at = lines.searchsorted(used)
    is_line = lines.take(at, mode="clip") == used
    t[at[is_line]] = (beta / np.sqrt(np.abs(inverse.diagonal())))[is_line] / spread

    is_offered = block != FREE
    score = score[block] * is_offered
    moments = gram[lines[block][:, :, None], lines[block][:, None]]
    moments -= cross.T[block] @ through.T[block].swapaxes(1, 2)
    moments = moments * is_offered[:, None] * is_offered[..., None] + floor[block][:, None] * np.eye(block.shape[1])
    wald = (score * np.linalg.solve(moments, score[..., None])[..., 0]).sum(axis=1)
    summed = score.sum(axis=1) / np.sqrt(np.abs(moments.sum(axis=(1, 2))) + 1e-20)
    return t, np.array([np.sqrt(np.abs(wald)), summed]), left
