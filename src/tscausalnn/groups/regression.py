"""An equation's terms as columns, and their coefficients on every side."""

from dataclasses import dataclass, fields, replace

import numpy as np
from scipy.special import ndtr

from tscausalnn.groups.sides import Estimates, Regression, Side
from tscausalnn.groups.structure import Input, Terms
from tscausalnn.methods.plus.basis.channels import channel_tables, knots_of
from tscausalnn.model.columns import encode
from tscausalnn.stats.regression import solve

_TESTED_CHANNELS = 3  # The line, an even bend and an odd one.
# Complete rows suffice if they are this share of the usable ones, or this many per input in that share of members.
_MIN_COMPLETE_SHARE, _MIN_ROWS_PER_INPUT = 0.4, 30
_MIN_ROWS_PER_PREDICTOR = 3  # With fewer, an imputed column would only be collinear with its predictors.
_ROWS_PER_BIN, _MOST_BINS = 15, 30


@dataclass(frozen=True)
class Coefficients:
    """An equation's coefficients on each side. The first are the inputs' slopes, and the rest bends and products.

    Attributes:
        owners: For each coefficient, the inputs that it belongs to.
    """

    terms: Terms
    owners: list[tuple[Input, ...]]
    sides: list[Regression]

    @property
    def estimates(self) -> list[Estimates]:
        return [side.slopes for side in self.sides]


def columns_of(
    terms: Terms, values: np.ndarray, states: dict[int, np.ndarray], rows: np.ndarray
) -> tuple[np.ndarray, list[tuple[Input, ...]]]:
    """[column, row] and each column's inputs: all lines, then the products, then each curve's further channels."""
    lines = {own: values[own.cause, rows - own.lag] for own in terms.inputs}
    columns = [*lines.values(), *(_unit(lines[a]) * _unit(lines[b]) for a, b in terms.products)]
    owners: list[tuple[Input, ...]] = [*((own,) for own in terms.inputs), *terms.products]
    for own, count in terms.channels.items():
        along = _unit(states.get(own.cause, values[own.cause])[rows - own.lag])
        if np.fmax.reduce(along) > np.fmin.reduce(along):
            knots, ranks = knots_of(along[None])
            table = channel_tables(knots, ranks, count)[0][0]
            bends = encode(along, knots[0], table)[1:][table[1:].any(axis=1)]
            columns, owners = [*columns, *bends], [*owners, *[(own,)] * len(bends)]
    return np.array(columns).reshape(len(columns), len(rows)), owners


def estimate(
    terms: Terms,
    values: np.ndarray,
    states: dict[int, np.ndarray],
    is_skipped: np.ndarray,
    sides: list[Side],
    own_levels: bool = False,
) -> Coefficients:
    """The equation on `values` [variable, row], but for skipped rows. `own_levels` gives each member an intercept.

    A curve is steeper in some places than in others, so sides whose causes lie differently have different slopes though
    the curve is one. So for each curved input, the rows are weighted until it lies alike on all sides.
    """
    rows, ends = np.concatenate([side.rows for side in sides]), np.cumsum([len(side.rows) for side in sides])[:-1]
    x, owners = columns_of(terms, values, states, rows)
    y = np.where(is_skipped[rows], np.nan, values[terms.effect, rows])

    def regress(x: np.ndarray, weights: np.ndarray) -> list[Regression]:
        parts = zip(sides, np.split(x, ends, axis=1), np.split(y, ends), np.split(weights, ends), strict=True)
        return [side.regress(x, y, weights, own_levels) for side, x, y, weights in parts]

    imputed, sparse = impute_sparse_inputs(x, owners, ~np.isnan(y), sides)
    found = regress(imputed, np.ones(len(rows)))
    tested = list(range(len(terms.inputs) + len(terms.products)))
    for special in dict.fromkeys([*terms.channels, *sparse]):
        own = [column for column, owner in enumerate(owners) if owner == (special,)]
        apart, _ = impute_sparse_inputs(x, owners, ~np.isnan(y) & ~np.isnan(x[own[0]]), sides)
        apart[own], weights = x[own], np.ones(len(rows))
        if len(own) > 1:
            is_whole = ~np.isnan(apart).any(axis=0) & ~np.isnan(y)
            along = states.get(special.cause, values[special.cause])[rows - special.lag]
            weights = overlap_weights(np.split(np.where(is_whole, along, np.nan), ends))
            apart[own] = _orthogonal(x[own], weights)
        found = [_with(old, new, own) for old, new in zip(found, regress(apart, weights), strict=True)]
        tested += own[1:_TESTED_CHANNELS]
    return Coefficients(terms, [owners[column] for column in tested], [_only(side, tested) for side in found])


def impute_sparse_inputs(
    x: np.ndarray, owners: list[tuple[Input, ...]], is_usable: np.ndarray, sides: list[Side]
) -> tuple[np.ndarray, list[Input]]:
    """Return a copy of `x` [column, row of all sides] with the gaps of its sparse inputs imputed, and those inputs.

    A gap normally costs its row, which biases nothing. An input is sparse if that would leave too few of the rows
    `is_usable`. It is then predicted from the complete columns, and serves only as a control. Its mean
    would not do: the inputs that correlate with it, such as the neighbouring lags of a smooth series, would take over
    its part.
    """
    sparse = _select_sparse_inputs(x, owners, is_usable, sides)
    x, is_sparse = x.copy(), np.array([bool({*owner} & {*sparse}) for owner in owners], bool)
    for part in np.split(x, np.cumsum([len(side.rows) for side in sides])[:-1], axis=1) if sparse else ():
        predictors = np.array([np.ones(part.shape[1]), *map(_unit, part[~is_sparse])])
        is_complete = ~np.isnan(predictors).any(axis=0)
        for column in np.flatnonzero(is_sparse):
            is_missing = np.isnan(part[column])
            known = is_complete & ~is_missing
            used = predictors if known.sum() >= _MIN_ROWS_PER_PREDICTOR * len(predictors) else predictors[:1]
            slopes = solve(used[:, known] @ used[:, known].T, used[:, known] @ part[column, known])
            part[column, is_missing] = slopes @ used[:, is_missing]
    return x, sparse


def _select_sparse_inputs(
    x: np.ndarray, owners: list[tuple[Input, ...]], is_usable: np.ndarray, sides: list[Side]
) -> list[Input]:
    """The last to be kept complete are those that are mostly missing, and before them the longest lags."""
    is_observed: dict[Input, np.ndarray] = {}
    for owner, column in zip(owners, x, strict=True):
        is_observed.setdefault(owner[0], ~np.isnan(column))
    ends = np.cumsum([len(side.rows) for side in sides])[:-1]

    def count_rows(mask: np.ndarray) -> list[np.ndarray]:
        """For each side, by member."""
        return [side.sums(part.astype(int)) for side, part in zip(sides, np.split(mask, ends), strict=True)]

    def are_enough(mask: np.ndarray, min_row_count: float) -> bool:
        return all(
            counts.sum() >= _MIN_COMPLETE_SHARE * total.sum()
            or (counts.sum() >= min_row_count and np.mean(counts[total > 0] > 0) >= _MIN_COMPLETE_SHARE)
            for counts, total in zip(count_rows(mask), totals, strict=True)
        )

    totals, is_complete, sparse = count_rows(is_usable), is_usable, list[Input]()
    with_gaps = [term for term, mask in is_observed.items() if not mask[is_usable].all()]
    is_mostly_missing = {term: not are_enough(is_usable & is_observed[term], np.inf) for term in with_gaps}
    with_gaps.sort(key=lambda term: (is_mostly_missing[term], term.lag))
    for term in with_gaps:
        # Imputing a single input is consistent, and spares the others its lost rows. Imputing several is approximate.
        is_exact = term == with_gaps[-1] and is_mostly_missing[term] and not sparse
        remaining = is_complete & is_observed[term]
        if not is_exact and are_enough(remaining, _MIN_ROWS_PER_INPUT * len(is_observed)):
            is_complete = remaining
        else:
            sparse.append(term)
    return sparse


def overlap_weights(causes: list[np.ndarray]) -> np.ndarray:
    """[row of all sides] weights of at most 1, under which a cause lies alike on the sides, as far as each reaches."""
    known = [own[~np.isnan(own)] for own in causes if not np.isnan(own).all()]
    if len(known) < 2:
        return 1.0 * ~np.isnan(np.concatenate(causes))
    bins = int(np.clip(min(map(len, known)) // _ROWS_PER_BIN, 3, _MOST_BINS))
    reach = np.sqrt(np.log(bins) * 2)
    edges = np.quantile(np.concatenate(known), ndtr(np.linspace(-reach, reach, bins - 1)), method="lower")

    def density(own: np.ndarray) -> np.ndarray:
        return np.bincount(edges.searchsorted(own[~np.isnan(own)]), minlength=bins) / max(np.sum(~np.isnan(own)), 1)

    shared = np.quantile([density(own) for own in known], 0.25, axis=0, method="lower")
    weights = [
        np.minimum(shared / (density(own) + 1e-12), 1)[edges.searchsorted(own)] * ~np.isnan(own) for own in causes
    ]
    return np.concatenate(weights)


def _unit(x: np.ndarray) -> np.ndarray:
    return x / (np.fmax.reduce(np.abs(x), initial=0) + 1e-300)


def _orthogonal(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column less its fit on those before it, so that the first one's coefficient is the best line's slope."""
    result, size = x.copy(), np.fmax.reduce(np.abs(x[0]), initial=0) + 1e-300
    basis = np.nan_to_num(np.vstack([np.ones(x.shape[1]), x[:1] / size, x[1:]]))
    gram = (basis * weights) @ basis.T
    for column in range(2, len(basis)):
        result[column - 1] -= solve(gram[:column, :column], gram[:column, column]) @ basis[:column]
    return result


def _with(old: Regression, new: Regression, columns: list[int]) -> Regression:
    """`old`, which is overwritten, with some columns of `new`."""
    for field in fields(Estimates):
        getattr(old.slopes, field.name)[columns] = getattr(new.slopes, field.name)[columns]
    for name in ("spread", "own", "own_error"):
        getattr(old, name)[columns] = getattr(new, name)[columns]
    return old


def _only(whole: Regression, columns: list[int]) -> Regression:
    slopes = Estimates(*(getattr(whole.slopes, field.name)[columns] for field in fields(Estimates)))
    return replace(
        whole, slopes=slopes, spread=whole.spread[columns], own=whole.own[columns], own_error=whole.own_error[columns]
    )
