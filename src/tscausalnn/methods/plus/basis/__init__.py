"""From a panel to the columns that equations are made of, and their Gram matrix."""
