"""Which links each equation is offered: all in a small table, and otherwise a shortlist.

An equation is fitted on its list, what it leaves is screened against all links, and the best join the list, until none
would enter (Fan and Lv 2008, iterated). A last screen looks for what has no effect on the mean: the factors of a
product, and links that change over time. Time and memory then grow with the links, and not with their square.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np

from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.designs import Designer
from tscausalnn.methods.plus.basis.links import Candidates, Links
from tscausalnn.methods.plus.inference.weighting import efficient_score
from tscausalnn.methods.plus.search.prices import Tariff
from tscausalnn.methods.plus.search.stepwise import Selection
from tscausalnn.methods.plus.search.structure import two_views
from tscausalnn.methods.plus.survey.correlations import EVEN, LEVEL, SURPRISE, Correlations, blocks
from tscausalnn.model.columns import lagged
from tscausalnn.stats.periods import stretches
from tscausalnn.utils.device import in_threads


def offer_links(designer: Designer, tariff: Tariff, progress: Progress = no_progress) -> Candidates:
    count, lags = len(tariff.columns), len(tariff.between)
    if not designer.constants.shortlists.are_needed(count * lags, designer.basis.layout.channels):
        return Candidates([Links(np.arange(count * lags), lags)] * count)
    shortlists = Shortlists(designer, tariff)
    shortlists.draw_up(np.arange(count), progress)
    return shortlists.candidates()


class Shortlists:
    """Links are held by their `Links.numbers`.

    Attributes:
        used: For each effect, the links that its equation took, with or without the present on offer; largest first.
        listed: Those, and the others that it is to be offered.
    """

    def __init__(self, designer: Designer, tariff: Tariff) -> None:
        self.designer, self.tariff, self.constants = designer, tariff, designer.constants.shortlists
        self.count, self.lags = len(tariff.columns), len(tariff.between)
        self.screen = Correlations(designer, self.lags)
        self.used, self._given = [list[int]() for _ in range(self.count)], [set[int]() for _ in range(self.count)]
        for effect, given in enumerate(self._given):
            given.update(self._numbers(effect, range(self.constants.own_lags + 1)))
        for cause, effect, lag in tariff.required:
            self._given[effect].update(self._numbers(cause, range(self.lags) if lag is None else [lag]))
        self.listed = [set(given) for given in self._given]
        # Nothing is forbidden but each variable's own present, as a rule.
        self._forbids = tariff.allowed.size - np.count_nonzero(tariff.allowed) > len(tariff.allowed)

    def draw_up(self, effects: np.ndarray, progress: Progress = no_progress) -> None:
        """Make the lists of some effects."""
        basis, rows, rounds = self.designer.basis, self.designer.rows, self.constants.rounds
        most = self.designer.constants.search.sample_rows
        sample, read = stretches(rows, most, self.constants.stretches, self.lags - 1)
        # The first round finds the strong links, for which a sample will do.
        quick = self.screen.on(sample, read)
        self._offer(quick, {effect: [quick.inputs[SURPRISE, effect, quick.rows]] for effect in effects.tolist()})
        changing = effects.tolist()
        for turn in range(rounds):
            progress("Screening", turn, rounds)
            before = [set(self.used[effect]) if turn else None for effect in changing]
            fits = zip(changing, before, list(in_threads(self._fit, changing, len(rows))), strict=True)
            left = {effect: views for effect, used, views in fits if set(self.used[effect]) != used}
            if not left or not (changing := self._offer(self.screen, left)):
                break
        quick = self.screen.on(sample, read)
        courses = basis.series[np.append(basis.trend[:2], basis.cycles[:1])[:, None], sample]
        for done, some in enumerate(parts := blocks(effects, max(self.count * self.lags // 2, len(rows)))):
            progress("Screening products", done, len(parts))
            self._add_weighted(some)
            self._add_products(some, quick, courses)

    def candidates(self) -> Candidates:
        """The lists, with what it takes to compare each link with its reverse."""
        listed, constants, lags = [set(own) for own in self.listed], self.constants, self.lags
        turned, linked, near = defaultdict(list), defaultdict(list), range(constants.near_lags + 1)
        for effect, (own, used) in enumerate(zip(self.listed, self.used, strict=True)):
            for rank, cause in enumerate(list(dict.fromkeys(number // lags for number in used))[: constants.leading]):
                listed[effect].update(self._numbers(cause, near))
                linked[cause].append((rank, effect))
            for rank, number in enumerate([*used, *sorted(own.difference(used))]):
                if number % lags == 0:
                    turned[number // lags].append((rank, effect))
        for cause, own in enumerate(listed):
            own.update(effect * lags for _, effect in sorted(turned[cause])[: constants.most_turned])
            own.update(*(self._numbers(effect, near) for _, effect in sorted(linked[cause])[: constants.leading]))
        return Candidates([Links(np.array(sorted(own)), lags) for own in listed])

    def _offer(self, screen: Correlations, left: dict[int, list[np.ndarray]]) -> list[int]:
        """List the best links for what some equations have `left`. Returns those that one would enter."""
        owners = np.array([effect for effect, views in left.items() for _ in views])
        residuals, entering = list(chain.from_iterable(left.values())), set[int]()
        for some in blocks(np.arange(len(owners)), max(self.count * self.lags // 2, len(screen.rows))):
            gains = screen.bent_gains(owners[some], np.array([residuals[at] for at in some]))
            for effect, (numbers, net) in zip(owners[some].tolist(), self._best(owners[some], gains), strict=True):
                self.listed[effect].update(numbers)
                entering.update([effect] if net > 0 else [])
        return sorted(entering)

    def _fit(self, effect: int) -> list[np.ndarray]:
        """Fit on the list, and keep on it only what came close. Returns the distinct residuals."""
        links, constants = Links(np.array(sorted(self.listed[effect])), self.lags), self.constants
        design, cost = self.designer.design(links, [effect]), self.tariff.costs(links.cause(), effect, links.lag())
        views = two_views(design, effect, cost)
        by_size = zip_longest(*(links.numbers[view.links_by_size(design)].tolist() for view in views))
        used = [number for number in dict.fromkeys(chain.from_iterable(by_size)) if number is not None]
        close = [
            links.numbers[_runners_up(design, view, constants.discount * cost)[: constants.runners_up]]
            for view in views
        ]
        # The lags of a smooth cause hide each other from the screen.
        beside = [
            self._numbers(n // self.lags, [n % self.lags - 1, n % self.lags + 1]) for n in used[: constants.leading]
        ]
        self.used[effect] = used
        self.listed[effect] = self._given[effect].union(used, *beside, *(numbers.tolist() for numbers in close))
        if np.array_equal(np.sort(views[0].columns), np.sort(views[1].columns)):
            del views[0]
        residuals = [design.residual(effect, view.columns, view.beta).astype(np.float32) for view in views]
        self.screen.inputs[SURPRISE, effect, design.rows] = residuals[-1] / (residuals[-1].std() + 1e-12)
        return residuals

    def _best(
        self, effects: np.ndarray, gain: np.ndarray, causes: int | None = None, price: float = 1, is_new: bool = True
    ) -> list[tuple[list[int], float]]:
        """For each row of `gain`: the links of the best few `causes`, best first, and the greatest gain beyond cost.

        Args:
            price: The share of its cost that a link pays.
            is_new: Leave out those on the list.
        """
        each, tariff, lags = np.arange(len(effects)), self.tariff, self.lags
        gain -= (price * tariff.between[:, None]).astype(np.float32)
        gain[each, :, effects] += price * (tariff.between - tariff.own)
        gain[each, 0, effects] = -np.inf
        if self._forbids:
            gain[~tariff.allowed[tariff.columns[:, None], tariff.columns[effects]].transpose(1, 2, 0)] = -np.inf
        for row, effect in zip(gain, effects.tolist() if is_new else (), strict=False):
            numbers = np.fromiter(self.listed[effect], np.int64)
            row[numbers % lags, numbers // lags] = -np.inf
        most = min(causes or self.constants.offers, self.count)
        depth = min(1 + lags // 8, self.constants.lags_per_offer)
        cause = np.argpartition(gain.max(axis=1), -most, axis=1)[:, -most:]
        by_lag = gain[each[:, None], :, cause]
        lag = np.argpartition(by_lag, -depth, axis=2)[..., -depth:]
        net = np.take_along_axis(by_lag, lag, axis=2).reshape(len(each), -1)
        numbers = (cause[..., None] * lags + lag).reshape(net.shape)
        bar, order = -np.inf if is_new else 0, np.argsort(-net, axis=1)
        return [
            (own[at[nets[at] > bar]].tolist(), nets[at[0]]) for own, nets, at in zip(numbers, net, order, strict=True)
        ]

    def _add_weighted(self, effects: np.ndarray) -> None:
        """Links that show only as finer curves, or on weighted rows."""
        designer, scores = self.designer, np.empty((len(effects), len(self.designer.rows)), np.float32)
        for row, effect in zip(scores, effects, strict=True):
            value, left = self.screen.inputs[LEVEL::SURPRISE, effect].take(designer.rows, axis=1).astype(float)
            fitted = value - left * (value @ left / len(left))
            row[:] = efficient_score(designer.basis, designer.rows, left, fitted, designer.constants)
        gains = self.screen.curved_gains(effects, scores, designer.basis)
        self._add(effects, gains, self.constants.runners_up, self.constants.discount)

    def _add_products(self, effects: np.ndarray, screen: Correlations, courses: np.ndarray) -> None:
        """Links that show only in the residual times another input, or times one of some `courses` in time."""
        rows, inputs, constants, limits = screen.rows, screen.inputs, self.constants, self.designer.constants.screening
        left = inputs[SURPRISE, effects].take(rows, axis=1)
        left /= 1.25 * np.abs(left).mean(axis=1, keepdims=True) + 1e-12
        left = left.clip(-limits.residual_clip, limits.residual_clip)
        for course in courses:
            self._add(effects, screen.by_lag(effects, left * course, LEVEL) ** 2, 2, limits.varying_discount)

        # A factor of a product marks the size of the residual even where it has no effect on its mean.
        marks = screen.by_lag(effects, np.abs(left) - np.abs(left).mean(axis=1, keepdims=True), EVEN)
        affordable = constants.most_anchored / (self.count * marks[0].size * len(rows))
        most = min(int(np.clip(affordable, limits.anchors // 2, limits.anchors)), marks[0].size)
        for row, effect in zip(marks, effects.tolist(), strict=True):
            numbers = np.array(self.used[effect][: most // 2], np.int64)
            row[numbers % self.lags, numbers // self.lags] = 1e9
        marks[np.arange(len(effects)), 0, effects] = -np.inf
        marks = marks.reshape(len(effects), -1)
        for lag, cause in zip(*np.divmod(np.argpartition(marks, -most)[:, -most:].T, self.count), strict=True):
            factor = lagged(inputs[LEVEL], cause, lag, rows).clip(-limits.input_clip, limits.input_clip)
            gains = screen.by_lag(effects, left * factor, LEVEL) ** 2
            for at in np.flatnonzero(self._add(effects, gains, 2, constants.partner_price)):
                self.listed[effects[at]].add(int(cause[at] * self.lags + lag[at]))

    def _add(self, effects: np.ndarray, gain: np.ndarray, causes: int, price: float) -> np.ndarray:
        """List the best links that gain that share of their cost. Says for which effects there was one."""
        best = self._best(effects, gain, causes, price, is_new=False)
        for effect, (numbers, _) in zip(effects.tolist(), best, strict=True):
            self.listed[effect].update(numbers)
        return np.array([bool(numbers) for numbers, _ in best])

    def _numbers(self, cause: int, lags: Iterable[int]) -> list[int]:
        return [cause * self.lags + lag for lag in lags if 0 <= lag < self.lags]


def _runners_up(design: Design, view: Selection, cost: np.ndarray) -> np.ndarray:
    """The links that gain more than their `cost` [link] and were left out, best first."""
    is_out = (view.terms < design.links.count) & (view.depth == 0)
    links, net = view.terms[is_out], view.gain[is_out] - cost[view.terms[is_out]]
    return np.asarray(links[np.argsort(-net)[: np.count_nonzero(net > 0)]])
