"""From a table with an incident to the blame for it: `departures`, `mechanisms`, `blame`. `onset` finds the incident.

Series are [row, variable], and NaN is missing. docs/incidents.md has the model.
"""
