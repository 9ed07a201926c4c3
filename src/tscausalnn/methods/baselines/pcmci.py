"""PCMCI (Runge et al. 2019) and PCMCI+ (Runge 2020), by tigramite. Its arrays are [cause, effect, lag], as ours."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from tigramite.data_processing import DataFrame
from tigramite.pcmci import PCMCI

from tscausalnn.core.fit import Fit, Problem
from tscausalnn.methods.links import fit_from_weights, search_space
from tscausalnn.methods.options import Pcmci, PcmciPlus, Tigramite
from tscausalnn.methods.windows import Windows, make_windows
from tscausalnn.utils.device import threads_for
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.extras import quietly
from tscausalnn.utils.memory import check_memory

_TESTS = {
    "parcorr": ("parcorr", "ParCorr"),
    "robust-parcorr": ("robust_parcorr", "RobustParCorr"),
    "cmiknn": ("cmiknn", "CMIknn"),
    "gpdc": ("gpdc", "GPDC"),
}
_NO_VALUE = -9e99
_MIN_ROWS = 10
_USUAL_TESTS_A_LINK = 3


def fit_pcmci(problem: Problem, options: Pcmci) -> Fit:
    """Strengths are the test's statistic. A same-step link is a dependence given the past, with no direction."""
    with quietly(), threads_for(problem.panel.values.size):
        pcmci, notes = _make_pcmci(problem, options)
        shared = {"link_assumptions": _link_assumptions(problem), "tau_max": problem.max_lag}
        result = pcmci.run_pcmci(pc_alpha=None if options.pc_alpha == "auto" else options.pc_alpha, **shared)
        p_values = result["p_matrix"]
        q_values = pcmci.get_corrected_pvalues(p_values, exclude_contemporaneous=False, **shared)
    problem.progress("Testing", 100, 100)
    return fit_from_weights(
        problem,
        result["val_matrix"],
        np.less_equal(q_values if options.correction == "fdr" else p_values, options.alpha_level),
        signs=np.sign(result["val_matrix"]) * pcmci.cond_ind_test.two_sided,
        p_values=p_values,
        q_values=q_values,
        notes=notes,
    )


def fit_pcmci_plus(problem: Problem, options: PcmciPlus) -> Fit:
    """A link's strength and p-value are those of its least significant test."""
    with quietly(), threads_for(problem.panel.values.size):
        pcmci, notes = _make_pcmci(problem, options)
        result = pcmci.run_pcmciplus(
            link_assumptions=_link_assumptions(problem),
            tau_max=problem.max_lag,
            pc_alpha=None if options.pc_alpha == "auto" else options.pc_alpha,
        )
    problem.progress("Testing", 100, 100)
    return fit_from_weights(
        problem,
        result["val_matrix"],
        _claimed(problem, result["graph"]),
        signs=np.sign(result["val_matrix"]) * pcmci.cond_ind_test.two_sided,
        p_values=result["p_matrix"],
        notes=notes,
    )


def _make_pcmci(problem: Problem, options: Tigramite) -> tuple[Any, tuple[str, ...]]:
    """tigramite's `PCMCI` object for the problem, and notes on the data."""
    panel, reach = problem.panel, 2 * problem.max_lag  # a test also conditions on the past of the cause
    n, rows = len(panel.names), len(panel.values)
    padded = rows + reach * int((panel.history == 0).sum())
    # tigramite keeps every test's result. Its nonlinear tests hold distances between rows.
    needed = 4000 * problem.allowed.size + 48 * padded * n + {"gpdc": 64, "cmiknn": 4}.get(options.test, 0) * rows**2
    check_memory(needed, "use fewer variables or rows, a lower max_lag, or the test parcorr")
    if (count := len(panel.target_rows(reach))) < _MIN_ROWS:
        raise InputError(
            f"PCMCI looks back twice max_lag. Only {count} rows have {reach} steps before them, and {_MIN_ROWS} are "
            "needed; lower max_lag or give more rows."
        )
    windows = make_windows(panel, problem.max_lag, problem.seed)
    return PCMCI(_frame(problem, windows), _test(problem, options)), windows.notes


def _link_assumptions(problem: Problem) -> dict[int, dict[tuple[int, int], str]] | None:
    """tigramite's marks for the links that may exist ("?" in the middle) or must ("-")."""
    allowed, required = search_space(problem)
    if not required.any() and allowed.sum() == allowed.size - len(allowed):
        return None
    # tigramite refuses assumed arrows that form a cycle, as those left by forbidding the other way can. So a
    # same-step pair that is open one way is searched both ways, and `_claimed` turns it round afterwards.
    allowed[:, :, 0] |= allowed[:, :, 0].T
    marks = np.full(allowed.shape, "-?>")
    marks[:, :, 0] = "o?o"
    marks[required] = "-->"
    marks[required[:, :, 0].T, 0] = "<--"
    return {
        effect: {
            (cause, -lag): str(marks[cause, effect, lag]) for cause, lag in np.argwhere(allowed[:, effect]).tolist()
        }
        for effect in range(len(allowed))
    }


def _claimed(problem: Problem, graph: np.ndarray) -> np.ndarray:
    """bool: the links of tigramite's `graph`. An unoriented or conflicting pair is claimed both ways."""
    kept = (graph != "") & (graph != "<--")
    kept[:, :, 0] |= (graph[:, :, 0] != "") & ~problem.allowed[:, :, 0].T
    return kept


def _frame(problem: Problem, windows: Windows) -> Any:
    """The runs end to end, parted by more empty rows than any test spans.

    Filled-in cells are masked: a test leaves out the rows where its own pair is missing, but not those where only a
    condition is.
    """
    breaks = np.cumsum(problem.panel.history == 0) - 1
    place = np.arange(len(breaks)) + 2 * problem.max_lag * breaks
    values = np.full((place[-1] + 1, windows.variables), _NO_VALUE)
    mask = np.zeros(values.shape, dtype=bool)
    values[place], mask[place] = windows.values, ~windows.observed
    return DataFrame(
        values,
        mask=mask if mask.any() else None,
        missing_flag=_NO_VALUE if breaks[-1] else None,
        reference_points=place[windows.rows],
    )


def _test(problem: Problem, options: Tigramite) -> Any:
    module, name = _TESTS[options.test]
    if options.test == "gpdc" and not all(map(find_spec, ("dcor", "sklearn"))):
        raise InputError("The test gpdc needs dcor and scikit-learn: run `pip install dcor scikit-learn`.")
    base = getattr(import_module(f"tigramite.independence_tests.{module}"), name)
    usual = _USUAL_TESTS_A_LINK * problem.allowed.size

    class Test(base):  # type: ignore[misc, valid-type]
        """Reports progress, and finds no evidence where a pair has too few rows in common."""

        done = 0

        def _get_acf(self, series: np.ndarray, max_lag: int) -> np.ndarray:
            # tigramite 5.2.10's own passes corrcoef an argument that NumPy 2.4 removed.
            return np.array([1, *(np.corrcoef(series[lag:], series[:-lag])[0, 1] for lag in range(1, max_lag + 1))])

        def run_test(self, *arguments: Any, **keywords: Any) -> tuple[float, float, bool]:
            self.done += 1
            if self.done % 16 == 1 or options.test in ("cmiknn", "gpdc"):
                problem.progress("Testing", 100 * self.done // (self.done + usual // 2), 100)
            try:
                value, p_value, dependent = super().run_test(*arguments, **keywords)
            except ValueError as error:
                if "No valid samples" not in str(error):
                    raise
                return 0.0, 1.0, False
            return (value, p_value, dependent) if np.isfinite([value, p_value]).all() else (0.0, 1.0, False)

    gaps = np.isnan(problem.panel.values).any()
    return Test(seed=problem.seed, mask_type="xy" if gaps else None, sig_samples=options.shuffles)
