"""Loading optional libraries, and calling them without their side effects."""

__lazy_modules__ = ["numpy"]

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from threading import RLock
from types import ModuleType

import numpy as np

from tscausalnn.utils.errors import InputError

# For the module of each optional library: its name, and the extra that brings it.
_OPTIONAL = {
    "torch": ("PyTorch", "torch"),
    "tigramite": ("tigramite", "baselines"),
    "castle": ("gCastle", "baselines"),
    "distributed": ("Dask", "cluster"),
    "xarray": ("xarray", "formats"),
}
# Warning filters and logging levels are the whole process's; two threads would each put back what the other set.
_QUIET = RLock()


def lacking(modules: Iterable[str]) -> str | None:
    """As in "needs PyTorch: run ...", or None if all these optional libraries are installed. None is loaded."""
    absent = [_OPTIONAL[module] for module in modules if find_spec(module) is None]
    if not absent:
        return None
    names, extras = zip(*absent, strict=True)
    return f'needs {" and ".join(names)}: run `pip install ".[{",".join(extras)}]"` in a clone of tscausalnn'


def import_extra(module: str, needed_by: str) -> ModuleType:
    """An optional library, or an `InputError` that says how to get it."""
    if lack := lacking([module]):
        raise InputError(f"{needed_by} {lack}.")
    return import_module(module)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence warnings and logging, and put back NumPy's print options afterwards."""
    with _QUIET:
        root, disabled = logging.getLogger(), logging.root.manager.disable
        # With a handler in place, a library's `logging.basicConfig` does nothing.
        root.addHandler(handler := logging.NullHandler())
        logging.disable(max(disabled, logging.WARNING))
        try:
            with warnings.catch_warnings(action="ignore"), np.printoptions(), np.errstate(all="ignore"):
                yield
        finally:
            logging.disable(disabled)
            root.removeHandler(handler)
