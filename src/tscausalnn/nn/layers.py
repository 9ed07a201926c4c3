"""The paper's network (its Figures 2 and 3).

Windows are [batch, channel, variable, lag], with the present at lag 0. Link arrays are [cause, effect, lag].
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from tscausalnn.nn.acyclicity import acyclicity

_ACTIVATIONS = {"tanh": nn.Tanh, "sigmoid": nn.Sigmoid, "relu": nn.ReLU, "linear": nn.Identity}
# Added to the channels' covariance, so that a channel which repeats others is damped and not blown up.
_RIDGE = 1e-3
# Gains must travel further than the other parameters, so their logarithms are held in larger units.
_GAIN_PACE = 5


class _Acyclicity(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, squared: Tensor) -> Tensor:
        h, gradient = acyclicity(squared.detach().cpu().double().numpy())
        ctx.gradient = torch.from_numpy(gradient.clip(max=torch.finfo(squared.dtype).max)).to(squared)
        return squared.new_tensor(h)

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> Tensor:
        return outer[0] * ctx.gradient


def acyclicity_loss(squared: Tensor) -> Tensor:
    """Eq. 4's h, differentiable once, for the squared sizes [cause, effect] of the same-step links."""
    return _Acyclicity.apply(squared)


class PointwiseEncoder(nn.Module):
    """A 1×1 convolution and a nonlinearity: [batch, 1, variable, lag] to [batch, channel, variable, lag].

    A channel is activation(gain · (x - centre)). Each variable has its own filters, which serve all its lags.

    Each variable's channels are then centred, decorrelated and scaled to the variable's own spread. Without that,
    the encoder could grow to let the causal weights shrink, and escape their penalties. With it, the norm of a link's
    weights is the spread of its contribution, as a multiple of the cause's. As in batch normalisation, training
    uses the batch's statistics and evaluation their running mean.
    """

    mean: Tensor
    mixing: Tensor

    def __init__(self, variables: int, channels: int = 4, activation: str = "tanh") -> None:
        super().__init__()
        # Bends spread over the range of standardised data; nothing random, so no generator is touched.
        self.centre = nn.Parameter(torch.linspace(-2, 2, channels + 2)[1:-1, None].repeat(variables, 1, 1))
        self.log_gain = nn.Parameter(torch.full((variables, channels, 1), math.log(channels / 2) / _GAIN_PACE))
        self.activation = _ACTIVATIONS[activation]()
        self.register_buffer("mean", torch.zeros(variables, channels, 1))
        self.register_buffer("mixing", torch.eye(channels).repeat(variables, 1, 1))

    def forward(self, windows: Tensor) -> Tensor:
        batch, _, variables, lags = windows.shape
        x = windows.permute(2, 1, 3, 0).reshape(variables, 1, lags * batch)  # the present comes first
        latent = self.activation(
            (x - self.centre) * (_GAIN_PACE * self.log_gain).exp()
        )  # [variable, channel, lag * batch]
        mean, mixing = self.mean, self.mixing
        if self.training:
            mean, mixing = self._statistics(x[:, :, :batch], latent[:, :, :batch])
            with torch.no_grad():
                self.mean.lerp_(mean, 0.1)
                self.mixing.lerp_(mixing, 0.1)
        return torch.baddbmm(-mixing @ mean, mixing, latent).view(variables, -1, lags, batch).permute(3, 1, 0, 2)

    @staticmethod
    def _statistics(x: Tensor, latent: Tensor) -> tuple[Tensor, Tensor]:
        mean = latent.mean(dim=2, keepdim=True)
        centred = latent - mean
        covariance = centred @ centred.mT / x.shape[2]
        identity = torch.eye(latent.shape[1], dtype=x.dtype, device=x.device)
        ridge = _RIDGE * covariance.detach().diagonal(dim1=1, dim2=2).mean(dim=1)[:, None, None] + 1e-8
        root = torch.linalg.cholesky(covariance + ridge * identity)
        return mean, torch.linalg.solve_triangular(
            root, identity * x.std(dim=2, keepdim=True, correction=0), upper=False
        )


class CausalConv2d(nn.Module):
    """n parallel convolutions, one for each effect, whose kernels span the window; run as one product.

    Maps [batch, channel, variable, lag] to [batch, variable]. No output sees its own variable's present value.

    Args:
        allowed: bool [cause, effect, lag]; other links stay zero.
    """

    allowed: Tensor

    def __init__(self, variables: int, max_lag: int, channels: int = 1, allowed: Tensor | None = None) -> None:
        super().__init__()
        mask = torch.ones(variables, variables, max_lag + 1, dtype=torch.bool)
        mask[:, :, 0].fill_diagonal_(False)
        self.register_buffer("allowed", mask if allowed is None else mask & allowed)
        self.weight = nn.Parameter(torch.zeros(variables, variables, channels, max_lag + 1))  # [effect, cause, ·, lag]
        self.bias = nn.Parameter(torch.zeros(variables))

    def kernels(self) -> Tensor:
        """[effect, cause, channel, lag], zero where a link is not allowed."""
        return self.weight * self.allowed.transpose(0, 1)[:, :, None]

    def forward(self, latent: Tensor) -> Tensor:
        return torch.addmm(self.bias[:, None], self.kernels().flatten(1), latent.permute(2, 1, 3, 0).flatten(0, 2)).T

    def link_sizes(self) -> Tensor:
        """[cause, effect, lag]: the norm of each link's weights over the channels, the paper's W."""
        return torch.linalg.vector_norm(self.kernels(), dim=2).transpose(0, 1)

    def sparsity(self) -> Tensor:
        """[cause, effect, lag]: each link's part of Eq. 8's ‖W‖₁."""
        return self.link_sizes()

    def acyclicity(self) -> Tensor:
        """Eq. 4's h for the same-step links."""
        return acyclicity_loss(self.kernels()[..., 0].square().sum(dim=2).T)


class CausalConv1d(CausalConv2d):
    """The paper's ablation: one masked unit for each effect over the flattened latent window.

    Maps [batch, channel * variable * lag] to [batch, variable]. It can compute the same functions as `CausalConv2d`,
    but its inputs are not grouped into links, so the sparsity penalty takes each weight alone.
    """

    def forward(self, latent: Tensor) -> Tensor:
        return nn.functional.linear(latent, self.kernels().transpose(1, 2).flatten(1), self.bias)

    def sparsity(self) -> Tensor:
        return self.kernels().abs().sum(dim=2).transpose(0, 1)


class TSCausalNN(nn.Module):
    """`encoder`, then `causal`: predicts the present [batch, variable] from windows [batch, variable, lag].

    Args:
        allowed: bool [cause, effect, lag]; other links stay zero.
        flatten: Use the Conv1D ablation.
    """

    def __init__(
        self,
        variables: int,
        max_lag: int,
        channels: int = 4,
        activation: str = "tanh",
        allowed: Tensor | None = None,
        flatten: bool = False,
    ) -> None:
        super().__init__()
        self.encoder = PointwiseEncoder(variables, channels, activation)
        self.reshape = nn.Flatten() if flatten else nn.Identity()
        self.causal = (CausalConv1d if flatten else CausalConv2d)(variables, max_lag, channels, allowed)

    def forward(self, windows: Tensor) -> Tensor:
        return self.causal(self.reshape(self.encoder(windows[:, None])))
