import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError, discover
from tscausalnn.api.many import GroupGraphs, discover_many
from tscausalnn.cli import main
from tscausalnn.graph.result import load
from tscausalnn.utils.extras import quietly

QUICK = {"max_lag": 2, "method": "var", "workers": 1}


def test_each_group_gets_the_graph_it_would_get_alone(stations):
    mask = np.arange(len(stations)) % 3 > 0
    graphs = discover_many(stations, by="station", mask=mask, **QUICK)
    assert list(graphs) == [f"s{number}" for number in range(12)]
    rows = (stations.station == "s1").to_numpy()
    alone = discover(stations.loc[rows, ["x", "y", "z"]], 2, method="var", mask=mask[rows])
    pd.testing.assert_frame_equal(graphs["s1"].edges, alone.edges)
    assert graphs.edges.query("strength > 0.5").lag.tolist() == [1, 2] * 6


def test_several_columns_name_a_group(stations):
    cells = stations.iloc[:400].drop(columns="station").assign(lat=np.repeat([1.5, 2.5], 200), lon=7)
    assert list(discover_many(cells, by=["lat", "lon"], **QUICK)) == [(1.5, 7), (2.5, 7)]


def test_groups_may_be_interleaved_or_a_dimension(stations):
    expected = discover_many(stations, by="station", **QUICK).edges
    dated = stations.assign(day=np.tile(pd.date_range("2020-01-01", periods=200), 12))
    interleaved = dated.sort_values("day", kind="stable").reset_index(drop=True)
    cube = dated.set_index(["station", "day"]).to_xarray().sel(station=stations.station.unique().tolist())
    for data in interleaved, interleaved.drop(columns="day"), cube:
        graphs = discover_many(data, by="station", **QUICK)
        assert graphs["s0"].names == ("x", "y", "z")
        assert graphs.edges.iloc[:, :5].equals(expected.iloc[:, :5])


def test_a_bad_group_is_reported_and_stops_no_other(stations, tmp_path):
    graphs = discover_many(stations.iloc[195:], by="station", out=tmp_path, **QUICK)
    assert (len(graphs), list(graphs.failures)) == (11, ["s0"])
    assert "rows" in pd.read_csv(tmp_path / "groups.csv", index_col="group").error["s0"]


def test_a_rerun_resumes_after_an_interruption(stations, tmp_path):
    def interrupt(task, done, total):
        if done == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        discover_many(stations, by="station", out=tmp_path, progress=interrupt, **QUICK)
    assert not (tmp_path / "edges.csv").exists()
    graphs = discover_many(stations, by="station", out=tmp_path, **QUICK)
    assert len(graphs.resumed) == 5
    pd.testing.assert_frame_equal(graphs.edges, discover_many(stations, by="station", **QUICK).edges)


def test_a_rerun_keeps_nothing_stale(stations, tmp_path):
    first = discover_many(stations, by="station", out=tmp_path, **QUICK)
    (tmp_path / "groups" / first.groups.file[1]).write_bytes(b"damaged")
    stations.loc[100, "x"] += 1e-9
    assert set(discover_many(stations, by="station", out=tmp_path, **QUICK).resumed) == set(first) - {"s0", "s1"}
    for change in {"fdr": 0.01}, {"columns": ["x", "y"]}, {"forbid": [("z", "y", 1)]}:
        assert not discover_many(stations, by="station", out=tmp_path, **QUICK, **change).resumed


def test_files_are_groups_and_an_edited_one_is_fitted_again(stations, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for number, path in enumerate(paths):
        stations.query(f"station == 's{number}'").iloc[:, 1:].to_csv(path, index=False)
    discover_many(paths, out=tmp_path / "out", **QUICK)
    paths[1].write_bytes(paths[0].read_bytes())
    graphs = discover_many([*paths, tmp_path / "absent.csv"], out=tmp_path / "out", **QUICK)
    assert graphs.resumed == (str(paths[0]),)
    assert list(graphs.failures) == [str(tmp_path / "absent.csv")]
    assert graphs[str(paths[1])].edges.equals(graphs[str(paths[0])].edges)


def test_any_group_name_gets_its_own_file_inside_the_folder(stations, tmp_path):
    names = ["../up", "..\\up", "A", "a", "=1+1", "x" * 500]
    graphs = discover_many(dict.fromkeys(names, stations.iloc[:200, 1:]), out=tmp_path, **QUICK)
    assert len({path.name.lower() for path in (tmp_path / "groups").iterdir()}) == len(names)
    assert load(tmp_path / "groups" / graphs.groups.file[0]).edges.equals(graphs["../up"].edges)
    assert "'=1+1" in set(pd.read_csv(tmp_path / "edges.csv").group)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"by": "staton"}, "no column 'staton'"),
        ({"by": None}, "Name the column"),
        ({"fdr": 2}, "^fdr is a share"),
        ({"targets": "w"}, "Every group failed.*'w'"),
        ({"mask": [True]}, "mask"),
    ],
)
def test_a_mistake_that_concerns_every_group_is_an_error(stations, keywords, message):
    with pytest.raises(InputError, match=message):
        discover_many(stations, **{"by": "station", **QUICK, **keywords})


def test_groups_keep_their_probabilities_and_which_notes_need_action(weighed):
    groups = GroupGraphs({"north": weighed, "south": weighed}, {})
    assert groups.edges.probability.tolist() == 2 * weighed.edges.probability.tolist()
    assert groups.notes == ["Check: north, south: Act on this.", "north, south: A routine note."]


def test_the_share_of_groups_with_each_link_is_printed_and_plotted(stations, tmp_path):
    stations.loc[stations.station.isin(["s0", "s1", "s3"]), "x"] *= -1
    stations.loc[stations.station.isin(["s4", "s6"]), "y"] = np.random.default_rng(1).normal(size=400)
    stations.loc[stations.station.isin(["s8", "s10"]), "y"] = np.nan
    graphs = discover_many(stations, by="station", out=tmp_path, fdr=1e-4, **QUICK)
    assert graphs.shares.to_numpy().tolist() == [["x", "y", 2, 0.8, 10, 5 / 8, 3 / 8]]
    assert repr(graphs).startswith("12 groups done") and "80%" in repr(graphs)
    assert [bar.get_width() for bars in graphs.plot().containers for bar in bars] == pytest.approx([0.5, 0.3])
    assert pd.read_csv(tmp_path / "shares.csv").share.tolist() == [0.8] and (tmp_path / "shares.png").exists()


def test_a_link_with_no_one_way_counts_as_it_does_in_the_metrics(weighed):
    shares = GroupGraphs({"north": weighed}, {}).shares
    expected = {"ab": 1, "cb": 1, "cd": 1, "dc": 1, "de": 0.5, "ed": 0.5}
    assert dict(zip(shares.cause + shares.effect, shares.share, strict=True)) == expected


def test_a_grid_comes_back_as_a_grid(stations, tmp_path, capsys):
    xarray = pytest.importorskip("xarray")
    values = {name: (("lat", "lon", "time"), stations[name].to_numpy(copy=True).reshape(3, 4, 200)) for name in "xyz"}
    grid = xarray.Dataset(values, {"lat": [10.0, 0.0, -10.0], "lon": [0, 5, 10, 15], "time": np.arange(200)})
    grid = grid.where((grid.lat != 0) | (grid.lon != 5))
    result = discover_many(grid, by=["lat", "lon"], **QUICK).to_xarray()
    assert result.weight.dims == ("lat", "lon", "cause", "effect", "lag")
    link = result.kind.sel(cause="x", effect="y", lag=2)
    np.testing.assert_array_equal(link.sel(lat=[10, 0]), [[0, 1, 0, 1], [0, np.nan, 0, 1]])

    with quietly():
        grid.to_netcdf(tmp_path / "grid.nc")
        options = ["--by", "lat,lon", "--max-lag", "2", "--method", "var", "--workers", "1", "--netcdf"]
        assert main(["discover", str(tmp_path / "grid.nc"), *options, str(tmp_path / "links.nc")]) == 1
        xarray.testing.assert_equal(xarray.load_dataset(tmp_path / "links.nc"), result)
    out = capsys.readouterr().out
    assert out.startswith("The share of groups") and "100%" in out


def test_arrays_hold_each_groups_own_variables_and_lags(stations):
    pytest.importorskip("xarray")
    tables = {"all": stations.iloc[:200, 1:], 7: stations.iloc[200:400][["y", "x"]]}
    graphs = discover_many(tables, workers=1)
    own = graphs.to_xarray().isel(group=1)
    assert own.probability.sel(cause="x", effect="y") == pytest.approx(graphs[7].probabilities[1, 0])
    assert own.weight.sel(cause="z").isnull().all()
