"""Which variables can matter to a few targets."""

import numpy as np

from tscausalnn.core.fit import Problem
from tscausalnn.methods.plus.basis.designs import Designer
from tscausalnn.methods.plus.basis.series import build_basis
from tscausalnn.methods.plus.basis.standard_form import Variables
from tscausalnn.methods.plus.constants import Constants
from tscausalnn.methods.plus.search.prices import set_tariff
from tscausalnn.methods.plus.survey.shortlists import Shortlists
from tscausalnn.stats.identities import Identities


def near_targets(problem: Problem, variables: Variables, trends: bool, constants: Constants) -> Variables:
    """The targets, the causes on their shortlists, and the causes of their same-step neighbours, which orient those."""
    is_target, survey, lags = problem.targets[variables.columns], constants.survey, problem.max_lag + 1
    if len(is_target) < survey.fewest_worth_narrowing or is_target.mean() > survey.most_share_of_targets:
        return variables
    basis = build_basis(variables, problem.panel, constants.channels.fewest, trends, constants)
    tariff, rows = set_tariff(problem, variables.columns, Identities(), constants), problem.panel.target_rows(lags - 1)
    designer = Designer(basis, rows, tariff.shape_costs, problem.device, constants, variables.inflation, trends)
    shortlists, targets = Shortlists(designer, tariff), np.flatnonzero(is_target)
    shortlists.draw_up(targets)
    near = set[int]().union(*(shortlists.listed[i] for i in targets))
    neighbours = sorted({number // lags for i in targets for number in shortlists.used[i] if number % lags == 0})
    if neighbours:
        shortlists.draw_up(np.array(neighbours))
    near.update(*(shortlists.used[i] for i in neighbours))
    return variables.take(np.unique([number // lags for number in near]))
