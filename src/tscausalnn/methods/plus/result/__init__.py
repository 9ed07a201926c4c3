"""From what the stages found to a `Fit`: its arrays, its model and its notes."""

from dataclasses import dataclass

from tscausalnn.core.fit import Problem
from tscausalnn.methods.plus.basis.designs import Designs
from tscausalnn.methods.plus.basis.standard_form import Variables
from tscausalnn.methods.plus.inference.conclusion import Conclusion
from tscausalnn.methods.plus.inference.verdict import Verdict
from tscausalnn.methods.plus.probability.posterior import Posterior
from tscausalnn.methods.plus.search.prices import Prices
from tscausalnn.methods.plus.search.structure import Structure


@dataclass(frozen=True)
class Findings:
    """The stages' results.

    Attributes:
        designs, prices: As the tests had them.
        structure, verdict: The search's equations, before and after their tests.
        order: That of the `conclusion`'s equations, within a step.
    """

    problem: Problem
    variables: Variables
    designs: Designs
    prices: Prices
    structure: Structure
    verdict: Verdict
    posterior: Posterior
    order: list[int]
    conclusion: Conclusion
