import numpy as np
import pytest

from tscausalnn import InputError, discover
from tscausalnn.core.constraints import allowed_links, matching, required_links
from tscausalnn.input.link_lists import read_links

FLOW = "flow [m3/s]"


def links(graph):
    return set(graph.edges[["cause", "effect", "lag"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("pattern", "expected"), [("t*", [2]), ("t *", [0, 1]), ("*[K]", [0]), ("*", [0, 1, 2]), (None, [0, 1, 2])]
)
def test_an_exact_name_wins_and_only_the_star_is_special(pattern, expected):
    assert matching(pattern, ("t [K]", "t K", "t*"), "forbid") == expected


def test_forbid_closes_just_the_cells_named():
    allowed = allowed_links([("a", None, 1), (None, "a", None), ("a", "b", 9)], "ab", 2)
    assert np.argwhere(allowed).tolist() == [[0, 1, 0], [0, 1, 2], [1, 1, 1], [1, 1, 2]]


def test_a_required_pattern_expands_and_skips_the_own_present():
    require = [("*", "b", 0), ("a", "b", None), ("b", "c", None)]
    required = required_links(require, "abc", allowed_links([], "abc", 1), np.ones(3, dtype=bool))
    assert required == ((0, 1, 0), (2, 1, 0), (1, 2, None))


@pytest.mark.parametrize("method", ["tscausalnn+", "var"])
def test_constraints_hold(chain, method):
    found = links(discover(chain, 2, method=method, forbid=[("rain", "fl*", None)], require=[("noise", "rain", 2)]))
    assert {("noise", "rain", 2), (FLOW, "level", 1)} <= found
    assert not any(link[:2] == ("rain", FLOW) for link in found)


@pytest.mark.parametrize("method", ["tscausalnn+", "var"])
def test_targets_get_their_drivers_only(chain, method):
    graph = discover(chain, 2, method=method, targets="level")
    assert set(graph.edges.effect) == {"level"}
    assert graph.metrics([("rain", FLOW, 2), (FLOW, "level", 1)]).recall == 1


def test_a_chosen_lag_covers_a_required_one(chain):
    assert ("noise", "rain", 17) in links(discover(chain, method="var", require=[("noise", "rain", 17)]))


def test_constraints_from_a_file_are_recorded_and_the_file_is_kept(chain, tmp_path):
    file = tmp_path / "forbid.csv"
    file.write_text("cause, effect, lag\r\nrain, *,\r\n\r\n,noise,1\r\n,,\r\n", encoding="utf-8-sig")
    graph = discover(chain, 2, method="var", forbid=file)
    assert graph.settings["forbid"] == [["rain", "*", None], [None, "noise", 1]]
    with pytest.raises(InputError, match="overwrite an input"):
        graph.to_csv(file)


@pytest.mark.parametrize(
    ("text", "message"),
    [("rain,level,1\n", "needs the header"), ("", "needs the header"), ("cause,effect\nrain,level,1\n", "more cells")],
)
def test_a_bad_file_of_links_is_explained(chain, tmp_path, text, message):
    (tmp_path / "links.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        discover(chain, 2, forbid=tmp_path / "links.csv")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"forbid": [("rainn", None, None)]}, "'rainn', which matches no variable. Did you mean 'rain'"),
        ({"targets": ["snow*"]}, "matches no variable"),
        ({"forbid": ("rain", "level", 1)}, "takes a list"),
        ({"forbid": [("rain", "level", -1)]}, "whole number of steps"),
        ({"require": [(None, "level", 1)]}, "needs a cause and an effect"),
        ({"require": [("rain", "level", 3)]}, "beyond max_lag=2"),
        ({"require": [("rain", "rain", 0)]}, "drive itself"),
        ({"require": [("rain", "level", 1)], "forbid": [(None, "level", 1)]}, "also forbidden"),
        ({"require": [("rain", "level", None)], "forbid": [("rain", None, None)]}, "also forbidden"),
        ({"require": [("rain", "level", 1)], "targets": ["rain"]}, "Add 'level' to targets"),
        ({"require": [("rain", "level", 0), ("level", "noise", 0), ("noise", "rain", 0)]}, "form a cycle"),
    ],
)
def test_impossible_constraints_are_errors(chain, keywords, message):
    with pytest.raises(InputError, match=message):
        discover(chain, 2, **keywords)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t| ")
def test_a_file_of_links_is_saved_like_any_table_and_its_names_stay_text(tmp_path, encoding, separator):
    rows = ["Known links", "", "Cause,Effect,Lag", "NA,Größe,1", "01,None"]
    (tmp_path / "links.csv").write_bytes("\r\n".join(rows).replace(",", separator).encode(encoding))
    assert read_links(tmp_path / "links.csv", "forbid") == [("NA", "Größe", 1), ("01", "None", None)]
