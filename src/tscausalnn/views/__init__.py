"""Plots, the notebook display and the report.

A diagram is laid out once, as a `Scene` measured in points. `canvas` paints it with matplotlib and `pages` as SVG.
"""
