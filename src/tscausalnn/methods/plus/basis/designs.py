"""The designs of all equations, and how they are made.

Equations that are offered the same links share one. So a small table has one, and a large one a small design for each
variable.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tscausalnn.methods.plus.basis.design import Design
from tscausalnn.methods.plus.basis.links import Candidates, Links
from tscausalnn.methods.plus.basis.patterns import choose_patterns
from tscausalnn.methods.plus.basis.series import Basis
from tscausalnn.methods.plus.basis.terms import Term, Terms, clock_terms, link_terms
from tscausalnn.methods.plus.constants import Constants
from tscausalnn.model.columns import pattern_indicators
from tscausalnn.stats.calendar import moments_of
from tscausalnn.stats.fixed_effects import FixedEffects
from tscausalnn.stats.periods import thin
from tscausalnn.utils.device import in_threads
from tscausalnn.utils.memory import SMALLER_FIT, check_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Designs:
    """The `distinct` designs of all equations. Indexed by a variable, it gives that of its equation."""

    candidates: Candidates
    distinct: list[Design]

    @cached_property
    def _of_effect(self) -> dict[int, Design]:
        return {target: design for design in self.distinct for target in design.targets}

    def __getitem__(self, effect: int) -> Design:
        return self._of_effect[effect]

    @property
    def common(self) -> Design:
        """Any one, for what all have alike: the basis, the rows, the patterns and the constants."""
        return self.distinct[0]

    def extended(self, terms: Mapping[int, list[Term]], basis: Basis | None = None, changed: Any = ()) -> "Designs":
        """As `Design.extended`, with `terms` by the variable whose equation is offered them."""

        def extend(design: Design) -> Design:
            return design.extended([t for target in design.targets for t in terms.get(target, ())], basis, changed)

        copied = [design for design in self.distinct if len(changed) or design.targets[0] in terms]
        check_memory(sum(design.gram.nbytes for design in copied), SMALLER_FIT)
        return replace(self, distinct=list(in_threads(extend, self.distinct, len(self.common.rows))))


class Designer:
    """Makes designs of what every equation is offered from the start: a curve for each link, a trend and the cycles.

    Attributes:
        rows, patterns, inflation: As in `Design`.
    """

    def __init__(
        self,
        basis: Basis,
        rows: np.ndarray,
        shape_costs: np.ndarray,
        device: str,
        constants: Constants,
        inflation: float,
        trends: bool = True,
        curves: bool = True,
    ) -> None:
        self.basis, self.rows, self.device, self.constants, self.inflation = basis, rows, device, constants, inflation
        self.patterns = choose_patterns(basis, rows, constants.patterns) if trends else np.empty((0, 4), np.int64)
        self.shape_costs, self.trends, self._curves = shape_costs, trends, curves
        self._sample_rows, self._indicators = thin(rows, constants.search.sample_rows), self.indicators(rows)
        self._effects = FixedEffects(self._indicators, np.ones(len(rows)))
        clock, no_links = clock_terms(basis, shape_costs, constants.clock), Links(rows[:0], 1)
        self._clock = Terms.of(clock, no_links, max(basis.layout.channels, 2))

    def indicators(self, rows: np.ndarray) -> "csr_array | None":
        """[row, cell] of the patterns."""
        if not len(self.patterns):
            return None
        multipliers = self.basis.series[self.patterns[:, -1:], rows]
        return pattern_indicators(self.patterns, moments_of(self.basis.panel, rows), multipliers)

    def design(self, links: Links, targets: list[int]) -> Design:
        channels = self.basis.layout.channels if self._curves else 1
        if len(targets) == 1:
            affordable = self.constants.shortlists.columns_each // links.count
            channels = min(channels, max(affordable, self.constants.channels.fewest))
        terms, nothing = link_terms(self.basis, links, self.shape_costs, channels), np.empty(0)
        return Design(
            basis=self.basis,
            targets=targets,
            links=links,
            terms=terms + self._clock if self.trends else terms,
            rows=self.rows,
            sample_rows=self._sample_rows,
            device=self.device,
            constants=self.constants,
            patterns=self.patterns,
            indicators=self._indicators,
            effects=self._effects,
            gram=nothing,
            mean=nothing,
            pattern_means=nothing,
            sample=None,
            inflation=self.inflation,
        ).extended([])

    def designs(self, candidates: Candidates) -> Designs:
        sharing: dict[Links, list[int]] = {}
        for effect, links in enumerate(candidates.links):
            sharing.setdefault(links, []).append(effect)
        check_memory(sum(16 * (own.count * self.constants.channels.fewest) ** 2 for own in sharing), SMALLER_FIT)
        made = in_threads(lambda links: self.design(links, sharing[links]), list(sharing), len(self.rows))
        return Designs(candidates, list(made))
