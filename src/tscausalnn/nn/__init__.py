"""The parts of the paper's network, as `torch.nn.Module`s to build on.

PyTorch loads when a layer is first named; `nn.acyclicity` and `nn.lagrangian` do without it.
"""

from importlib import import_module
from typing import Any

from tscausalnn.utils.extras import import_extra

__all__ = ["CausalConv1d", "CausalConv2d", "PointwiseEncoder", "TSCausalNN", "acyclicity_loss"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        import_extra("torch", f"nn.{name}")
        return getattr(import_module("tscausalnn.nn.layers"), name)
    raise AttributeError(f"module 'tscausalnn.nn' has no attribute {name!r}")
