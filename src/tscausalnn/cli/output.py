"""Results go to standard output; notes, errors and progress to standard error."""

__lazy_modules__ = ["rich.console", "rich.progress", "tscausalnn.core.fit"]

import io
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as ProgressDisplay

from tscausalnn.core.fit import Progress, no_progress
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.notes import note_lines
from tscausalnn.utils.text import printable, wrapped

SOME_FAILED, BAD_INPUT, INTERRUPTED, TERMINATED = 1, 2, 130, 143


def prepare_streams() -> None:
    """Make a closed standard stream the null device, and have a file or a pipe get UTF-8 whatever the locale."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def terminal_width() -> int | None:
    """The width that tables should keep to; None for a file or a pipe, which gets one line a row."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def show(text: str) -> None:
    """Write a result."""
    lines = text.removesuffix("\n").split("\n")
    try:
        print("\n".join(map(printable, lines) if sys.stdout.isatty() else lines), flush=True)
    except BrokenPipeError:
        # Typer ends quietly on this one.
        raise
    except OSError as error:
        # Or Python would try the unwritten text again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(f"Cannot write the result: {error.strerror}.") from error


def say(message: str) -> None:
    """Write one line to standard error, wrapped if that is a terminal."""
    width = os.get_terminal_size(sys.stderr.fileno()).columns if sys.stderr.isatty() else None
    print(wrapped(message, width, indent=6), file=sys.stderr)


def say_notes(notes: Iterable[str]) -> None:
    """Write each note to standard error."""
    for line in note_lines(notes):
        say(line)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """A `progress` callback that draws on a terminal, and leaves no trace there or in a log."""
    if not sys.stderr.isatty():
        yield no_progress
        return

    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with ProgressDisplay(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        waiting = bars.add_task("Working", total=None)
        rows: dict[str, TaskID] = {}

        def report(task: str, done: int, total: int) -> None:
            if task not in rows:
                rows[task] = bars.add_task(printable(task))
            bars.update(rows[task], completed=done, total=total, visible=done < total)
            bars.update(waiting, visible=not any(row.visible for row in bars.tasks if row.id != waiting))

        yield report
