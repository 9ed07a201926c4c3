"""The default method, tscausalnn+. `pipeline` lists its stages."""
