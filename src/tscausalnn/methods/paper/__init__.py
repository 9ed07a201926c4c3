"""The paper's method and its Conv1D ablation. Their layers are in `tscausalnn.nn`."""
