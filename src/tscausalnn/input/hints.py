"""Name patterns for column roles. A name never decides alone: the values must agree with it."""

import re
from functools import lru_cache

from tscausalnn.input.spacing import UNITS
from tscausalnn.input.table import MAX_VARIABLES, normalize_name


class _NamePattern:
    """A container of the names that match a pattern, ignoring case and punctuation."""

    def __init__(self, pattern: str) -> None:
        self._match = lru_cache(maxsize=MAX_VARIABLES)(re.compile(pattern).fullmatch)

    def __contains__(self, name: str) -> bool:
        return self._match(normalize_name(name)) is not None


_NUMBER = r"_?(?:id|no|nr|num|number|code)"
_WITHIN_DAY = rf"(?:beep|prompt|signal|occasion|moment)(?:{_NUMBER})?"
_OCCASION = (
    rf"{_WITHIN_DAY}|(?:study_?)?(?:year|yr|jahr|quarter|month|week|day|hour|minute|second|wave|session|visit|period)"
    rf"(?:s|{_NUMBER})?"
)
_NUMBERING = r"index|idx|id|n|no|nr|row|obs|level_0|unnamed_0|(?:time_?)?step|time_index|"
_RUN = r"series|run|trial|replicate|episode|reali[sz]ation|subj(?:ect)?|participant|patient|person|respondent|id|pid"

TIME = _NamePattern(
    r"(?:unix|epoch|posix|utc|local|elapsed|decimal|sample|start)?_?"
    r"(?:t|time|time_?stamp|date|date_?time|datum|zeit|fecha)"
    rf"(?:_(?:index|step|utc|unix|start|end|{'|'.join(UNITS)}))?|unix|elapsed|epoch_m?s"
)
"""Under these names, ordered numbers are the time index even if their steps are unequal."""
MAYBE_TIME = _NamePattern(
    rf"{_OCCASION}|{_NUMBERING}|doy|ts|tick|frame|sample|epoch|0|(?:decimal_?|dec_?)year|year_?month|yyyymm(?:dd)?"
)
"""Under these names, they also need equal steps."""
NUMBERING = _NamePattern(_NUMBERING)
OCCASION = _NamePattern(_OCCASION)
PART_OF_YEAR = _NamePattern(r"period|seas|season|month_\w+")
WITHIN_DAY = _NamePattern(_WITHIN_DAY)
BACKWARDS = _NamePattern(
    r"(?:\w+_)?(?:(?:cal|k?yrs?|k?years?|age|[km]a)_?(?:bp|b2k)|before_present|[km]ya)(?:_\w+)?"
    r"|(?:age|time)_(?:kyrs?|myrs?|ka|ma)|(?:k?years?|[km]yrs?|months|weeks|days|hours)_ago"
)
AGE = _NamePattern(r"(?:\w+_)?age(?!_(?:d|days?|weeks?|months?)$)(?:_\w+)?")
"""A person's age increases with time, and a fossil's decreases."""
DEPTH = _NamePattern(r"depth(?:_\w+)?")
PERSON = _NamePattern(rf"(?:{_RUN})(?:{_NUMBER})?|(?:pat|sub|user|unit|case|client|student|child|animal){_NUMBER}")
IDENTIFIER = _NamePattern(r"\w+_id")
VARIABLE = _NamePattern(
    r"(?:variable|var|parameter|metric|indicator|sensor|channel|field|name)(?:_?(?:id|name|code))?|series_name"
)
VALUE = _NamePattern(r"(?:obs_?)?value|reading")
QUALITY_FLAG = _NamePattern(
    r"(?:\w+_)?(?:qc|qf|qaqc|qflag|q(?:a|uality)_(?:flag|code|level)|attributes|qualifiers?)s?(?:_flags?)?|q[cfn]_\w+"
)
COUNTER = _NamePattern(
    r"(?:\w+_)?(?:(?:cum|cumul[a-z]*|cumsum|accum[a-z]*|counter|odometer|bytes|packets)(?:[_\d]\w*)?|total|count|meter)"
)
