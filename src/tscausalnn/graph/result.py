"""The one result type."""

__lazy_modules__ = [
    "matplotlib.axes",
    "networkx",
    "tscausalnn.api.backtest",
    "tscausalnn.views",
    "tscausalnn.views.pages",
    "tscausalnn.views.places",
    "tscausalnn.views.report",
    "tscausalnn.views.selection",
]

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tscausalnn.api.backtest import backtest_table
from tscausalnn.core.constraints import target_mask
from tscausalnn.core.fit import Fit, Progress, no_progress
from tscausalnn.core.pairs import nonzero_cells
from tscausalnn.core.panel import Panel
from tscausalnn.effects.forecasts import forecast_table
from tscausalnn.effects.impacts import Change, effect_table
from tscausalnn.effects.routes import route_table
from tscausalnn.effects.shapes import LinkShape
from tscausalnn.effects.shares import share_table
from tscausalnn.effects.study import Study
from tscausalnn.graph import exports, finding, formats, storage, tables
from tscausalnn.graph.metrics import Metrics, read_truth, score_edges
from tscausalnn.graph.provenance import library_versions
from tscausalnn.model.equations import Equations
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.files import (
    AnyPath,
    FileDigest,
    Input,
    atomic_write,
    check_writable,
    compute_file_digest,
    write_folder,
    write_text,
)
from tscausalnn.utils.notes import note_lines
from tscausalnn.utils.text import wrapped
from tscausalnn.views import outlooks, plots
from tscausalnn.views.pages import notebook_html
from tscausalnn.views.places import Positions
from tscausalnn.views.report import report_html
from tscausalnn.views.selection import Variables

_ROWS_PRINTED = 60


@dataclass(frozen=True, eq=False, repr=False)
class CausalGraph:
    """A temporal causal graph, with the data and the settings that gave it. Arrays are [cause, effect, lag].

    Attributes:
        panel: The table as it was read.
        fit: The method's answer as arrays.
        settings: The keywords of `discover` that repeat the run.
        notes: What was found in the data and done about it. Those that need action start with "Check: ".
        stability: The share of bootstrap resamples that hold each link; None without a bootstrap.
        versions: Those of Python and the libraries at the time of the fit.
        fingerprint: A digest of data, settings and versions, by which `discover_many` knows a finished group.
        sources: The files that were read, which no output may overwrite. Only their digests are saved.
        source_digests: After `load`, what identifies those files.
        archive_path: The file that `load` read, which only a saved graph may replace.
    """

    panel: Panel
    fit: Fit
    settings: dict[str, Any]
    notes: list[str]
    stability: np.ndarray | None = None
    versions: dict[str, str] = field(default_factory=lambda: dict(library_versions()))
    fingerprint: str | None = None
    sources: tuple[Path, ...] = ()
    source_digests: tuple[FileDigest, ...] = ()
    archive_path: Path | None = field(default=None, compare=False)

    def get_protected_files(self, *, allow_archive: bool = False) -> list[Input]:
        """The files that an output must not overwrite. `allow_archive` leaves out the one that `load` read."""
        archive = [] if allow_archive or self.archive_path is None else [self.archive_path]
        return [*self.sources, *self.source_digests, *archive]

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, in the order of the arrays' first two axes."""
        return self.panel.names

    @property
    def max_lag(self) -> int:
        """The longest lag that was searched."""
        return self.fit.kinds.shape[2] - 1

    @property
    def targets(self) -> tuple[str, ...]:
        """The variables whose drivers were sought."""
        return tuple(compress(self.names, target_mask(self.settings.get("targets"), self.names)))

    @property
    def converged(self) -> bool:
        """Whether the method's optimiser met its tolerance."""
        return bool(self.fit.converged)

    @cached_property
    def edges(self) -> pd.DataFrame:
        """One row a link: cause, effect, lag, kind, strength, sign, p_value, q_value, varying, delay, probability.

        Then come the link's coefficient and the pair's gain, in the data's units and each with its 95% interval. A
        bootstrap adds stability. The probability is that of what the kind claims of the pair, at any lag.
        """
        return tables.edge_table(self.panel, self.fit, self.stability)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The graph with lags merged: cause, effect, lags, kind, greatest strength, net sign, probability, gain."""
        return tables.summary_table(self.edges)

    @property
    def weights(self) -> np.ndarray:
        """Each link's strength, negative where its sign is "-", and zero where there is no link."""
        at, weights = nonzero_cells(self.fit.kinds), np.zeros(self.fit.kinds.shape)
        weights[at] = np.where(self.fit.signs[at] < 0, -1, 1) * self.fit.strengths[at]
        return weights

    @property
    def scores(self) -> np.ndarray:
        """The evidence for every candidate, kept or not; larger is more. `candidates` ranks them as a table."""
        return np.array(self.fit.scores)

    @property
    def probabilities(self) -> np.ndarray | None:
        """[cause, effect]: that the cause drives the effect directly, at any lag. NaN where that was not asked.

        None for a method that gives none, and for a graph that was saved without them.
        """
        return None if self.fit.probabilities is None else self.fit.probabilities.copy()

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Every link that the method could have chosen, best score first. Those not kept have the kind "none"."""
        offered = tables.offered_links(self.panel, self.settings, self.max_lag)
        return tables.candidate_table(self.panel, self.fit, self.stability, offered)

    def metrics(self, truth: Any, *, summary: bool | None = None, self_links: bool = True) -> Metrics:
        """SHD, F1 and FDR against a true graph: a table, a CSV file, triples, a data set or another graph.

        `summary` merges lags first; the default does so only where the truth lacks them. With `targets`, only the
        links into them are scored.
        """
        truth = read_truth(truth, self.names)
        return score_edges(self.edges, truth, summary=summary, self_links=self_links, targets=self.targets)

    @cached_property
    def equations(self) -> Equations:
        """The fitted model beside its data. Only the default method has one."""
        return Equations(self.panel, self.fit)

    @cached_property
    def _study(self) -> Study:
        return Study(self.panel, self.fit, self.settings)

    def forecast(
        self, steps: int | None = None, *, given: Any = None, start: Any = None, level: float = 0.9, seed: int = 0
    ) -> pd.DataFrame:
        """The steps after the table's last row, in the data's units: variable, step, forecast, low, high, time.

        Args:
            steps: The default is as many as `given` has, or else 10.
            given: Sets variables' paths, as in {"rate": [2, 2, 3]}. One number holds throughout, and NaN is free.
            start: A time in the table, or a row if it has no clock. The result is then what would have happened from
                there under `given`, beside what was `observed`.
            level: The share of futures that the interval covers. They differ in noise, coefficients, trend and graph.
        """
        return forecast_table(self._study, steps, given, start, level, seed)

    def effect(
        self,
        cause: str,
        effect: str | None = None,
        change: float = 1.0,
        steps: int = 10,
        *,
        sustained: bool = False,
        hold: bool = False,
        via: str | Sequence[str] | None = None,
        level: float = 0.95,
        seed: int = 0,
    ) -> pd.DataFrame:
        """What adding `change` to `cause` does: variable, step, effect, low, high, probability (of a path), note.

        The interval allows for doubt about the graph, and spans both directions of a link with no arrow.

        Args:
            effect: The default is every variable.
            sustained: Add the change again at every step. By default it is added once, at step 0.
            hold: Keep the cause at `change` above its course.
            via: Give only the part that passes through any of these variables.
        """
        return effect_table(self._study, cause, effect, Change(change, sustained, hold), steps, via, level, seed)

    def paths(
        self, cause: str, effect: str, change: float = 1.0, steps: int = 10, *, level: float = 0.95, seed: int = 0
    ) -> pd.DataFrame:
        """The routes of an `effect`, summed over its steps: path, lag, effect, low, high, share, probability."""
        return route_table(self._study, cause, effect, change, steps, level, seed)

    def variance_shares(self, steps: int = 10, *, level: float = 0.95, seed: int = 0) -> pd.DataFrame:
        """Whose shocks make each variable's forecast error: variable, step, source, share, low, high."""
        return share_table(self._study, steps, level, seed)

    def backtest(
        self,
        steps: int = 1,
        *,
        origins: int | None = None,
        level: float = 0.9,
        seed: int = 0,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Forecasts of past rows: variable, step, rmse, rmse_naive, rmse_var, coverage, origins.

        At each of `origins` rows in the table's later half, the graph is found again from the rows before it alone.
        """
        return backtest_table(self._study, self.settings, steps, origins, level, seed, progress)

    def response(self, cause: str, effect: str, lag: int | None = None, *, level: float = 0.95) -> pd.DataFrame:
        """One link's curve in the data's units, about the cause's median: value, response, low, high, least, most.

        `low` and `high` bound the mean curve. `least` and `most` span its 10th to 90th percentile over time and over
        the partner's values, for a link that varies or interacts. The default `lag` is the strongest. An
        undirected or mutual link has a curve in one direction only, which describes the pair and is no causal effect.
        """
        return LinkShape(self.equations, cause, effect, lag).response(level)

    def strength_over_time(
        self, cause: str, effect: str, lag: int | None = None, *, level: float = 0.95
    ) -> pd.DataFrame:
        """One link's signed size at each row, in standard deviations of its effect: run, time, strength, low, high."""
        return LinkShape(self.equations, cause, effect, lag).over_time(level)

    def plot(
        self,
        kind: str = "summary",
        *,
        variables: "Variables" = None,
        layout: str = "auto",
        positions: "Positions | None" = None,
        self_links: bool | None = None,
        legend: bool = True,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the graph as "summary" (lags merged), "unrolled" (over time) or "matrix" (causes and lags by effects).

        Args:
            variables: A list to draw in that order, or one name to draw with its links.
            layout: For the summary: "layers" (causes above effects), "ring", or "auto", which takes layers unless the
                graph is too tangled for them or `variables` gives an order.
            positions: For the summary, each variable's (x, y). If `ax` already shows something, such as a map, they
                are in its coordinates and the graph is drawn over it.
            self_links: Whether to draw each variable's links to itself. By default only the summary leaves them out.
            ax: The default is a new pyplot figure.
        """
        wishes = {"variables": variables, "layout": layout, "positions": positions, "self_links": self_links}
        return plots.plot_graph(self, kind, ax, legend=legend, **wishes)

    def plot_truth(
        self,
        truth: Any,
        *,
        variables: "Variables" = None,
        layout: str = "auto",
        positions: "Positions | None" = None,
        self_links: bool = False,
        legend: bool = True,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the correct, false and missed links against a true graph, given as for `metrics`.

        The keywords are those of `plot`. A self link that is false or missed is always drawn.
        """
        return plots.plot_truth(
            self,
            truth,
            ax,
            variables=variables,
            layout=layout,
            positions=positions,
            self_links=self_links,
            legend=legend,
        )

    def plot_response(
        self,
        cause: str,
        effect: str,
        lag: int | None = None,
        *,
        level: float = 0.95,
        legend: bool = True,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw a link's `response`."""
        return plots.plot_response(self, cause, effect, lag, level, legend, ax)

    def plot_strength(
        self,
        cause: str,
        effect: str,
        lag: int | None = None,
        *,
        level: float = 0.95,
        by_season: bool = True,
        legend: bool = True,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw a link's `strength_over_time`. With `by_season`, one that follows a cycle is drawn over one cycle."""
        return plots.plot_strength(self, cause, effect, lag, level, by_season, legend, ax)

    def plot_forecast(
        self, variable: str, steps: int | None = None, *, legend: bool = True, ax: "Axes | None" = None, **keywords: Any
    ) -> "Axes":
        """Draw a variable's last values and its `forecast`, whose keywords this takes."""
        return outlooks.plot_forecast(self, variable, legend, ax, steps=steps, **keywords)

    def plot_effect(
        self,
        cause: str,
        effect: str,
        change: float = 1.0,
        steps: int = 10,
        *,
        legend: bool = True,
        ax: "Axes | None" = None,
        **keywords: Any,
    ) -> "Axes":
        """Draw an `effect`, whose keywords this takes, over its steps."""
        return outlooks.plot_effect(self, cause, effect, legend, ax, change=change, steps=steps, **keywords)

    @property
    def headline(self) -> str:
        """One line on what was found, and how."""
        return finding.headline(self)

    def __repr__(self) -> str:
        width = shutil.get_terminal_size((120, 0)).columns
        parts = [finding.finding_text(self, width, _ROWS_PRINTED)]
        if len(self.edges):
            parts[0] += "\nEach link at each lag: .edges"
        if self.notes:
            parts.append("\n".join(wrapped(line, width, indent=6) for line in note_lines(self.notes)))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return notebook_html(self)

    def report(self, path: AnyPath) -> None:
        """Write one HTML file that works offline: the graph, its evidence and curves, the series and the settings."""
        write_text(path, report_html(self), self.get_protected_files())

    def save(self, path: AnyPath) -> None:
        """Write everything, the data and the fitted model included, to one file that `load` reads."""
        digests = list(dict.fromkeys([*self.source_digests, *map(compute_file_digest, self.sources)]))
        with atomic_write(path, self.get_protected_files(allow_archive=True)) as draft:
            storage.write_archive(draft, {name: getattr(self, name) for name in _SAVED} | {"source_digests": digests})

    def write(self, folder: AnyPath) -> None:
        """Write the files of `OUTPUTS` into a folder, made if need be: all of them or none."""
        for name in OUTPUTS:
            check_writable(Path(folder, name), self.get_protected_files(allow_archive=name == SAVED_NAME))
        write_folder(folder, {name: partial(write, self) for name, write in OUTPUTS.items()})

    def to_tigramite(self) -> dict[str, Any]:
        """The keywords "graph", "val_matrix" and "var_names" of tigramite's plots."""
        return exports.tigramite_results(self.names, self.fit.kinds, self.weights)

    def to_networkx(self) -> "nx.MultiDiGraph":
        """An edge for each row of `edges`, keyed by lag, and one each way for a mutual link.

        Mind its `kind`: an "undirected" or "confounded" edge has no direction.
        """
        return exports.networkx_graph(self.names, self.edges)

    def to_dowhy(self, *, directed_only: bool = False) -> "nx.DiGraph":
        """DoWhy's form: an edge a pair, with the tuple `time_lag`.

        Links that are not directed are refused, or left out with `directed_only`. DoWhy's own unrolling never ends on
        a graph with feedback or a self link; `unroll` does.
        """
        return exports.dowhy_graph(self.names, self.edges, directed_only)

    def unroll(self, steps: int | None = None, *, directed_only: bool = False) -> "tuple[nx.DiGraph, pd.DataFrame]":
        """The DAG over the present and `steps` earlier steps, and the matching lagged frame, for DoWhy.

        The default of twice `max_lag` holds the parents of every parent of the present, which adjustment needs.
        Undirected and mutual links are refused; `directed_only` leaves them and confounded links out.
        """
        steps = 2 * self.max_lag if steps is None else steps
        if not isinstance(steps, int | np.integer) or steps < self.max_lag:
            raise InputError(f"steps must be a whole number no less than max_lag={self.max_lag}, not {steps!r}.")
        return exports.unrolled(self.panel, self.edges, steps, directed_only)

    def to_csv(self, path: AnyPath | None = None) -> str:
        """The edge table as CSV, also written to `path` if given. A name that looks like a formula stays text."""
        return self._deliver(formats.csv_text(self.edges), path)

    def to_json(self, path: AnyPath | None = None) -> str:
        """The variables, edges, notes, settings and versions as JSON, also written to `path` if given."""
        contents = {name: getattr(self, name) for name in ("edges", "converged", "notes", "settings", "versions")}
        return self._deliver(formats.json_text({"variables": self.names, **contents}), path)

    def to_dot(self, path: AnyPath | None = None) -> str:
        """The summary graph for Graphviz, also written to `path` if given."""
        return self._deliver(formats.dot_text(self.names, self.summary), path)

    def to_graphml(self, path: AnyPath | None = None) -> str:
        """The edges as GraphML, also written to `path` if given.

        A link with no arrow is an undirected edge, and a mutual link is an arrow each way.
        """
        return self._deliver(formats.graphml_text(self.names, self.edges), path)

    def _deliver(self, text: str, path: AnyPath | None) -> str:
        if path is not None:
            write_text(path, text, self.get_protected_files())
        return text


SAVED_NAME = "graph.npz"
_SAVED = [field.name for field in fields(CausalGraph) if field.name not in ("sources", "archive_path")]

OUTPUTS: dict[str, Callable[[CausalGraph, Path], object]] = {
    "edges.csv": CausalGraph.to_csv,
    SAVED_NAME: CausalGraph.save,
    "graph.png": lambda graph, path: plots.save_summary(graph, path),
    "report.html": CausalGraph.report,
}
"""What `CausalGraph.write` puts in a folder."""


def check_folder(folder: AnyPath, inputs: Sequence[AnyPath]) -> None:
    """Raise before a fit the `InputError` that `CausalGraph.write` would raise after it."""
    for name in OUTPUTS:
        check_writable(Path(folder, name), inputs)


def load(path: AnyPath) -> CausalGraph:
    """Read the file of `CausalGraph.save`, or the folder of `write`. A damaged or newer file raises `InputError`."""
    file = Path(path, SAVED_NAME) if Path(path).expanduser().is_dir() else path
    return CausalGraph(**storage.read_archive(file, _SAVED), archive_path=Path(file).expanduser().absolute())
