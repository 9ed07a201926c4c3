"""Temporal causal discovery: which time series drives which, at what lag."""

# Names load on first use, so that `tscausalnn --help` imports none of the numerical libraries.
__lazy_modules__ = [
    "importlib.metadata",
    "tscausalnn",
    "tscausalnn.api.comparison",
    "tscausalnn.api.differences",
    "tscausalnn.api.discovery",
    "tscausalnn.api.incident",
    "tscausalnn.api.inspection",
    "tscausalnn.api.many",
    "tscausalnn.api.population",
    "tscausalnn.api.root_causes",
    "tscausalnn.graph.metrics",
    "tscausalnn.graph.result",
    "tscausalnn.utils.errors",
]

from importlib.metadata import version

from tscausalnn import datasets, nn
from tscausalnn.api.comparison import Comparison, compare
from tscausalnn.api.differences import Differences, differences
from tscausalnn.api.discovery import discover
from tscausalnn.api.incident import Incident
from tscausalnn.api.inspection import Inspection, inspect
from tscausalnn.api.many import GroupGraphs, discover_many
from tscausalnn.api.population import Population, population
from tscausalnn.api.root_causes import root_causes
from tscausalnn.graph.metrics import Metrics
from tscausalnn.graph.result import CausalGraph, load
from tscausalnn.utils.errors import InputError

__all__ = [
    "CausalGraph",
    "Comparison",
    "Differences",
    "GroupGraphs",
    "Incident",
    "InputError",
    "Inspection",
    "Metrics",
    "Population",
    "compare",
    "datasets",
    "differences",
    "discover",
    "discover_many",
    "inspect",
    "load",
    "nn",
    "population",
    "root_causes",
]


def __getattr__(name: str) -> str:
    if name == "__version__":
        return version("tscausalnn")
    raise AttributeError(f"module 'tscausalnn' has no attribute {name!r}")
