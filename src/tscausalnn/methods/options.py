"""The methods' settings. They stand apart so that listing them loads no library."""

from dataclasses import dataclass, field, fields
from typing import Any

from tscausalnn.utils.errors import Range

_COUNT = Range("a whole number, 1 or more", int, lambda x: x >= 1)
_BATCH = Range("a whole number, 16 or more", int, lambda x: x >= 16)
_SIZE = Range("a number, 0 or more", float, lambda x: x >= 0)
_SIZE_OR_AUTO = Range("a number, 0 or more, or 'auto'", float, _SIZE.holds, ("auto",))
_POSITIVE = Range("a number above 0", float, lambda x: x > 0)
_FRACTION = Range("a number between 0 and 1", float, lambda x: 0 < x < 1)
_LEVEL = Range("a number between 0 and 1, or 'auto'", float, _FRACTION.holds, ("auto",))


def _one_of(*words: str) -> Range:
    return Range(f"one of {', '.join(words)}", words=words)


def _option(default: Any, takes: Range, help: str) -> Any:
    listed = f" ({takes.wanted})" if takes.words else ""
    return field(default=default, metadata={"takes": takes, "help": help + listed})


@dataclass(frozen=True)
class _Checked:
    def __post_init__(self) -> None:
        for option in fields(self):
            checked = option.metadata["takes"].check(f"The option {option.name}", getattr(self, option.name))
            object.__setattr__(self, option.name, checked)


@dataclass(frozen=True)
class Paper(_Checked):
    lambda1: float | str = _option("auto", _SIZE_OR_AUTO, "Sparsity penalty, Eq. 8; auto is larger on short series")
    threshold: float = _option(0.1, _SIZE, "Links of this size or less are cut")
    scaling: str = _option("standard", _one_of("standard", "range"), "Unit variance, or a range of 1")
    channels: int = _option(4, _COUNT, "Channels of the encoder")
    activation: str = _option("tanh", _one_of("tanh", "sigmoid", "relu", "linear"), "The encoder's nonlinearity")
    rho: float = _option(1.0, _POSITIVE, "First penalty on cycles")
    alpha: float = _option(0.0, _SIZE, "First Lagrange multiplier")
    beta: float = _option(2.0, _POSITIVE, "rho grows by the factor 1 + beta, Eq. 9")
    gamma: float = _option(0.25, _FRACTION, "rho grows unless h fell below gamma times its last value, Eq. 9")
    tolerance: float = _option(1e-5, _POSITIVE, "The h at which the fit has converged")
    max_rounds: int = _option(40, _COUNT, "Most updates of rho and alpha")
    steps: int = _option(30, _COUNT, "Adam steps a round; the first round takes ten times as many")
    batch_size: int = _option(512, _BATCH, "Windows a step")
    learning_rate: float = _option(0.01, _FRACTION, "Adam's step size at the start of a round")


@dataclass(frozen=True)
class Dynotears(_Checked):
    lambda_w: float = _option(0.05, _SIZE, "L1 penalty on same-step links")
    lambda_a: float = _option(0.05, _SIZE, "L1 penalty on lagged links")
    threshold: float = _option(0.05, _SIZE, "Links of this size or less are cut")
    max_rounds: int = _option(100, _COUNT, "Most updates of the Lagrangian's multipliers")


@dataclass(frozen=True)
class NtsNotears(_Checked):
    lambda1: float = _option(0.005, _SIZE, "L1 penalty on the first layer")
    lambda2: float = _option(0.01, _SIZE, "L2 penalty on both layers")
    threshold: float = _option(0.3, _SIZE, "Links of this size or less are cut")
    hidden: int = _option(10, _COUNT, "Hidden units of each network")
    max_rounds: int = _option(100, _COUNT, "Most updates of the Lagrangian's multipliers")


@dataclass(frozen=True)
class _TimeBlind(_Checked):
    scaling: str = _option("auto", _one_of("auto", "standard", "none"), "auto keeps relative sizes if within tenfold")
    backward: str = _option("turn", _one_of("turn", "drop"), "What becomes of an arrow into the past")


@dataclass(frozen=True)
class NotearsMlp(_TimeBlind, NtsNotears):
    lambda1: float = _option(0.01, _SIZE, "L1 penalty on the first layer")


@dataclass(frozen=True)
class DagGnn(_TimeBlind):
    threshold: float = _option(0.3, _SIZE, "Links of this size or less are cut")
    epochs: int = _option(20, _COUNT, "Passes over the windows for each value of the multipliers")
    hidden: int = _option(64, _COUNT, "Hidden units of the encoder and of the decoder")
    batch_size: int = _option(100, _BATCH, "Windows a step")
    max_rounds: int = _option(100, _COUNT, "Most updates of the Lagrange multiplier")
    max_rows: int = _option(50_000, _BATCH, "Most windows used, spread evenly over the table")


@dataclass(frozen=True)
class Tigramite(_Checked):
    test: str = _option("parcorr", _one_of("parcorr", "robust-parcorr", "cmiknn", "gpdc"), "Independence test")
    shuffles: int = _option(500, _COUNT, "Draws from the null distribution, for cmiknn and gpdc")


@dataclass(frozen=True)
class Pcmci(Tigramite):
    pc_alpha: float | str = _option(0.2, _LEVEL, "Level at which conditions are selected")
    alpha_level: float = _option(0.01, _FRACTION, "Level at which a link is kept")
    correction: str = _option("fdr", _one_of("fdr", "none"), "Benjamini-Hochberg, or plain p-values")


@dataclass(frozen=True)
class PcmciPlus(Tigramite):
    pc_alpha: float | str = _option(0.01, _LEVEL, "Level of every test")


@dataclass(frozen=True)
class Var(_Checked):
    """The shared `fdr` is its only setting."""


def _stage(help: str) -> Any:
    return field(default=True, metadata={"takes": Range("True or False", words=(True, False)), "help": help})


@dataclass(frozen=True)
class Plus(_Checked):
    """Switches for the default method's stages. Only `trends` is a choice that a user may need to make."""

    trends: bool = _stage("Let trends and seasons explain what they can, before any variable does")
    curves: bool = _stage("Let links be curved")
    interactions: bool = _stage("Let two causes act as a product")
    varying: bool = _stage("Let links change over time")
    hidden: bool = _stage("Estimate hidden drivers common to many variables, and allow for them")
    skew: bool = _stage("Orient same-step links by the shape of the noise")
    reweigh: bool = _stage("Weigh rows for changing variance and heavy tails")
    surfaces: bool = _stage("On long series, make each link beat a finer fit of the other causes")
