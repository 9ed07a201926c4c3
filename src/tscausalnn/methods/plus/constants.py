"""Every number that the default method leaves open to choice, with its origin.

The stages read them from the `Constants` that `pipeline.fit` is given, so an ablation passes other values and patches
nothing. Guards against division by zero, and the coefficients of a cited formula, stand in their formulas.

Costs and gains are on the scale of twice the log-likelihood.
"""

from dataclasses import dataclass, field
from typing import Any


def _derived(value: Any) -> Any:
    """Follows from the reason given beside it."""
    return field(default=value, metadata={"origin": "derived"})


def _cited(value: Any, source: str) -> Any:
    return field(default=value, metadata={"origin": f"from {source}"})


def _tuned(value: Any, on: str = "the benchmark's cases and random processes") -> Any:
    return field(default=value, metadata={"origin": f"tuned on {on}"})


def _budget(value: Any) -> Any:
    """Bounds time or memory; more would only be slower."""
    return field(default=value, metadata={"origin": "a budget of time or memory"})


@dataclass(frozen=True)
class Glitches:
    surprise: float = _tuned(7.0)  # a wild reading's, in robust standard deviations of the surprises
    distance: float = _tuned(4.0)  # and its distance from the median, in spreads
    reach: float = _tuned(5.0)  # a series with no value this many spreads out is not searched
    clip: float = _tuned(2.5)  # in spreads, for estimating the memory
    trace: float = _tuned(4.0)  # what a real shock would leave in the next step, in surprises
    calm: float = _tuned(3.0)  # and what a glitch may leave
    most_share: float = _tuned(0.02)  # of the rows
    most_repeats: float = _tuned(0.1)  # in counts and other coarse readings a lone high value is ordinary
    fewest_beats: int = _tuned(6, "everyday data")
    beat_error: float = _derived(0.15)  # months and their working days differ by that much
    beat_share: float = _tuned(0.7, "everyday data")
    coincidence: float = _tuned(0.001, "everyday data")  # the chance at which wild readings count as events
    fewest_rows: int = _tuned(50)
    most_rows: int = _budget(5000)


@dataclass(frozen=True)
class Channels:
    # More rows can afford finer curves, and need them: whatever a curve misses becomes significant.
    per_cube_root_of_rows: float = _tuned(0.8)
    fewest: int = _derived(3)  # a line, an even wave and an odd one
    most: int = _budget(12)
    most_columns: int = _budget(8000)  # of all links together
    most_repeats: float = _tuned(0.25)  # past this share of repeated values, the noise has no density to speak of
    # Offsets of the logarithm, in median distances from the minimum; the last leaves the scale straight.
    log_offsets: tuple[float, ...] = _tuned((0.1, 0.3, 1, 3, 1e4))
    log_skew: float = _tuned(1.5)  # the upper tail against the lower
    log_growth: float = _tuned(0.3)  # in a change's size, for each standard deviation of level
    log_fewest_rows: int = _tuned(30)
    log_most_rows: int = _budget(4000)


@dataclass(frozen=True)
class Clock:
    degree: int = _tuned(6)  # of the trend, and of what a link or a variance may follow
    overtones: tuple[int, ...] = _tuned((2, 3, 4))
    lines_with_overtones: int = _tuned(2)
    # Time is cheap: to leave it out wrongly makes false links, and to take it in wrongly costs little.
    trend_cost: float = _tuned(6.0)
    cycle_costs: tuple[float, ...] = _tuned((4.0, 4, 12, 12, 20, 20))
    # Over fewer steps a trend is hard to tell from the dynamics, and would take most of what there is to see.
    shortest_shared: int = _tuned(50, "dream3")
    most_switches: int = _budget(24)


@dataclass(frozen=True)
class Patterns:
    level: float = _tuned(0.002, "everyday data")  # the chance of a pattern that no variable has
    cost_per_cell: float = _cited(2.0, "Akaike (1974)")
    rows_per_cell: float = _tuned(2.5, "everyday data")
    growth_level: float = _tuned(0.02, "everyday data")  # growth is offered to few cells, and costs little
    visits_per_term: float = _derived(1.5)  # a line through two visits of a cell fits any two
    growth_degree: int = _tuned(3, "everyday data")
    sharp_lines: int = _derived(3)  # a pattern with fewer lines is followed by their waves and overtones
    undertones: tuple[int, ...] = _budget((1, 2, 3, 4, 5, 6, 7))  # multiples of a line's period that are tried
    period_error: float = _tuned(0.3, "everyday data")  # in cycles over the whole series
    probes: int = _budget(8)
    fewest_events: int = _derived(3)  # as in `Evidence`
    most_pooled: int = _tuned(16, "wide tables with office hours")  # variables
    most: int = _budget(10)
    most_rows: int = _budget(50_000)


@dataclass(frozen=True)
class Prices:
    # The search does not depend on the user's rate, so that a q-value is exactly the least rate that keeps its link.
    search_fdr: float = _derived(0.05)  # the default
    # How the error rate is split. The rest is left for products and varying links.
    straight_share: float = _tuned(0.42)
    curved_share: float = _tuned(0.22)
    alone_share: float = _tuned(0.25, "the benchmark's cases")  # of a pair's rate; see `pair_tests`
    # The search admits links at the level that the false discovery rate would reach with this many links a variable.
    links_per_variable: float = _tuned(2.5)
    # A variable's last value enters on slight evidence, or a short series' memory would pass for a link from another.
    last_value_cost: float = _tuned(1.5)
    same_step_prior: float = _tuned(2.0)  # against 1 / lag for the other lags
    prior_links: float = _tuned(5.0)  # what the prior over lags counts for, against links found
    bonus_once_linked: float = _tuned(0.5)  # the margin that keeps an empty graph empty is then not needed
    rank_offset: float = _tuned(1 / 3, "unrelated series")
    local_rate_per_fdr: float = _tuned(3.0)  # at the default, a link's own chance of being false is 15% or less


@dataclass(frozen=True)
class Search:
    crowding: float = _tuned(0.3, "short, wide tables")  # of the dearest link's cost; more candidates overfit faster
    # A first sweep at a discount lets in terms that only pay together, such as a value and its own last value.
    discount: float = _tuned(0.6)
    most_columns: int = _budget(72)  # of one equation
    ordering_terms: int = _budget(8)  # the first of an equation, by which orders are compared
    moves_per_column: int = _budget(4)
    sample_rows: int = _budget(4000)
    most_neighbours: int = _budget(8)
    runners_up: int = _budget(4)
    long_equation: int = _budget(20)  # columns, past which it is quicker to mend than to build again
    most_sweeps: int = _budget(10)
    least_gain: float = _derived(0.1)  # of a move; orders that fit alike differ by rounding error
    starts: int = _tuned(2, "Gaussian chains")


@dataclass(frozen=True)
class NoiseShape:
    stretches: int = _tuned(10)  # of time, each with a variance of its own
    shortest_stretch: int = _tuned(30)
    unsteady: float = _tuned(2.5)  # the variance of the stretches' log spreads, times their length
    histogram_from: float = _tuned(6.0)  # the contrasts' gain at which a histogram is tried too
    most_from_contrasts: float = _tuned(1.0, "everyday data and Dataset-1")  # a row
    by_chance: float = _tuned(10.0)  # the part of a sample's gain that would not grow with more rows


@dataclass(frozen=True)
class Screening:
    rounds: int = _budget(2)
    most_columns: int = _budget(1500)  # that a round adds to a design
    anchors: int = _budget(16)
    offers: int = _budget(4)
    # On top of the links' own cost, for having searched among partners and among functions of time.
    product_cost: float = _tuned(8.0)
    varying_cost: float = _tuned(5.0)
    square_cost: float = _tuned(4.0)
    switch_cost: float = _tuned(14.0)
    shock_cost: float = _tuned(2.0, "everyday data")
    product_channels: tuple[tuple[int, int], ...] = _tuned(((0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (2, 0)))
    product_discount: float = _tuned(0.7)
    product_margin: float = _tuned(3.0)
    varying_discount: float = _tuned(0.8)
    varying_margin: float = _tuned(6.0)
    walk_memory: float = _tuned(0.9, "everyday data")  # from this memory on, a cause's surprise is screened
    square_depth: int = _tuned(5)  # the channels that a curve has before an exact square is offered
    switch_share: float = _tuned(0.6)  # of what the polynomial achieves
    residual_clip: float = _tuned(3.0)  # in robust standard deviations
    input_clip: float = _tuned(4.0)


@dataclass(frozen=True)
class Hidden:
    most: int = _budget(4)
    # Links are dear while the driver is still poorly known, so that they do not take over its work.
    prices: tuple[float, ...] = _tuned((4, 2, 2, 2, 2, 1))
    present_cost: float = _tuned(4.0)
    past_cost: float = _tuned(8.0)
    driver_cost: float = _tuned(10.0)
    slope_cost: float = _tuned(3.0)
    fewest_driven: int = _derived(4)  # one factor fits any three variables exactly
    least_signal: float = _tuned(0.06, "netsim and Arctic")  # a driver's variance in a variable, against its noise
    most_from_two: float = _tuned(0.9, "netsim and Arctic")  # past this a driver is those variables, and not hidden
    most_posterior_variance: float = _tuned(0.5)
    edge_margin: float = _tuned(1.2)  # on the Marchenko-Pastur edge
    popular_input: int = _tuned(3)  # equations that share an input
    most_common: int = _budget(300)  # such inputs
    most_indicators: int = _budget(256)  # the variables from which the drivers are estimated
    longest_lag: int = _budget(24)


@dataclass(frozen=True)
class Survey:
    usual_lag: int = _budget(3)  # what any table can afford
    longest_lag: int = _budget(24)
    most_inputs: int = _budget(1500)
    most_rows: int = _budget(5000)
    rows_per_lag: int = _tuned(15)
    farthest_lag: int = _budget(1000)
    most_correlations: int = _budget(2_000_000)
    peak_level: float = _tuned(0.04, "everyday data")
    lag_decay: float = _tuned(1.5, "everyday data")  # the prior over lags falls by this power
    peak_share: float = _tuned(0.5, "everyday data")  # of a pair's highest peak, which an earlier one may stand for
    level: float = _tuned(0.02)  # the chance of a lag that no link needs
    many_variables: int = _budget(30)  # from which there are two channels, not four
    fewest_worth_narrowing: int = _budget(16)
    most_share_of_targets: float = _budget(0.25)


@dataclass(frozen=True)
class Shortlists:
    # Up to both, every equation is offered all links.
    most_links: int = _budget(512)
    most_columns: int = _budget(3200)
    rounds: int = _budget(8)
    own_lags: int = _budget(3)
    # A variable's leading causes and effects are offered these lags both ways, since the network compares them.
    leading: int = _budget(8)
    near_lags: int = _budget(3)
    columns_each: int = _budget(320)  # a long list has fewer channels
    offers: int = _budget(5)  # causes, a round
    lags_per_offer: int = _budget(4)  # of each cause, at long lags
    runners_up: int = _budget(3)
    most_anchored: float = _budget(1.5e11)  # multiplications, past which products get down to half their anchors
    stretches: int = _budget(8)  # of a long table, on which products are screened
    partner_price: float = _tuned(1.2, "wide random processes")  # in a link's costs
    discount: float = _tuned(0.6, "wide random processes and worlds")  # on a link's cost, for staying on the list
    most_turned: int = _budget(24)  # effects that a hub is offered as causes

    def are_needed(self, links: int, channels: int) -> bool:
        return links > self.most_links or links * channels > self.most_columns


@dataclass(frozen=True)
class Gaps:
    dense_share: float = _tuned(0.6, "everyday data")  # of the rows; with fewer readings the Gram matrix only guides
    fewest_rows: int = _tuned(8, "everyday data")  # on which both ends of a link were measured
    # Complete rows are taken if they are this share of the rows, or plenty, and never if fewer than the fewest.
    least_share_complete: float = _tuned(0.25, "everyday data")
    fewest_complete: int = _tuned(30)
    plenty_complete: int = _tuned(150, "everyday data")


@dataclass(frozen=True)
class Weighting:
    most_leverage: float = _cited(0.5, "Huber (1981)")
    leverage_ratio: float = _cited(3.0, "Velleman and Welsch (1981)")  # to the mean
    leverage_rounds: int = _budget(5)
    recent_rows: int = _tuned(12)  # whose residuals tell the present variance
    recent_decay: float = _tuned(0.8)
    bar_per_feature: float = _tuned(2.5)  # with `bar`, the statistic from which the variance is taken to change
    bar: float = _tuned(5.0)
    least_size: float = _tuned(0.5)  # of the mean root size, which bounds a row's weight
    cauchy_scale: float = _tuned(2.2)  # in mean absolute residuals
    robust_steps: int = _budget(3)
    robust_damping: float = _tuned(0.8)
    least_efficiency: float = _tuned(1.1)  # of the robust fit against least squares
    efficiency_by_chance: float = _tuned(25.0, "short, wide tables")  # divided by the rows


@dataclass(frozen=True)
class Evidence:
    rounds: int = _budget(3)
    runners_up: int = _budget(8)
    runner_up_discount: float = _tuned(0.5)
    drift_inflation: float = _tuned(4.0, "unrelated random walks")
    # The inflation halves once the target forgets its past this many times over the data.
    drift_renewals: float = _tuned(100.0, "unrelated random walks")
    memory_bias: float = _tuned(4.0, "short, wide tables")  # divided by the degrees of freedom
    clearly_in: float = _tuned(2.0, "short, wide tables")  # times its cost
    few_events: float = _tuned(40.0, "everyday data")  # a link that rests on fewer rows must pass a rank test too
    fewest_events: int = _derived(3)  # no row counts for more than this many do; one or two may be coincidence
    crowded_cost: float = _budget(0.1)  # a row; links that cost less than that in all are not judged as sets
    clearly_out: float = _budget(0.6)  # such links are dropped together
    clear_margin: float = _tuned(6.5, "Gaussian chains")  # of an arrow, which then needs no second look
    widest_margin: float = _derived(1000.0)  # that of a required link would be infinite
    # Any direction can be bought with one more link, so a link's usual cost would cap the evidence for a collider.
    extra_link_cost: float = _tuned(15.0, "Gaussian chains and colliders")
    most_ancestors: int = _budget(40)


@dataclass(frozen=True)
class Surfaces:
    fewest_rows: int = _tuned(800, "the paper's sets")
    # Beside a misfit, the faint effects that more rows would show cannot be trusted anyway.
    most_rows: int = _tuned(12_000, "the paper's sets")
    most_inputs: int = _budget(8)
    most_ridge_inputs: int = _budget(6)
    most_tried: int = _budget(5)
    most: int = _budget(3)
    cost_per_knot: float = _tuned(2.5, "the paper's sets")
    ridge_eighths: tuple[int, ...] = _tuned((1, 2, 3, 5, 6, 7), "Dataset-1")  # of a half turn
    # (a, b) for a · rowsᵇ cells a side.
    fine_cells: tuple[float, float] = _tuned((1.5, 0.5), "the paper's sets")
    coarse_cells: tuple[float, float] = _tuned((1.1, 0.3), "the paper's sets")
    misfit_bar: tuple[float, float] = _tuned((6.0, 15.0), "the paper's sets")  # a √cells + b


@dataclass(frozen=True)
class Probability:
    """The network was trained with the first group, and with every constant of the stages before it."""

    most_rows: int = _budget(6000)
    stretches: int = _budget(20)
    deepest: int = _budget(5)  # the lags of an autoregression

    most_variables: int = _derived(110)  # that the network is shown at once; its largest worlds have about 100
    most_bytes: float = _budget(3e8)
    neighbourhood: int = _budget(32)  # variables, in a larger table
    members_per_suspect: float = _tuned(8.0, "wide worlds and grids")
    near_miss: float = _tuned(0.6, "wide random processes and worlds")  # a link's gain against its cost
    most_near_misses: int = _budget(2)  # for each effect
    usual_chance: float = _tuned(0.003, "wide random processes and worlds")  # of a pair that nothing points to

    sure_arrow: float = _tuned(0.7, "the benchmark's cases")  # the probability of a direction, given a link
    backing_margin: float = _tuned(13.0, "Gaussian chains and colliders")  # makes up for a lesser probability
    # What a pair's further lags need: one that passes its own test, and one that does not.
    tested_lag: float = _tuned(0.2, "the benchmark's cases and everyday data")
    untested_lag: float = _tuned(0.75, "var3, the only family that it moved much")


@dataclass(frozen=True)
class Reporting:
    # A driver of more variables gets only a note: a row for each of their pairs would bury the links.
    most_marked_confounded: int = _tuned(6, "the length of printed results")
    clear_sign: float = _tuned(0.6)  # the share of a link's moves that go one way, less those that go the other
    sign_rows: int = _budget(500)
    varying_evidence: float = _tuned(10.0)
    nearly_all: float = _tuned(0.9)  # of a variance
    crowded_share: float = _tuned(0.25)  # of the links, at the longest lag
    power_margin: float = _tuned(1.2)  # standard errors past the bar at which a link is found four times in five
    strong_link: float = _cited(0.3, "Cohen (1988), a medium correlation")


@dataclass(frozen=True)
class Constants:
    """The constants by stage, in running order."""

    glitches: Glitches = Glitches()
    channels: Channels = Channels()
    clock: Clock = Clock()
    patterns: Patterns = Patterns()
    prices: Prices = Prices()
    survey: Survey = Survey()
    shortlists: Shortlists = Shortlists()
    search: Search = Search()
    noise_shape: NoiseShape = NoiseShape()
    hidden: Hidden = Hidden()
    screening: Screening = Screening()
    gaps: Gaps = Gaps()
    weighting: Weighting = Weighting()
    evidence: Evidence = Evidence()
    surfaces: Surfaces = Surfaces()
    probability: Probability = Probability()
    reporting: Reporting = Reporting()


CONSTANTS = Constants()
