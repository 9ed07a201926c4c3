"""The saved format: a ZIP archive of one JSON header and NumPy arrays. Loading runs no code from the file."""

import json
import zlib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np

from tscausalnn.core.fit import Fit, Kind, Slopes
from tscausalnn.core.model import Model
from tscausalnn.core.pairs import SparseArray
from tscausalnn.core.panel import Panel
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.files import AnyPath, FileDigest
from tscausalnn.utils.memory import check_memory

FORMAT = 2
_NAME = "tscausalnn graph"
_HEADER = "header.json"
_RECORDS = {"panel": Panel, "fit": Fit, "fit/model": Model, "fit/slopes": Slopes}
# What the zipfile, json and numpy readers raise on bytes that are not theirs, and the records on missing fields.
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, LookupError, ValueError, TypeError, AttributeError)


def write_archive(path: Path, contents: dict[str, Any]) -> None:
    """Store the fields of a graph. The same contents give the same bytes."""
    arrays: dict[str, np.ndarray] = {}
    header = {"name": _NAME, "format": FORMAT, "graph": _take_arrays(contents, "", arrays)}
    with ZipFile(path, "w") as archive:
        archive.writestr(ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(path: AnyPath, names: list[str]) -> dict[str, Any]:
    """The named fields of a saved graph."""
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error
    try:
        with file, ZipFile(file) as archive:
            header = json.loads(archive.read(_HEADER))
            if header["name"] != _NAME or header["format"] < 1:
                raise ValueError("the header is of another kind of file")
            if header["format"] > FORMAT:
                raise InputError(
                    f"{str(path)!r} has format {header['format']}, newer than the format {FORMAT} that this "
                    "version reads. Upgrade tscausalnn."
                )
            check_memory(sum(member.file_size for member in archive.infolist()), "load it on a larger machine")
            # NumPy trusts the shape that an array declares, and a damaged one would stop short of the checksum.
            if (member := archive.testzip()) is not None:
                raise ValueError(f"{member} fails its checksum")
            saved = {"source_digests": []} | header["graph"]
            contents = _restore({name: saved[name] for name in names}, "", archive)
            contents["source_digests"] = tuple(FileDigest(*values) for values in saved["source_digests"])
        _check_shapes(contents)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{str(path)!r} is damaged or is not a saved graph. Make one with `discover --out` or `graph.save`."
        ) from error
    return contents


def _take_arrays(record: dict[str, Any], prefix: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """The record as JSON values, with its arrays moved to `arrays` and their names in their place."""
    plain = {}
    for name, value in record.items():
        if is_dataclass(value):
            inner = {field.name: getattr(value, field.name) for field in fields(value)}
            value = _take_arrays(inner, f"{prefix}{name}/", arrays)
        elif isinstance(value, np.ndarray):
            arrays[prefix + name] = value
            value = {"array": f"{prefix}{name}.npy"}
        plain[name] = value.item() if isinstance(value, np.generic) else value
    return plain


def _restore(plain: dict[str, Any], prefix: str, archive: ZipFile) -> dict[str, Any]:
    record = {}
    for name, value in plain.items():
        if value is not None and prefix + name in _RECORDS:
            value = _RECORDS[prefix + name](**_restore(value, f"{prefix}{name}/", archive))
        elif isinstance(value, dict) and prefix.startswith("fit/") and "keys" in value:
            value = SparseArray(**_restore(value, f"{prefix}{name}/", archive))
            if value.keys.shape != value.values.shape[:1] or value.absent.shape:
                raise ValueError("the values do not fit their pairs")
        elif isinstance(value, dict) and list(value) == ["array"]:
            with archive.open(value["array"]) as member:
                value = np.lib.format.read_array(member, allow_pickle=False)
        elif isinstance(value, list) and prefix:
            value = tuple(value)
        record[name] = value
    return record


def _check_shapes(contents: dict[str, Any]) -> None:
    panel, fit = contents["panel"], contents["fit"]
    n, rows = len(panel.names), len(panel.step)
    by_link = [fit.kinds, fit.strengths, fit.signs, fit.scores, fit.p_values, fit.q_values, fit.varying]
    by_link += [fit.slopes.coefficients, fit.slopes.errors] if fit.slopes else []
    shapes = {array.shape for array in [*by_link, fit.link_probabilities, contents["stability"]] if array is not None}
    if shapes != {(n, n, contents["settings"]["max_lag"] + 1)} or panel.values.shape != (rows, n):
        raise ValueError("the arrays do not fit together")
    by_pair = [fit.probabilities, *([fit.slopes.gains, fit.slopes.gain_errors] if fit.slopes else [])]
    if any(array is not None and array.shape != (n, n) for array in by_pair):
        raise ValueError("the arrays of pairs do not fit the variables")
    if fit.kinds.min() < min(Kind) or fit.kinds.max() > max(Kind):
        raise ValueError("a link is of no known kind")
