"""TS-CausalNN as the paper describes it: Eq. 8, minimised by Adam inside Algorithm 1."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.optim.adam import adam

from tscausalnn.core.fit import Fit, Problem
from tscausalnn.methods.links import clear_signs, convergence_notes, fit_from_weights, search_space
from tscausalnn.methods.options import Paper as Options
from tscausalnn.methods.windows import Windows, make_windows
from tscausalnn.nn.lagrangian import Schedule, augmented_lagrangian, penalty
from tscausalnn.nn.layers import TSCausalNN
from tscausalnn.utils.device import choose_device, threads_for
from tscausalnn.utils.memory import check_memory

_FIRST_ROUND_FACTOR = 10
_USUAL_ROUNDS = 25
_LEAST_AUTO_LAMBDA = 0.06


def fit(problem: Problem, options: Options, *, flatten: bool = False) -> Fit:
    """Train the network and keep the links larger than the threshold. The same-step graph is always acyclic."""
    n, _, lags = problem.allowed.shape
    latent, batch = n * lags * options.channels, min(options.batch_size, len(problem.panel.values))
    check_memory(
        48 * latent * (n + batch) + 48 * n * options.channels**2,
        "use fewer variables or channels, a lower max_lag or a smaller batch_size",
    )
    flops_a_step = 6.0 * latent * n * batch
    device = choose_device(problem.device, flops_a_step * options.steps * _USUAL_ROUNDS)
    windows = make_windows(problem.panel, problem.max_lag, problem.seed, options.scaling)
    allowed, required = search_space(problem)
    schedule = Schedule(options.rho, options.alpha, options.beta, options.gamma, options.tolerance, options.max_rounds)
    # The caller may have switched gradients off.
    with threads_for(flops_a_step), torch.inference_mode(False), torch.enable_grad():
        network = TSCausalNN(n, problem.max_lag, options.channels, options.activation, torch.tensor(allowed), flatten)
        trainer = Trainer(network.to(device, torch.float32), windows, ~required, options, problem.seed)
        outcome = augmented_lagrangian(trainer.solve, schedule, problem.progress)
    sizes = network.causal.link_sizes().detach().cpu().numpy()
    return fit_from_weights(
        problem,
        sizes,
        sizes > options.threshold,
        signs=clear_signs(trainer.slopes(), sizes),
        cut_cycles=True,
        converged=outcome.converged,
        notes=windows.notes + convergence_notes(outcome),
    )


def fit_conv1d(problem: Problem, options: Options) -> Fit:
    """The paper's Conv1D ablation: the same encoder and training, with the latent window flattened."""
    return fit(problem, options, flatten=True)


class Trainer:
    """Adam on shuffled batches of windows, which are cut from the series as they are needed.

    Args:
        penalised: bool [cause, effect, lag], the links that the sparsity penalty covers.
    """

    def __init__(
        self, network: TSCausalNN, windows: Windows, penalised: np.ndarray, options: Options, seed: int
    ) -> None:
        self.network, self.options = network, options
        self.parameters: list[torch.Tensor] = list(network.parameters())
        like = network.causal.weight
        self.values = torch.from_numpy(windows.values).to(like)
        self.observed = torch.from_numpy(windows.observed).to(like.device)
        self.lags = torch.arange(windows.max_lag + 1, device=like.device)
        self.l1 = torch.from_numpy(_lambda1(options, len(windows.rows)) * penalised).to(like)
        self.batches = _batches(windows.rows, options.batch_size, np.random.default_rng(seed))
        self.rounds = 0

    def objective(self, rows: torch.Tensor, rho: float, alpha: float) -> torch.Tensor:
        """Eq. 8 on the windows that end at `rows`."""
        windows = self._windows(rows)
        error = (self.network(windows) - windows[:, :, 0]) * self.observed[rows]
        causal = self.network.causal
        h = causal.acyclicity().double()
        return error.square().sum() / len(rows) + penalty(h, rho, alpha)[0] + (self.l1 * causal.sparsity()).sum()

    def solve(self, rho: float, alpha: float) -> float:
        """One round of Algorithm 1. The step size falls to zero, so that the h it returns is not batch noise."""
        steps = self.options.steps * (1 if self.rounds else _FIRST_ROUND_FACTOR)
        self.rounds += 1
        means, squares = ([torch.zeros_like(p) for p in self.parameters] for _ in range(2))
        counts = [torch.zeros((), dtype=torch.float32) for _ in self.parameters]
        for step in range(steps):
            gradients = list(torch.autograd.grad(self.objective(self._next_rows(), rho, alpha), self.parameters))
            # The functional form: the optimiser class loads PyTorch's compiler, which takes longer than the whole fit.
            with torch.no_grad():
                adam(
                    self.parameters, gradients, means, squares, [], counts, foreach=True, amsgrad=False, maximize=False,
                    beta1=0.9, beta2=0.99, eps=1e-8, weight_decay=0.0,
                    lr=self.options.learning_rate * (1 - step / steps) ** 2,
                )  # fmt: skip
        return float(self.network.causal.acyclicity().detach())

    @torch.no_grad()
    def slopes(self) -> np.ndarray:
        """[cause, effect, lag]: the slope of the straight line that best fits each link's contribution."""
        present = self._windows(self._next_rows())[:, None, :, :1]
        latent, centred = self.network.encoder(present), present - present.mean(dim=0)
        along = (latent * centred).mean(dim=(0, 3)) / centred.square().mean(dim=(0, 3)).clamp_min(1e-12)
        return torch.einsum("jick,ci->ijk", self.network.causal.kernels(), along).cpu().numpy()

    def _next_rows(self) -> torch.Tensor:
        return torch.from_numpy(next(self.batches)).to(self.values.device)

    def _windows(self, rows: torch.Tensor) -> torch.Tensor:
        """[batch, variable, lag]"""
        return self.values[rows[:, None] - self.lags].transpose(1, 2)


def _lambda1(options: Options, rows: int) -> float:
    """The given penalty, or one that outweighs the chance gradient of a link, 2 √(channels / rows)."""
    if options.lambda1 == "auto":
        return max(_LEAST_AUTO_LAMBDA, 2 * (options.channels / rows) ** 0.5)
    return float(options.lambda1)


def _batches(rows: np.ndarray, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(random.permutation(rows), -(-len(rows) // size))
