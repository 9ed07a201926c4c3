"""Users' text, made fit for a terminal or a spreadsheet."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

# Control codes, line separators, and the marks that reorder text on screen.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
_FORMULA = r"[\t\r]|\s*[=+\-@]."
_ESCAPE_CODE = "x[0-9a-f]{2}|u[0-9a-f]{4}"


def printable(text: object) -> str:
    r"""The text with each control character spelt out, as in "\x1b", so that a terminal shows it and obeys nothing."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def wrapped(text: object, width: int | None, indent: int = 2) -> str:
    """`printable` text, broken between words to keep within `width`, if there is one."""
    line = printable(text)
    if not width:
        return line
    return textwrap.fill(line, width, subsequent_indent=" " * indent, break_on_hyphens=False, break_long_words=False)


def plain_name(name: object) -> str:
    """A name as the reader keeps it: text, with no outer spaces and with its accents composed."""
    return unicodedata.normalize("NFC", str(name)).strip()


def shield_formula(text: str) -> str:
    r"""Return a CSV cell that neither a spreadsheet nor a terminal executes.

    A formula gets an apostrophe in front. Control characters other than tab and newline become escape codes, as in
    "\x1b", and so does a backslash that would be read as the start of one.
    """
    text = re.sub(rf"(?![\t\n]){_CONTROLS.pattern}|\\(?={_ESCAPE_CODE})", _format_escape_code, text)
    return f"'{text}" if re.match(_FORMULA, text, re.DOTALL) else text


def unshield_formula(text: str) -> str:
    """Undo `shield_formula`."""
    text = text[1:] if re.match(f"'(?:{_FORMULA})", text, re.DOTALL) else text
    return re.sub(rf"\\({_ESCAPE_CODE})", _parse_escape_code, text)


def _format_escape_code(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def _parse_escape_code(match: re.Match[str]) -> str:
    character = chr(int(match[1][1:], 16))
    return character if character == "\\" or _CONTROLS.match(character) else match[0]


def counted(number: int, noun: str) -> str:
    """As in "1 link" and "1,200 links"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def suggest(name: object, known: Iterable[str], limit: int = 12) -> str:
    """A sentence that offers the nearest of the known names, or else lists them."""
    known = list(known)
    if close := get_close_matches(str(name), known, n=1, cutoff=0.75):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {', '.join(map(repr, known[:limit]))}{', ...' if len(known) > limit else '.'}"


def quoted(value: object) -> str:
    """A user's text on one line, with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def listed(names: Iterable[object], most: int = 20) -> str:
    """Names as in a sentence: 'a', 'b' and 'c'."""
    names = list(names)
    shown = [quoted(name) for name in names[:most]] + ([f"{len(names) - most:,} more"] if len(names) > most else [])
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
