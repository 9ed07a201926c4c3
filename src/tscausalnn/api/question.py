"""The user's settings, checked once: first on their own, then against the table."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from tscausalnn.core.constraints import allowed_links, required_links, target_mask
from tscausalnn.core.fit import Fit, Problem, Progress
from tscausalnn.core.panel import Panel
from tscausalnn.input.link_lists import Link, read_links
from tscausalnn.methods import DEFAULT_METHOD, METHODS, check_options
from tscausalnn.utils.device import choose_device
from tscausalnn.utils.errors import InputError, whole_number
from tscausalnn.utils.memory import check_memory, keep_freed_memory
from tscausalnn.utils.notes import to_check
from tscausalnn.utils.text import plain_name

DEFAULT_FDR = 0.05
MAX_LAG = 1000
MIN_ROWS = 10


@dataclass(frozen=True)
class Question:
    """Settings that are valid whatever the table. `ask` makes one."""

    method: str
    max_lag: int | None
    forbid: list[Link]
    require: list[Link]
    targets: list[str] | None
    fdr: float
    seed: int
    device: str
    options: Any

    @property
    def solver(self) -> Callable[[Problem], Fit]:
        """The method, with its options."""
        return partial(METHODS[self.method].load(), options=self.options)

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords of `discover` that ask this question."""
        shared = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "options"}
        return shared | {field.name: getattr(self.options, field.name) for field in fields(self.options)}

    def lag_for(self, panel: Panel) -> int:
        """The given lag, or else one chosen from the data that covers the required links."""
        if self.max_lag is not None:
            return self.max_lag
        _check_rows(panel, 1)
        from tscausalnn.methods.plus.survey.lag import choose_lag

        chosen = choose_lag(panel)
        return max([min(int(chosen), _longest_lag(panel)), *(lag or 0 for _, _, lag in self.require)])

    def pose(self, panel: Panel, progress: Progress) -> tuple[Problem, list[str]]:
        """The problem for the method, and notes on how it was set."""
        keep_freed_memory()
        max_lag = self.lag_for(panel)
        rows = _check_rows(panel, max_lag)
        links = len(panel.names) ** 2 * (max_lag + 1)
        check_memory(METHODS[self.method].bytes_a_link * links, "lower max_lag or use fewer columns")
        allowed = allowed_links(self.forbid, panel.names, max_lag)
        targets = target_mask(self.targets, panel.names)
        required = required_links(self.require, panel.names, allowed, targets)
        if panel.foresight is not None and METHODS[self.method].takes_constraints:
            is_unfounded = panel.foresight.copy()
            for cause, effect, _ in required:
                is_unfounded[cause, effect] = False
            allowed[is_unfounded] = False
        notes = [chosen_lag_note(panel, max_lag)] if self.max_lag is None else []
        notes.append(f"Rows used: {rows:,}, each explained by its past up to lag {max_lag}.")
        if panel.foresight is not None and not METHODS[self.method].takes_constraints:
            notes.append(
                to_check(f"Method {self.method!r} cannot leave out the arrows from smoothed columns; distrust them.")
            )
        if self.fdr != DEFAULT_FDR and not METHODS[self.method].takes_fdr:
            notes.append(
                to_check(f"fdr={self.fdr:g} had no effect: method {self.method!r} does not select links by it.")
            )
        if self.device.startswith("cuda") and not METHODS[self.method].takes_device:
            notes.append(to_check(f"device={self.device!r} had no effect: method {self.method!r} runs on the CPU."))
        settings = self.fdr, self.seed, self.device, progress, self.max_lag is not None
        return Problem(panel, max_lag, allowed, required, targets, *settings), notes


def ask(
    max_lag: int | None = None,
    *,
    method: str = DEFAULT_METHOD,
    forbid: Any = None,
    require: Any = None,
    targets: Any = None,
    fdr: float = DEFAULT_FDR,
    seed: int = 0,
    device: str = "auto",
    **options: Any,
) -> Question:
    """Check every setting that can be checked without the data."""
    own = check_options(method, options)
    if max_lag is not None:
        max_lag = whole_number(max_lag, "max_lag", 0, MAX_LAG)
    if not isinstance(fdr, Real) or not 0 < float(fdr) < 1:
        raise InputError(f"fdr is a share of false links between 0 and 1, such as 0.05, not {fdr!r}.")
    if targets is not None:
        targets = [
            plain_name(name) for name in (targets if np.iterable(targets) and type(targets) is not str else [targets])
        ]
        if not targets:
            raise InputError("targets is empty. Name a variable, or leave it out to explain them all.")
    forbid, require = read_links(forbid, "forbid"), read_links(require, "require")
    if (forbid or require or targets) and not METHODS[method].takes_constraints:
        given = "forbid" if forbid else "require" if require else "targets"
        able = ", ".join(repr(name) for name, other in METHODS.items() if other.takes_constraints)
        raise InputError(f"Method {method!r} cannot honour {given}. Leave it out, or use one of {able}.")
    seed = whole_number(seed, "seed", 0, 2**32 - 1)
    device = str(device)
    choose_device(device, flops=0)
    return Question(method, max_lag, forbid, require, targets, float(fdr), seed, device, own)


def chosen_lag_note(panel: Panel, max_lag: int) -> str:
    """Say which lag was chosen."""
    from tscausalnn.methods.plus.survey.lag import can_look, farthest_lag

    span = "" if panel.lag_label(1) == "1 step" else f" ({panel.lag_label(max_lag)})"
    if not can_look(panel):
        return to_check(f"No max_lag was given; took {max_lag}{span}, as there are too many variables to look further.")
    return f"No max_lag was given; chose {max_lag}{span} after a quick look as far back as lag {farthest_lag(panel):,}."


def _check_rows(panel: Panel, max_lag: int) -> int:
    rows = len(panel.target_rows(max_lag))
    if rows >= MIN_ROWS:
        return rows
    if (longest := _longest_lag(panel)) >= 1:
        way_out = f"Lower max_lag to {longest} or less."
    elif not panel.is_target.all():
        way_out = "Give more rows, or a mask that keeps more."
    else:
        way_out = "Give more consecutive rows."
    raise InputError(
        f"Too few rows: {rows} can be explained at lags up to {max_lag}, and {MIN_ROWS} are needed. {way_out}"
    )


def _longest_lag(panel: Panel) -> int:
    """The longest lag that leaves enough rows; -1 if none does."""
    history = panel.history[panel.target_rows(0)]
    return int(np.partition(history, -MIN_ROWS)[-MIN_ROWS]) if len(history) >= MIN_ROWS else -1
