"""Names and lags as text that fits a figure."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import partial

from tscausalnn.core.panel import Panel
from tscausalnn.utils.text import printable

VARIES = "†"


def text_width(text: str, size: float) -> float:
    """The widest line in points, estimated for DejaVu Sans, which is wider than most fonts."""
    return size * max(sum(map(_letter_width, line)) for line in text.split("\n"))


def fitted_name(name: str, width: int, lines: int = 1) -> str:
    """A name on a few lines of `width` letters. One too long loses its middle, since names differ at their ends."""
    text = printable(name)
    width = max(8, round(width * min(1, 0.7 * len(text) / max(text_width(text, 1), 0.1))))
    if len(text) <= width + 3:
        return text
    # A short unit in brackets gets spaces that cannot break, and an underscore a mark at which a line can.
    head, bracket, unit = text.rpartition("(")
    if bracket and len(unit) < width:
        text = head + bracket + unit.replace(" ", "\xa0")
    text = text.replace("_", "_\v")
    # A word that is a little too long is better wide than broken.
    width = max([width, *(len(word) for word in re.split("[ \v]", text) if len(word) <= width + 3)])
    wrap = partial(textwrap.wrap, text, break_on_hyphens=False, replace_whitespace=False)
    rows = wrap(width + text[:width].count("\v"))
    # And a name that is a little too long is better wide than cut.
    if len(rows) > lines > 1 and len(wider := wrap(width + 3)) <= lines:
        rows = wider
    if len(rows) > lines:
        rest = text[text.index(rows[lines - 1], sum(map(len, rows[: lines - 1]))) :].replace("\v", "")
        kept = width // 2 if lines == 1 else width // 4
        rows[lines - 1 :] = [rest if len(rest) <= width else f"{rest[:kept]}…{rest[kept + 1 - width :]}"]
    return "\n".join(rows).replace("\xa0", " ").replace("\v", "")


def fitted_names(names: Sequence[str], width: int, lines: int = 1) -> list[str]:
    """`fitted_name` for each. Names that would look alike get their place in the list added."""
    short = [fitted_name(name, width, lines) for name in names]
    uses = Counter(short)
    return [text if uses[text] == 1 else f"{text} #{place}" for place, text in enumerate(short, 1)]


def lag_unit(panel: Panel) -> str:
    """As in "months" or "steps of 5 minutes"."""
    return f"{panel.step_unit}s" if panel.step_size == 1 else f"steps of {panel.lag_label(1)}"


def quantity(panel: Panel, name: str) -> str:
    """What a variable's values are."""
    return f"{name} (increase per step)" if name in panel.counters else name


def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF" or letter in "mMW%…@":
        return 1.0
    if letter in "iljtfrI .,:;()[]-/|'":
        return 0.35
    return 0.74 if letter.isupper() or letter in "w+=<>~#&" else 0.63
