"""Test only on what was measured.

An equation is fitted on the rows where its target was read and, as far as the rows allow, where its inputs were too.
Where an input still has gaps, its column is split in two:

    x = (x where measured, and its mean elsewhere)  +  (the last known value, where not measured)

Only the first part is the link's. The second is a fixed effect, a stand-in that is allowed for and never tested.
"""

from collections.abc import Sequence

import numpy as np

from tscausalnn.core.constraints import descendants
from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.basis.links import Candidates
from tscausalnn.model.columns import lagged

_CELLS = 2**22


class MeasuredRows:
    """The rows for an equation that has some `links`, strongest first.

    Args:
        complete: Whether to give up rows for the sake of complete ones.
        without: Rows to leave out.

    Attributes:
        nuisance: [row, effect], the patterns and the stand-ins; None if there are none.
        incomplete: The links that have gaps on these rows.
        is_whole: Whether these are all the design's rows, with nothing missing.
    """

    def __init__(
        self, design: Design, target: int, links: np.ndarray, complete: bool = True, without: Sequence[int] = ()
    ) -> None:
        self.design, self.target, self.rows, self.nuisance = design, target, design.rows, design.indicators
        self.incomplete, self.is_whole = links[:0], design.basis.readings is None and not without
        if self.is_whole:
            return
        constants, cause, own = (
            design.constants.gaps,
            design.links.cause,
            np.arange(design.links.count)[design.links.leaving(target)],
        )
        at = np.flatnonzero(design.is_measured(target, own[:1], design.rows)[0] & ~np.isin(design.rows, without))
        at = at if len(at) >= constants.fewest_rows else np.arange(len(design.rows))
        # A past that was mostly not measured leaves no link to show that it matters.
        if len(last := own[1:2]) and design.is_measured(target, last, design.rows[at]).mean() < constants.dense_share:
            links = np.append(last, links[links != last])
        has = design.is_measured(target, links, design.rows[at])
        if complete:
            keep = _complete(design, links, has)
            at, has = at[keep], has[:, keep]
        self.rows, self.incomplete = design.rows[at], links[~has.all(axis=1)]
        self.is_whole = len(at) == len(design.rows) and not len(self.incomplete)
        self.nuisance = None if design.indicators is None else design.indicators[at]
        # One stand-in a cause: it holds the values that were measured at other lags, and would take their evidence.
        first = np.unique(cause(links), return_index=True)[1]
        first = first[~has[first].all(axis=1) & (complete | (cause(links[first]) == target))]
        if len(first):
            from scipy.sparse import csr_array, hstack

            stand_ins = csr_array((design.matrix(design.terms.start[links[first]], self.rows) * ~has[first]).T)
            self.nuisance = stand_ins if self.nuisance is None else csr_array(hstack([stand_ins, self.nuisance]))

    @property
    def lacks_past(self) -> bool:
        """Whether the target's last value is missing on some of the rows."""
        return self.design.links.lags > 1 and self.design.links.at(self.target, 1) in self.incomplete

    def matrix(self, columns: np.ndarray, some: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[column, row] on all or `some` of the rows, with no value in it that was not measured."""
        design, rows = self.design, self.rows[some]
        x = design.matrix(columns, rows)
        if design.basis.readings is not None:
            opens = design.terms.opens[design.terms.owner[columns]]
            links, place = np.unique(opens, return_inverse=True)
            has = design.is_measured(self.target, links, rows)[place.reshape(opens.shape)].all(axis=1)
            x -= (x * has).sum(axis=1, keepdims=True) / np.maximum(has.sum(axis=1, keepdims=True), 1)
            x *= has
        return x


def measured_pairs(designs: Designs) -> np.ndarray:
    """[cell]: the number of rows on which both ends of a link were measured."""
    candidates, basis, rows = designs.candidates, designs.common.basis, designs.common.rows
    counts = np.full(len(candidates.cause), float(len(rows)))
    if basis.measured is None or basis.readings is None:
        return counts
    for design in designs.distinct:
        links, effects = design.links, basis.readings[design.targets][:, rows]
        together, as_numbers = np.empty((len(effects), links.count)), effects.astype(np.float32)
        for some in np.array_split(np.arange(links.count), 1 + links.count * len(rows) // _CELLS):
            causes = lagged(basis.measured, links.cause(some), links.lag(some), rows)
            together[:, some] = as_numbers @ causes.T.astype(np.float32)
        for effect, own, is_read in zip(design.targets, together, effects, strict=True):
            past = np.arange(links.count)[links.leaving(effect)]
            own[past] = (design.is_measured(effect, past, rows) & is_read).sum(axis=1)
            counts[candidates.rows[effect]][:-1] = own
    return counts


def only_testable(design: Design, link_costs: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """`link_costs` without the links whose two ends were hardly ever `measured` together, unless they are required."""
    is_unseen = (measured < design.constants.gaps.fewest_rows) & (design.basis.readings is not None)
    return np.where(is_unseen & (link_costs > 0), np.inf, link_costs)


def echoes(candidates: Candidates, readings: np.ndarray, effects: list[int], kept: np.ndarray) -> np.ndarray:
    """bool [cell]: the links into some `effects` that may only echo what was not measured of their own past.

    If y drives x and is read less often, x holds y's unread values, and so predicts y with no link to it.

    Args:
        readings: As in `Basis`.
        kept: bool [cell].
    """
    by_pair, count, is_echo = candidates.by_pair(kept), readings.sum(axis=1), np.zeros(len(kept), bool)
    drives, now = (candidates.pairs.matrix(some) for some in (np.asarray(by_pair[:, 1:].any(axis=1)), by_pair[:, 0]))
    for effect in effects:
        row, lagged = candidates.rows[effect], drives[effect].copy()
        cause, follows = candidates.cause[row], descendants(drives, effect)
        # A same-step link has no sure direction here, so it may lead away from the effect too.
        drives[effect] |= now[effect] | now[:, effect]
        is_echo[row] = np.where(candidates.lag[row] > 0, descendants(drives, effect)[cause], follows[cause])
        is_echo[row] &= count[cause] > count[effect]
        drives[effect] = lagged
    return is_echo & candidates.is_link


def _complete(design: Design, links: np.ndarray, has: np.ndarray) -> np.ndarray:
    """bool [row]: complete for each link in turn, unless that leaves too few rows, in all or for another cause."""
    constants, keep, cause = design.constants.gaps, np.ones(has.shape[1], bool), design.links.cause(links)
    enough = np.clip(constants.least_share_complete * len(keep), constants.fewest_complete, constants.plenty_complete)
    strongest = has[np.unique(cause, return_index=True)[1]]  # of each cause
    needed = np.minimum(constants.fewest_complete, strongest.sum(axis=1))
    for row in has:
        trial = keep & row
        if trial.sum() >= enough and ((strongest & trial).sum(axis=1) >= needed).all():
            keep = trial
    return keep
