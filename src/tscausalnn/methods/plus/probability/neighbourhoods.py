"""Show the network the table: a small one whole, and a large one a neighbourhood at a time.

A neighbourhood holds some variables, its core, and every cause that the search suspects for them. A pair's log odds are
the mean over the neighbourhoods that hold it with an end in the core.

The network allows for chance among the m variables that it sees, but those were picked from n for seeming related. So

    P(link) = the network's · (1 - (1 - m / n) · the pair's local false discovery rate among all pairs),

which is the network's own where m = n, and for a pair with no evidence is its prior spread over the whole table.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from tscausalnn.core.fit import Problem
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.constants import Probability
from tscausalnn.methods.plus.inference.error_rate import local_rates
from tscausalnn.methods.plus.inference.pair_tests import alone_p_values, pair_p_values, pair_pool
from tscausalnn.methods.plus.inference.verdict import Verdict
from tscausalnn.methods.plus.probability.evidence import gather, take_statistics
from tscausalnn.methods.plus.probability.excerpt import Excerpt
from tscausalnn.methods.plus.probability.from_search import Found
from tscausalnn.methods.plus.probability.network import Logits, bytes_a_pair, trained_members, weigh_together
from tscausalnn.methods.plus.probability.posterior import Posterior, condition
from tscausalnn.methods.plus.search.prices import REQUIRED, Prices
from tscausalnn.utils.device import in_threads


@dataclass(frozen=True)
class Weighed:
    """What the network made of the pairs on offer.

    Attributes:
        logits: By pair. Those that it did not see have the odds that are `usual` where no link was on offer.
        alone: [pair], from `alone_p_values`.
        share: m / n.
    """

    logits: Logits
    alone: np.ndarray
    usual: float
    share: float


def weigh_pairs(
    problem: Problem, designs: Designs, excerpt: Excerpt, found: Found, verdict: Verdict, skew: bool
) -> Weighed:
    pairs, lags, constants = designs.candidates.pairs, designs.candidates.lags, designs.common.constants.probability
    groups = list(neighbourhoods(_suspects(designs, found, verdict), lags, constants))
    sums, times = [*np.zeros((3, len(pairs))), np.zeros((len(pairs), lags))], np.zeros(len(pairs))
    alone, unsuspected = np.ones(len(pairs)), [np.full(1, constants.usual_chance)]

    def weigh(members: np.ndarray) -> tuple[Logits, np.ndarray]:
        near, among = excerpt.among(members), found.among(members, pairs)
        seen = take_statistics(near, among, constants)
        return weigh_together(gather(near, seen, among, skew), trained_members()), alone_p_values(seen)

    weighed = in_threads(weigh, [members for members, _ in groups], constants.most_rows)
    for done, ((members, is_core), (logits, p)) in enumerate(zip(groups, weighed, strict=True)):
        problem.progress("Weighing", done, len(groups))
        at = pairs.find(members[:, None], members)
        is_judged = (is_core | is_core[:, None]) & (at >= 0)
        for total, odds in zip(sums, logits, strict=True):
            total[at[is_judged]] += odds[is_judged]
        times[at[is_judged]] += 1
        alone[at[is_judged]] = p[is_judged]
        unsuspected.append(expit(logits.one_way[(at < 0) & is_core]))
    usual = float(np.concatenate(unsuspected).mean())
    unseen = logit(usual), 2 * logit(usual), logit(usual), -np.log(lags)
    means = (
        np.where(times > 0, total.T / np.maximum(times, 1), odds).T for total, odds in zip(sums, unseen, strict=True)
    )
    share = float(np.mean([len(members) for members, _ in groups])) / pairs.variables
    return Weighed(Logits(*means), alone, usual, share)


def posterior_of(problem: Problem, designs: Designs, prices: Prices, verdict: Verdict, weighed: Weighed) -> Posterior:
    """Given the user's constraints, and the pairs that the network was not shown."""
    candidates, pairs, columns = designs.candidates, designs.candidates.pairs, prices.tariff.columns
    is_offered, is_required = (
        candidates.by_pair(cells) for cells in (candidates.is_link, prices.link_costs == REQUIRED)
    )
    is_allowed = problem.allowed[columns[pairs.cause], columns[pairs.effect]]
    is_open = np.where(is_offered, candidates.by_pair(verdict.link_costs < np.inf), is_allowed)
    posterior = condition(weighed.logits, pairs, is_open, is_required)
    posterior = replace(posterior, lags=posterior.lags * is_offered, elsewhere=weighed.usual * weighed.share)
    if weighed.share == 1:
        return posterior
    p = pair_p_values(designs, prices, [verdict.equations], weighed.alone, np.zeros_like(is_open))
    by_chance, is_given = np.zeros(len(pairs)), np.asarray(is_required.any(axis=1))
    is_free = ~(pairs.is_self | is_given | is_given[pairs.reverse])
    by_chance[is_free] = local_rates(p[is_free], max(pair_pool(problem, pairs.variables), int(is_free.sum())))
    return posterior.times(1 - (1 - weighed.share) * by_chance)


def neighbourhoods(
    suspects: list[set[int]], lags: int, constants: Probability
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(members, whether each is of the core). Each grows by the member whose `suspects` add the fewest others."""
    count, affordable = len(suspects), int(np.sqrt(constants.most_bytes / bytes_a_pair(lags)))
    if count <= min(constants.most_variables, affordable):
        yield np.arange(count), np.ones(count, bool)
        return
    # In a dense graph, a small one would lack most of what explains its outer members.
    size = max(constants.neighbourhood, round(constants.members_per_suspect * sum(map(len, suspects)) / count))
    size = min(size, max(constants.most_variables, constants.neighbourhood), affordable)
    waiting = dict.fromkeys(range(count))
    while waiting:
        members, core = set[int](), list[int]()
        while waiting:
            near = sorted(members & waiting.keys()) or [next(iter(waiting))]
            best = min(near, key=lambda variable: len(suspects[variable] - members))
            if len(grown := members | suspects[best] | {best}) > max(size, len(members)) and core:
                break
            members = grown
            core.append(best)
            del waiting[best]
        # The network learns what is usual from the table, so the last few are given company.
        others = (variable for variable in range(count) if variable not in members)
        ordered = np.array(sorted([*members, *islice(others, max(size // 2 - len(members), 0))]))
        yield ordered, np.isin(ordered, core)


def _suspects(designs: Designs, found: Found, verdict: Verdict) -> list[set[int]]:
    """For each effect, the causes that any of its equations held, and the few that came closest."""
    candidates, constants = designs.candidates, designs.common.constants.probability
    suspects = [set[int]() for _ in candidates.links]
    pairs, links = candidates.pairs, found.links
    is_held = (links["searched"] + links["strength"] > 0).any(axis=1)
    closeness = candidates.by_pair(verdict.net / np.maximum(verdict.link_costs, 1)).max(axis=1)
    is_close = ~is_held & ~pairs.is_self & (closeness > constants.near_miss)
    for pair in np.flatnonzero(is_held).tolist():
        suspects[pairs.effect[pair]].add(int(pairs.cause[pair]))
    room = np.full(len(suspects), constants.most_near_misses)
    for pair in np.flatnonzero(is_close)[np.argsort(-closeness[is_close], kind="stable")].tolist():
        if room[effect := pairs.effect[pair]]:
            suspects[effect].add(int(pairs.cause[pair]))
            room[effect] -= 1
    return suspects
