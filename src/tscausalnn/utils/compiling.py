"""Compile a function with Numba, and say so while that makes the user wait."""

import logging
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event


def compiled(announce: str = "", **options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Numba's `njit` with these options. The machine code is kept on disk if there is a folder that can be written.

    Args:
        announce: What to call the function in a line of the log, if it takes seconds to compile.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        try:
            result, how_often = njit(cache=True, **options)(function), "once after installing"
        except RuntimeError:
            # Numba's word for finding no such folder: not NUMBA_CACHE_DIR, nor the package's, nor the user's cache.
            result, how_often = njit(**options)(function), "at every start unless NUMBA_CACHE_DIR can be written"
        if announce:
            event.register(
                "numba:compile", _Notice(result, f"Compiling {announce}, which takes some seconds {how_often}.")
            )
        return result

    return decorate


class _Notice(event.Listener):
    """Numba raises the event only if the cache cannot serve."""

    def __init__(self, function: Any, line: str) -> None:
        self.function, self.line = function, line

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"] is self.function:
            logging.getLogger("tscausalnn").warning(self.line)

    def on_end(self, ended: event.Event) -> None:
        pass
