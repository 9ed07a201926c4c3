"""Forecasts, effects and the shapes of links. docs/effects.md has the method.

A `Study` puts the table on its scales (`scales`, `series`), draws graphs from the links' probabilities (`graphs`,
`scenarios`), and fits each equation again under each (`forms`, `regression`, `posterior`). `simulation` runs those
equations into the future, and `propagation` follows a change through them. `forecasts`, `impacts`, `routes` and
`shares` make the tables.
"""
