"""Notes that need action, and routine ones. The difference lies in the text, so every file and format keeps it."""

from collections.abc import Iterable

_CHECK = "Check: "


def to_check(note: str) -> str:
    """Mark a note as one that the user should act on, since the result may mislead until they do."""
    return _CHECK + note


def needs_action(note: str) -> bool:
    """Whether `to_check` made it."""
    return note.startswith(_CHECK)


def attributed(source: str, note: str) -> str:
    """A note under the name of the group or method that it is about, with its mark still in front."""
    text = f"{source}: {note.removeprefix(_CHECK)}"
    return to_check(text) if needs_action(note) else text


def split_notes(notes: Iterable[str]) -> tuple[list[str], list[str]]:
    """The routine notes, and those that need action."""
    notes = list(notes)
    return [note for note in notes if not needs_action(note)], [note for note in notes if needs_action(note)]


def note_lines(notes: Iterable[str]) -> list[str]:
    """For a terminal, where the last lines are the ones in sight: the routine notes, then those that need action."""
    routine, urgent = split_notes(notes)
    return [*(f"Note: {note}" for note in routine), *urgent]
