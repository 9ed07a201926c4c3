"""The numbers that are open to choice. Sizes are surprises, so 1 more is e times as far from normal.

They were set on simulated incidents and on the half of the public ones that docs/incidents.md calls in view.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constants:
    # Departures
    ordinary: float = 0.8  # The surprise of about two standard deviations. Only what lies beyond is evidence.
    clear: float = 0.6  # A departure of this size is reported: a lasting one of about four standard deviations.
    recent_rows: int = 7  # Their median is the level just before the incident.
    old_news: float = 0.5  # What remains of the surprise of a level that was reached before the incident.
    silence: float = 0.5  # Likewise for a gap, which more often comes from the collector than from a fault.
    sharpness: float = 2.0  # The log likelihood of one row's surprise, for dating an onset.

    # An equation errs by a share of its variable's spread: `doubt` over the root of the number of moves, or the least.
    doubt: float = 0.25
    least_doubt: float = 0.03
    equation: float = 0.7  # What remains of a residual's departure, since a real system is never quite as fitted.
    widest: int = 15  # Rows in the running median of its residuals.

    # Blame
    weight: float = 1.5  # A departure's blame grows as exp(weight · size).
    early: float = 0.2  # What remains of it if the departure was under way before the start.
    symptom: float = 0.1  # And of what ends with the target, which the user has named as a symptom.
    unconnected: float = 0.3  # And of what ends with a variable that has no path to the target, nor a like course.
    least_probability: float = 0.1  # A link with less takes no blame.
    unconfirmed: float = 0.7  # What remains of a link's probability unless the cause also departed first.
    growth: float = 0.5  # The chance that a link makes a departure larger by g falls as exp(-growth · g).
    unseen_link: float = 0.7  # That a departure comes from one just before it, although no link was learned.
    unseen_growth: float = 1.0  # As `growth`, for such a link.
    scaleless: float = 0.3  # What remains of g for an effect that never moved.

    # The search for an incident
    alarming: float = 1.7  # The least surprise of a change that is one.
    margin: float = 0.4  # By how much it must pass all earlier changes, besides their interquartile range.
    haste: float = 0.6  # And by how much more, for each factor of e by which the table is longer than its past.


CONSTANTS = Constants()
