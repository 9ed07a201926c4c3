"""The default method's fitted equations, and how to evaluate them."""

from tscausalnn.core.model import Model

__all__ = ["Model"]
