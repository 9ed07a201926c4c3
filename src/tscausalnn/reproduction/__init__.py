"""The paper's tables and figures, made anew: `plan` lists the fits, `fits` makes and keeps them, `run` joins all."""

from tscausalnn.reproduction.run import Reproduction, reproduce

__all__ = ["Reproduction", "reproduce"]
