"""Many people, stations or periods: which links differ between sides, and how links vary in a population.

A side is a group, a season or a period, and a member is a person or a station. `reading` finds both for each row,
`structure` takes each equation's terms from the default method, and `regression` gives them a coefficient for each side
and member. `contrasts` and `population` then ask their questions, with the tests of `evidence`.
"""
