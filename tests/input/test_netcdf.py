"""NetCDF files and xarray objects are read by the CF conventions."""

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tscausalnn.input import read_panel
from tscausalnn.utils.errors import InputError

HOURS = pd.date_range("2021-01-01", periods=60, freq="h")
STATIONS = ("oslo", "bergen", "tromsø")


@pytest.fixture
def dataset(tmp_path):
    with netCDF4.Dataset(tmp_path / "data.nc", "w") as root:
        yield root


def add_variable(group, name, dimensions, values, **attributes):
    """Write `values` without packing or masking."""
    values = np.asarray(values)
    for dimension, size in zip(dimensions.split(), values.shape, strict=True):
        if dimension not in {*group.dimensions, *(group.parent.dimensions if group.parent else ())}:
            group.createDimension(dimension, size)
    variable = group.createVariable(name, str if values.dtype.kind == "U" else values.dtype, dimensions.split())
    variable.set_auto_maskandscale(False)
    variable[:] = values
    variable.setncatts(attributes)


def add_hours(group, dimension="time", hours=range(60)):
    add_variable(group, "time", dimension, np.array(hours, float), units="hours since 2021-01-01")


def add_stations(group, as_characters=True, **attributes):
    if as_characters:
        characters = np.array([name.encode().ljust(8) for name in STATIONS]).view("S1").reshape(3, 8)
        add_variable(group, "name", "station length", characters, **attributes)
    else:
        add_variable(group, "name", "station", STATIONS, **attributes)


def read_dataset(dataset, **keywords):
    dataset.sync()
    return read_panel(dataset.filepath(), **keywords)


@pytest.mark.parametrize("dtype", ["i2", "i4", "u2", "f4"])
def test_default_fill_value_is_missing(dataset, rng, dtype):
    packed = rng.integers(100, 30_000, 60).astype(dtype)
    packed[[3, 40]] = netCDF4.default_fillvals[dtype]
    add_hours(dataset)
    add_variable(dataset, "x", "time", packed, scale_factor=0.01, add_offset=280.0)
    expected = np.where(np.isin(range(60), [3, 40]), np.nan, 280 + 0.01 * packed)
    np.testing.assert_allclose(read_dataset(dataset).values[:, 0], expected, rtol=1e-6)


def test_unsigned_valid_range(dataset, rng):
    values = np.r_[rng.integers(100, 200, 58), 129, 253].astype("u1")
    add_hours(dataset)
    add_variable(dataset, "x", "time", values.view("i1"), _Unsigned="true", valid_range=np.array([0, -6], "i1"))
    np.testing.assert_array_equal(read_dataset(dataset).values[:, 0], [*values[:-1], np.nan])
    with xr.open_dataset(dataset.filepath()) as opened:
        np.testing.assert_array_equal(read_panel(opened).values[:, 0], [*values[:-1], np.nan])


def test_valid_range_in_unpacked_units(dataset, rng):
    packed = np.r_[rng.integers(-3000, 3000, 59), 9000].astype("i2")
    add_hours(dataset)
    add_variable(dataset, "x", "time", packed, scale_factor=0.01, add_offset=280.0, valid_range=[150.0, 350.0])
    np.testing.assert_allclose(read_dataset(dataset).values[:, 0], [*(280 + 0.01 * packed[:-1]), np.nan])


@pytest.mark.parametrize("time", [None, "time", "+time"])
@pytest.mark.parametrize("attributes", [{}, {"coordinates": "time"}])
def test_auxiliary_time_coordinate_keeps_gaps(dataset, reference, attributes, time):
    hours = np.delete(np.arange(62), [7, 30])
    add_hours(dataset, "obs", hours)
    add_variable(dataset, "x", "obs", reference.rain, **attributes)
    panel = read_dataset(dataset, time=time)
    assert (panel.names, panel.lag_label(1)) == (("x",), "1 hour")
    np.testing.assert_array_equal(panel.values[hours, 0], reference.rain)


@pytest.mark.parametrize("as_characters", [False, True])
@pytest.mark.parametrize("role", [{"cf_role": "timeseries_id"}, {}])
def test_station_names_label_variables_or_runs(dataset, reference, as_characters, role):
    add_hours(dataset)
    add_stations(dataset, as_characters, **role)
    add_variable(dataset, "level", "time station", reference)
    panel = read_dataset(dataset)
    assert panel.names == STATIONS
    np.testing.assert_array_equal(panel.values, reference)
    for series in "station", "name":
        np.testing.assert_array_equal(read_dataset(dataset, series=series).values[:, 0], reference.to_numpy().T.ravel())


@pytest.mark.parametrize("layout", ["contiguous", "indexed", "incomplete"])
def test_discrete_sampling_geometries(dataset, reference, layout):
    add_stations(dataset, cf_role="timeseries_id")
    hours, values = np.tile(np.arange(60), (3, 1)), reference.to_numpy().T
    if layout == "contiguous":
        add_variable(dataset, "row_size", "station", [60] * 3, sample_dimension="obs")
        hours, values = hours.ravel(), values.ravel()
    elif layout == "indexed":
        add_variable(dataset, "which", "obs", np.arange(180) % 3, instance_dimension="station")
        hours, values = hours.T.ravel(), values.T.ravel()
    dimensions = "station obs" if layout == "incomplete" else "obs"
    add_hours(dataset, dimensions, hours)
    add_variable(dataset, "level", dimensions, values, coordinates="time name")
    panel = read_dataset(dataset)
    assert panel.names == STATIONS
    np.testing.assert_array_equal(panel.values, reference)


@pytest.mark.parametrize("shares_time", [False, True])
def test_groups_are_joined_or_selected(dataset, reference, shares_time):
    if shares_time:
        add_hours(dataset)
    add_variable(dataset.createGroup("instrument"), "gain", "channel", [1.0, 2.0])
    for name in "rain", "flow":
        group = dataset.createGroup(name)
        if not shares_time:
            add_hours(group)
        add_variable(group, "level", "time", reference[name])
    panel = read_dataset(dataset)
    assert panel.names == ("rain level", "flow level")
    np.testing.assert_array_equal(panel.times, HOURS)
    np.testing.assert_array_equal(panel.values, reference[["rain", "flow"]])
    np.testing.assert_array_equal(read_dataset(dataset, sheet="/flow").values, reference[["flow"]])
    with pytest.raises(InputError, match="no group 'snow'"):
        read_dataset(dataset, sheet="snow")


@pytest.mark.parametrize(
    ("units", "frequency", "encode"),
    [
        ("weeks since 2021-01-01", "7D", lambda times: np.arange(60)),
        ("day as %Y%m%d.%f", "6h", lambda times: times.strftime("%Y%m%d").astype(int) + times.hour / 24),
        ("month as %Y%m.%f", "MS", lambda times: times.strftime("%Y%m").astype(int) + 0.5),
        ("year as %Y.%f", "YS", lambda times: times.year + 0.0),
    ],
)
def test_time_units(dataset, reference, units, frequency, encode):
    times = pd.date_range("2021-01-01", periods=60, freq=frequency)
    add_variable(dataset, "valid", "valid", encode(times), units=units)
    add_variable(dataset, "x", "valid", reference.rain)
    np.testing.assert_array_equal(read_dataset(dataset).times, times)


def test_ancillary_flags_are_excluded_unless_named(dataset, reference, rng):
    add_hours(dataset)
    add_variable(dataset, "x", "time", reference.rain, ancillary_variables="check")
    add_variable(dataset, "check", "time", rng.integers(0, 2, 60), flag_meanings="good suspect")
    assert read_dataset(dataset).names == ("x",)
    assert read_dataset(dataset, columns=["x", "check"]).names == ("x", "check")


def test_further_dimensions_are_variables_or_runs(rng):
    array = xr.DataArray(
        rng.normal(size=(2, 30)), coords={"site": ["a", "b"], "time": pd.date_range("2020", periods=30)}
    )
    assert read_panel(array).names == ("a", "b")
    panel = read_panel(xr.Dataset({"x": array, "y": array**2}), series="site")
    assert panel.names == ("x", "y") and np.bincount(panel.run).tolist() == [30, 30]
    np.testing.assert_array_equal(panel.values[:, 0], array.values.ravel())


@pytest.mark.parametrize(("calendar", "kind"), [("360_day", "f"), ("noleap", "M")])
def test_model_calendar(rng, calendar, kind):
    times = xr.date_range("2000-01-01", periods=90, calendar=calendar, use_cftime=True)
    panel = read_panel(xr.Dataset({"x": ("time", rng.normal(size=90))}, coords={"time": times}))
    assert (panel.lag_label(1), panel.step[-1], panel.times.dtype.kind) == ("1 day", 89, kind)


@pytest.mark.parametrize(
    ("attributes", "stride", "last"),
    [
        ({"units": "months since 1960-01-01", "calendar": "360"}, 1, "1964-12"),
        ({"units": "days since 0001-01-15", "calendar": "360_day"}, 30, "0005-12"),
        ({"units": "days since 1850-01-01", "calendar": "noleap"}, 365, "1909-01"),
    ],
)
def test_netcdf_clocks_and_valid_ranges(reference, tmp_path, attributes, stride, last):
    data = xr.Dataset(coords={"T": ("T", stride * np.arange(60) + 0.5, attributes)})
    data["rain"] = "T", reference.rain.to_numpy(), {"valid_min": -1.5, "valid_max": 1.0, "units": "days"}
    data["flow"] = "T", reference.flow.round(-1).to_numpy(), {"valid_range": np.array([0, 400], "i2")}
    data.to_netcdf(tmp_path / "data.nc", encoding={"flow": {"dtype": "i2", "scale_factor": 10.0, "_FillValue": -1}})
    panel = read_panel(tmp_path / "data.nc")
    assert str(panel.times[-1]).startswith(last) and panel.step[-1] == 59
    np.testing.assert_array_equal(panel.values[:, 0], reference.rain.where(reference.rain.between(-1.5, 1)))
    np.testing.assert_array_equal(np.isnan(panel.values[:, 1]), reference.flow.round(-1) > 4000)
