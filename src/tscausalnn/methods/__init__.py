"""The methods, by name. Each is a function `(problem, options) -> Fit`, and loads on first use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pkgutil import resolve_name
from typing import Any

from tscausalnn.methods import options
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.extras import lacking
from tscausalnn.utils.text import suggest


@dataclass(frozen=True)
class Method:
    """Where a method lives, and which of the shared settings it honours.

    Attributes:
        home: Its function, as "module:name" within this package.
        options: The frozen dataclass of its own settings.
        needs: The modules of the optional libraries that it runs on.
        bytes_a_link: For each candidate, in the arrays of its `Fit` and the mask of allowed links.
    """

    home: str
    description: str
    options: type
    takes_constraints: bool = False
    takes_fdr: bool = False
    takes_device: bool = False
    needs: tuple[str, ...] = ()
    bytes_a_link: int = 48

    def load(self) -> Callable[..., Any]:
        """The method's function."""
        if lack := lacking(self.needs):
            raise InputError(f"This method {lack}.")
        return resolve_name(f"{__name__}.{self.home}")


@dataclass(frozen=True)
class Option:
    """One of a method's own settings."""

    name: str
    default: object
    help: str


DEFAULT_METHOD = "tscausalnn+"

METHODS = {
    DEFAULT_METHOD: Method(
        "plus.pipeline:fit",
        "Nonlinear and non-stationary links, with an error rate in place of a threshold",
        options.Plus,
        takes_constraints=True,
        takes_fdr=True,
        takes_device=True,
        bytes_a_link=4,
    ),
    "tscausalnn": Method(
        "paper.training:fit",
        "The paper's causal Conv2D network",
        options.Paper,
        takes_constraints=True,
        takes_device=True,
        needs=("torch",),
    ),
    "tscausalnn-1d": Method(
        "paper.training:fit_conv1d",
        "The paper's Conv1D ablation",
        options.Paper,
        takes_constraints=True,
        takes_device=True,
        needs=("torch",),
    ),
    "pcmci": Method(
        "baselines.pcmci:fit_pcmci",
        "Independence tests; same-step links stay undirected (tigramite)",
        options.Pcmci,
        takes_constraints=True,
        needs=("tigramite",),
    ),
    "pcmci+": Method(
        "baselines.pcmci:fit_pcmci_plus",
        "Independence tests that also orient same-step links (tigramite)",
        options.PcmciPlus,
        takes_constraints=True,
        needs=("tigramite",),
    ),
    "dynotears": Method("baselines.dynotears:fit", "A sparse linear model", options.Dynotears, takes_constraints=True),
    "nts-notears": Method(
        "baselines.networks:fit", "A small network for each variable", options.NtsNotears, takes_constraints=True
    ),
    "notears-mlp": Method(
        "baselines.networks:fit",
        "A small network for each cell of the window, blind to time order",
        options.NotearsMlp,
        takes_constraints=True,
    ),
    "dag-gnn": Method(
        "baselines.dag_gnn:fit",
        "A variational autoencoder, blind to time order (gCastle)",
        options.DagGnn,
        needs=("castle", "torch"),
    ),
    "var": Method(
        "baselines.var:fit",
        "Granger tests in a linear VAR; lagged links only",
        options.Var,
        takes_constraints=True,
        takes_fdr=True,
    ),
}


def method_options(name: str) -> tuple[Option, ...]:
    """The settings of the method `name`, with their defaults."""
    declared = METHODS[name].options
    return tuple(Option(field.name, field.default, field.metadata.get("help", "")) for field in fields(declared))


def check_options(method: str, given: dict[str, Any]) -> Any:
    """The method's own settings, which check their values as they are made."""
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"There is no method {method!r}. {suggest(method, METHODS)}")
    known = [option.name for option in method_options(method)]
    if unknown := [name for name in given if name not in known]:
        name = unknown[0]
        way_out = suggest(name, known, limit=30) if known else "It has none of its own."
        raise InputError(f"Method {method!r} has no option {name!r}. {way_out}")
    return METHODS[method].options(**given)


def installed(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those of the methods that can run here, and a note on each of the others."""
    lacks = {name: lacking(METHODS[name].needs) for name in names}
    notes = [f"Method {name!r} is left out. It {lack}." for name, lack in lacks.items() if lack]
    return [name for name, lack in lacks.items() if not lack], notes
