"""The search on the Gram matrix: an order within the step, and a candidate equation for each variable."""
