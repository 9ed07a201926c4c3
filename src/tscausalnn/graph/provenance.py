"""What it takes to repeat a run."""

import json
import platform
from contextlib import suppress
from functools import cache
from importlib import metadata
from io import IOBase
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

_LIBRARIES = ("tscausalnn", "numpy", "pandas", "scipy", "numba", "torch", "tigramite", "gcastle")


@cache
def library_versions() -> dict[str, str]:
    """The versions of Python and of the installed libraries that can affect a graph."""
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def plain_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings as JSON values, so that a saved graph gives back exactly the same."""
    if np.ndim(settings.get("mask", "")):
        # The panel keeps its effect. As a column name this fails, so a repeat cannot leave the mask out unnoticed.
        settings = {**settings, "mask": "<one boolean a row>"}
    return json.loads(json.dumps(settings, default=_plain))


def source_files(*sources: Any) -> tuple[Path, ...]:
    """The paths among tables, paths, open files, and lists or dicts of them."""
    collections = (list(source.values()) if isinstance(source, dict) else source for source in sources)
    items = [item for source in collections for item in (source if isinstance(source, list | tuple) else [source])]
    names = (getattr(item, "name", None) if isinstance(item, IOBase) else item for item in items)
    return tuple(Path(name).expanduser().absolute() for name in names if isinstance(name, str | PathLike))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if np.iterable(value) else str(value)
