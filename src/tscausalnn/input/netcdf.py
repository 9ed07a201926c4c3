"""NetCDF files and xarray objects as data frames, following the CF conventions."""

import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.input.keywords import ROW_ORDER, ReadOptions, as_list
from tscausalnn.input.table import MEMORY_ADVICE, check_size
from tscausalnn.utils.errors import InputError
from tscausalnn.utils.extras import import_extra, quietly
from tscausalnn.utils.memory import check_memory
from tscausalnn.utils.text import counted, listed, quoted

_RANGE_ATTRIBUTES = ("valid_range", "valid_min", "valid_max")
_ENCODING_ATTRIBUTES = (*_RANGE_ATTRIBUTES, "_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned")


def read_netcdf(raw: bytes, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    """Read the group `sheet`, or join all groups that contain time series and prefix their variables' names."""
    with quietly(), import_module("netCDF4").Dataset("table", memory=raw) as root:
        groups = dict(_walk_groups(root, {}))
    if (sheet := options.get("sheet")) is not None and sheet.strip("/") not in groups:
        raise InputError(f"There is no group {quoted(sheet)}; set `sheet` to one of {listed(groups)}.")
    paths = [path for path, dataset in groups.items() if _has_time_series(dataset)]
    paths = paths or [max(groups, key=lambda path: groups[path].nbytes)]
    frames = {path: convert_xarray(groups[path], options, notes) for path in ([sheet.strip("/")] if sheet else paths)}
    if len(frames) == 1:
        return frames.popitem()[1]
    return pd.concat(frames, axis=1, sort=True).rename_axis(frames[paths[0]].index.names)


def _has_time_series(dataset: Any) -> bool:
    time = _find_time_variable(dataset)
    return bool(time) and any(dataset[time].dims[-1] in item.dims for name, item in dataset.items() if name != time)


def _walk_groups(group: Any, inherited: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield the path and the dataset of a group and of its descendants, which inherit its coordinates."""
    xarray = import_extra("xarray", "A NetCDF file")
    check_memory(32 * sum(int(variable.size) for variable in group.variables.values()), MEMORY_ADVICE)
    variables = {name: item for name, item in inherited.items() if not group.dimensions.keys() & set(item.dims)}
    variables |= {name: _read_variable(variable) for name, variable in group.variables.items()}
    # xarray's time decoding rejects "months since", and converts any variable measured in days to durations.
    dataset = xarray.decode_cf(xarray.Dataset(variables), decode_times=False, decode_timedelta=False)
    yield group.path.strip("/"), dataset
    for child in group.groups.values():
        yield from _walk_groups(child, {name: coordinate.variable for name, coordinate in dataset.coords.items()})


def _read_variable(variable: Any) -> tuple[tuple[str, ...], np.ndarray, dict[str, Any]]:
    """Return the dimensions, the values as netCDF4 masks and scales them, and the remaining attributes."""
    attributes = variable.__dict__
    kind = np.dtype(variable.dtype).kind
    variable.set_auto_chartostring(False)
    # Contrary to CF, some files give the range of packed integers in unpacked units. `_mask_invalid` handles those.
    has_float_range = any(np.asarray(attributes.get(name, 0)).dtype.kind == "f" for name in _RANGE_ATTRIBUTES)
    if kind not in "fiu" or (kind != "f" and has_float_range):
        variable.set_auto_maskandscale(False)
        return variable.dimensions, np.asarray(variable[...]), attributes
    values = variable[...]
    values = values.astype(float).filled(np.nan) if np.ma.is_masked(values) else np.asarray(values)
    return variable.dimensions, values, {key: it for key, it in attributes.items() if key not in _ENCODING_ATTRIBUTES}


def convert_xarray(data: Any, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    """Return one row per time and run. Each point along any other dimension is a separate variable."""
    dataset = _label_dimensions(data if hasattr(data, "data_vars") else data.to_dataset(name=data.name or "value"))
    known = [*dataset.variables, *dataset.dims]
    time = options.get("time")
    if time is not None and time not in known:
        time = None if time == ROW_ORDER else re.sub(r"^[+-]", "", time)
    time = time or _find_time_variable(dataset) or next(iter(dataset.dims), None)
    if time not in known or not dataset[time].ndim or not dataset[time].size:
        advice = f"set `time` to one of {listed(dataset.dims)}" if dataset.dims else "the data set is empty"
        raise InputError(f"There is no time axis {quoted(time or 'time')} with values; {advice}.")
    keys = [name for name in as_list(options.get("series")) if name in known and dataset[name].ndim == 1]
    row_dims = list(dict.fromkeys(dim for name in (*keys, time) for dim in dataset[name].dims))
    # The instances of a ragged or incomplete array label its rows.
    keys += [name for name, it in dataset.coords.items() if "cf_role" in it.attrs and it.dims == dataset[time].dims]
    keys += [dim for dim in dataset[time].dims[:-1] if not any(dim in dataset[name].dims for name in keys)]
    keys = list(dict.fromkeys([*keys, time]))

    flags = {name for name, array in dataset.data_vars.items() if "flag_meanings" in array.attrs}
    flags &= {name for item in dataset.values() for name in str(item.attrs.get("ancillary_variables")).split()}
    excluded = {*keys, *(it.attrs.get(key) for it in dataset.variables.values() for key in ("bounds", "climatology"))}
    excluded |= flags - set(as_list(options.get("columns")))
    arrays = {name: it for name, it in dataset.data_vars.items() if row_dims[-1] in it.dims and name not in excluded}
    if not arrays:
        raise InputError(f"No variable varies along {quoted(time)}; set `time` to one of {listed(dataset.dims)}.")
    if others := [name for name in dataset.data_vars if name not in arrays and name not in keys]:
        notes.append(f"Left out {listed(others)}: no time series of measurements.")
    sizes = {dim: dataset.sizes[dim] for dim in row_dims}
    row_count = int(np.prod(list(sizes.values())))
    check_size(row_count, sum(array.size for array in arrays.values()) // max(row_count, 1))

    frames = []
    for name, array in arrays.items():
        array = array.squeeze([dim for dim in array.dims if dim not in sizes and array.sizes[dim] == 1], drop=True)
        column_dims = [dim for dim in array.dims if dim not in sizes]
        labels = pd.MultiIndex.from_product([array[dim].values for dim in column_dims]) if column_dims else [()]
        prefix = (name,) if len(arrays) > 1 or not column_dims else ()
        values = _mask_invalid(array, notes).variable.set_dims(sizes | {dim: array.sizes[dim] for dim in column_dims})
        names = [" ".join(map(str, prefix + label)) for label in labels]
        frames.append(pd.DataFrame(values.values.reshape(-1, len(labels)), columns=names))
    levels = [dataset[name].variable.set_dims(sizes).values.ravel() for name in keys]
    levels[-1] = _decode_times(levels[-1], dataset[time].attrs)
    if levels[-1].dtype.kind == "m":
        notes.append(f"Read {quoted(time)} as the time elapsed in its own calendar.")
    return pd.concat(frames, axis=1).set_axis(pd.MultiIndex.from_arrays(levels, names=keys))


def _label_dimensions(dataset: Any) -> Any:
    """Decode byte strings, label dimensions by their instance names, and expand the instances of a ragged array."""
    for name, array in dict(dataset.variables).items():
        if array.dtype.kind == "S" or (array.size and array.dtype.kind == "O" and type(array.values.flat[0]) is bytes):
            text = np.strings.strip(np.strings.decode(array.values.astype(bytes), "utf-8", "replace"))
            dataset = dataset.assign({name: (array := array.copy(data=text))})
        is_identifier = str(array.attrs.get("cf_role")).endswith("_id")
        is_label = array.dtype.kind in "UO" and not set(array.dims) & set(dataset.coords)
        if array.ndim == 1 and (is_identifier or is_label) and pd.Index(array.values).is_unique:
            dataset = dataset.set_coords(name).assign_coords({array.dims[0]: array})
    for name, array in dict(dataset.data_vars).items():
        if sample_dim := array.attrs.get("sample_dimension"):
            indexer = np.repeat(np.arange(array.size), array.values.astype(int))
            dataset = dataset.drop_vars(name).isel({array.dims[0]: type(array)(indexer, dims=sample_dim)})
        elif instance_dim := array.attrs.get("instance_dimension"):
            dataset = dataset.drop_vars(name).isel({instance_dim: array.variable.astype(int)})
    return dataset


def _find_time_variable(dataset: Any) -> str | None:
    """Return the time coordinate. A dimension coordinate precedes an auxiliary one, and that a data variable."""
    for name in (*dataset.indexes, *dataset.coords, *dataset.data_vars):
        array = dataset[name]
        has_time_units = re.search(r" since | as %Y", str(array.attrs.get("units"))) or array.attrs.get("axis") == "T"
        if array.size > 1 and (has_time_units or array.dtype.kind in ("Mm" if name in dataset.dims else "M")):
            return name
    names = [*dataset.dims, *(name for name, array in dataset.coords.items() if array.ndim == 1)]
    return next((name for name in names if str(name).lower() in ("time", "t")), None)


def _mask_invalid(array: Any, notes: list[str]) -> Any:
    """Mask values outside the valid range, which xarray leaves to its caller. Integer limits are in packed units."""
    attributes, encoding = array.attrs, array.encoding
    limits = attributes.get("valid_range", (attributes.get("valid_min"), attributes.get("valid_max")))
    if array.dtype.kind not in "fiu" or np.shape(limits) != (2,):
        return array
    is_invalid = np.zeros(array.shape, dtype=bool)
    for sign, limit in zip((-1, 1), map(np.asarray, limits), strict=True):
        if limit.dtype.kind in "iu":
            limit = limit.astype(f"u{limit.itemsize}") if encoding.get("_Unsigned") == "true" else limit
            packed = (array.values - encoding.get("add_offset", 0.0)) / encoding.get("scale_factor", 1.0)
            is_invalid |= sign * (packed - limit) > 0.5 * ("scale_factor" in encoding)
        elif limit.dtype.kind == "f":
            is_invalid |= sign * (array.values - limit.astype(np.result_type(array.dtype, np.float32))) > 0
    if count := is_invalid.sum():
        notes.append(f"Read {counted(count, 'value')} of {quoted(array.name)} outside its valid range as missing.")
    return array.where(~is_invalid) if count else array


def _decode_times(values: np.ndarray, attributes: dict[str, Any]) -> np.ndarray:
    """Return datetime64, or durations where the calendar has days that the Gregorian one lacks."""
    units = str(attributes.get("units")) if values.dtype.kind in "fiu" else ""
    if match := re.match(r"(?:day|month|year) as ((?:%[Ymd])+)", units):  # CDO's absolute time axis.
        dates = pd.to_datetime([f"{value // 1:0{len(match[1]) + 2}.0f}" for value in values], format=match[1])
        return dates.to_numpy() + np.rint(values % 1 * 86400 * ("%d" in units)).astype("timedelta64[s]")
    if match := re.match(r"(month|year)s? since (\d+)(?:-(\d+))?", units.lower()):
        # CF defines a month as a fixed duration, but publishers who use this unit mean calendar months.
        months = 12 * (int(match[2]) - 1970) + int(match[3] or 1) - 1 + values * (1 if match[1] == "month" else 12)
        return np.floor(months + 1e-3).astype("datetime64[M]").astype("datetime64[s]")
    if " since " in units:
        units, week_count = re.subn(r"(?i)^weeks?", "days", units)
        encoded = "row", values * 7.0 if week_count else values, attributes | {"units": units}
        xarray = import_module("xarray")
        with quietly():
            values = xarray.decode_cf(xarray.Dataset({"time": encoded})).time.values
    if not hasattr(values.flat[0], "calendar"):
        return values
    with suppress(ValueError):
        return np.array([time.isoformat() for time in values], dtype="datetime64[us]")
    return pd.to_timedelta(values - values[0]).to_numpy()
