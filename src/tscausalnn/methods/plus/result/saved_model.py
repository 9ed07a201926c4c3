"""The equations as a `Model`, in the data's own units and with only the links that stood."""

import numpy as np

from tscausalnn.core.fit import Kind
from tscausalnn.core.model import Model
from tscausalnn.methods.plus.basis.terms import Role
from tscausalnn.methods.plus.result import Findings
from tscausalnn.stats.levels import run_lengths
from tscausalnn.stats.regression import solve


def saved_model(findings: Findings) -> Model:
    """Hidden drivers are left to the residuals, since their future is unknown."""
    designs, variables, design = findings.designs, findings.variables, findings.designs.common
    basis, terms = design.basis, design.terms
    columns, coefficients, errors = [], [], []
    kept = designs.candidates.by_cell(findings.conclusion.kinds > Kind.NONE) | ~designs.candidates.is_link
    by_cell = np.zeros((design.variables, len(design.pattern_means)))
    hidden = np.zeros((design.variables, basis.series.shape[1] * (Role.HIDDEN in terms.role)), np.float32)
    for effect, equation in enumerate(findings.conclusion.equations):
        used, beta, covariance = equation.selection.columns, equation.selection.beta, equation.covariance
        design, terms = designs[effect], designs[effect].terms
        owner = terms.owner[used]
        if (fell := ~kept[designs.candidates.rows[effect]][terms.opens[owner]].all(axis=1)).any():
            # Holding some coefficients at zero gives what a fit without their columns would.
            shift = solve(covariance[fell][:, fell], covariance[fell]).T
            beta, covariance = beta - shift @ beta[fell], covariance - shift @ covariance[fell]
        is_hidden = terms.role[owner] == Role.HIDDEN
        if is_hidden.any():
            hidden[effect, design.rows] = beta[is_hidden] @ design.centred(used[is_hidden])
        stays = ~fell & ~is_hidden
        used, beta = used[stays], beta[stays]
        values, vectors = np.linalg.eigh(covariance[stays][:, stays] * design.inflation)
        error = vectors * np.sqrt(np.maximum(values, 0))
        columns.append(np.vstack([np.zeros((1, 4), np.int64), terms.columns[used]]))
        coefficients.append(np.append(design.mean[design.own_column(effect)] - beta @ design.mean[used], beta))
        if by_cell.size:
            by_cell[effect] = design.pattern_means[:, design.own_column(effect)] - design.pattern_means[:, used] @ beta
            coefficients[-1][0] += by_cell[effect, 0]
        errors.append(np.vstack([-design.mean[used] @ error, error]))
    sizes = [len(own) for own in coefficients]
    padded = np.zeros((sum(sizes), max(sizes) - 1))
    for end, error in zip(np.cumsum(sizes), errors, strict=True):
        padded[end - len(error) : end, : error.shape[1]] = error

    all_columns, layout = np.concatenate(columns), basis.layout
    uses_shocks = ((all_columns[:, 0] >= layout.first_shock) & (all_columns[:, 0] < layout.first_clock)).any()
    is_flipped = variables.unit < 0
    knots = basis.knots * variables.unit[:, None]
    none = np.empty((0, 0), bool)
    return Model(
        variables=variables.columns,
        order=np.array(findings.order),
        levels=variables.levels[0],
        run_trends=variables.levels[1:],
        run_lengths=run_lengths(basis.panel),
        patterns=design.patterns,
        pattern_levels=by_cell[:, 1:],
        knots=np.where(is_flipped[:, None], knots[:, ::-1], knots),
        tables=np.where(is_flipped[:, None, None], basis.tables[..., ::-1], basis.tables),
        shocks=basis.series[layout.first_shock : layout.first_clock, : None if uses_shocks else 0].copy(),
        clock=basis.clock,
        span=basis.span,
        columns=all_columns,
        effect=np.repeat(np.arange(len(sizes)), sizes),
        coefficients=np.concatenate(coefficients),
        errors=padded,
        is_whole=bool(findings.problem.targets.all()),
        hidden=hidden,
        measured=none if basis.measured is None else basis.measured,
        readings=none if basis.readings is None else basis.readings,
    )
