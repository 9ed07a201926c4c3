"""DAG-GNN (Yu et al. 2019), by gCastle, on flattened windows. As in the paper, it is not told the time order."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from tscausalnn.core.fit import Fit, Problem
from tscausalnn.methods.links import convergence_notes, fit_from_weights, into_the_present
from tscausalnn.methods.options import DagGnn as Options
from tscausalnn.methods.windows import make_windows
from tscausalnn.nn.acyclicity import acyclicity
from tscausalnn.nn.lagrangian import Outcome
from tscausalnn.utils.device import threads_for
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.extras import quietly
from tscausalnn.utils.memory import check_memory

_TOLERANCE = 1e-8
_USUAL_ROUNDS = 20


def fit(problem: Problem, options: Options) -> Fit:
    """Learn one DAG over all cells of the window, and read the links into the present from it."""
    n, _, lags = problem.allowed.shape
    inputs, count = n * lags, min(len(problem.panel.values), options.max_rows)
    check_memory(
        inputs * (16 * count + 400 * inputs + 80 * min(options.batch_size, count) * options.hidden),
        "use fewer variables, or a lower max_lag, max_rows or batch_size",
    )
    windows = make_windows(problem.panel, problem.max_lag, problem.seed, options.scaling)
    rows, notes = windows.rows, windows.notes
    if len(rows) > options.max_rows:
        notes += (f"DAG-GNN used {options.max_rows:,} of the {len(rows):,} windows; max_rows sets this.",)
        rows = rows[np.linspace(0, len(rows) - 1, options.max_rows).astype(int)]

    with quietly(), _own_global_state(), threads_for(12.0 * options.batch_size * inputs * (inputs + options.hidden)):
        weights, outcome = _learn(windows.flat(rows), problem, options)
    sizes, signs = into_the_present(np.abs(weights), np.sign(weights), n, options.backward)
    notes += convergence_notes(outcome)
    kept = sizes > options.threshold
    return fit_from_weights(problem, sizes, kept, signs=signs, converged=outcome.converged, notes=notes)


def _learn(data: np.ndarray, problem: Problem, options: Options) -> tuple[np.ndarray, Outcome]:
    """The weights [cause, effect] among the columns of `data`."""
    # Only here, within `quietly`, since the import sets up logging.
    from castle.algorithms import DAG_GNN

    model = DAG_GNN(
        encoder_hidden=options.hidden,
        decoder_hidden=options.hidden,
        epochs=options.epochs,
        batch_size=options.batch_size,
        k_max_iter=options.max_rounds,
        h_tolerance=_TOLERANCE,
        seed=problem.seed % 2**32,
    )
    train, epochs = model._train, 0

    # gCastle has no callback; this is its one call for each epoch.
    def train_and_report(**arguments: Any) -> Any:
        nonlocal epochs
        problem.progress("Fitting", epochs, max(_USUAL_ROUNDS * options.epochs, epochs + options.epochs))
        epochs += 1
        return train(**arguments)

    model._train = train_and_report
    try:
        model.learn(data)
    except (ValueError, torch.linalg.LinAlgError) as error:
        raise InputError("DAG-GNN diverged on these data; try another seed, or fewer variables or lags.") from error
    problem.progress("Fitting", epochs, epochs)
    # `causal_matrix` holds only zeros and ones. These are the weights that gCastle cuts to get it.
    weights = torch.sinh(3 * model.encoder.adj_A).detach().numpy()
    h = acyclicity(weights**2)[0]
    # gCastle stops on a polynomial form of h, which is somewhat smaller than the exponential one.
    return weights, Outcome(h <= 10 * _TOLERANCE, h, epochs // options.epochs)


@contextmanager
def _own_global_state() -> Iterator[None]:
    """gCastle needs float64 as PyTorch's default, seeds the global generators and sets PYTHONHASHSEED."""
    dtype, hash_seed = torch.get_default_dtype(), os.environ.get("PYTHONHASHSEED")
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count())), torch.inference_mode(False), torch.enable_grad():
            torch.set_default_dtype(torch.float64)
            yield
    finally:
        torch.set_default_dtype(dtype)
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        os.environ.pop("PYTHONHASHSEED", None)
        if hash_seed is not None:
            os.environ["PYTHONHASHSEED"] = hash_seed
