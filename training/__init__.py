"""Train the network behind the default method's probabilities. `make weights` runs it."""
