from dataclasses import replace

import numpy as np
import pytest

from tscausalnn import InputError, discover
from tscausalnn.api.comparison import Comparison, compare
from tscausalnn.core.fit import Kind

TRUTH = [("rain", "flow [m3/s]", 2), ("flow [m3/s]", "level", 1)]
METHODS = ["var", "dynotears"]


def test_true_links_get_every_vote_and_scores_stand_beside_the_floors(chain):
    result = compare(chain, 2, methods=METHODS, truth=TRUTH, options={"dynotears": {"threshold": 0.2}})
    assert set(result.agreement.query("votes == 2").iloc[:, :3].itertuples(index=False, name=None)) == set(TRUTH)
    full = result.scores.query("graph == 'full'").set_index("method")
    assert full.f1["dynotears"] == 1
    assert full.shd["empty graph"] == 2
    assert full.shd["complete graph"] == 4 * 4 * 3 - 4 - 2
    assert result.graphs["var"].edges.equals(discover(chain, 2, method="var").edges)


def test_all_methods_get_one_chosen_lag_and_one_note(chain):
    result = compare(chain, methods=METHODS)
    assert len({graph.max_lag for graph in result.graphs.values()}) == 1
    assert sum("No max_lag" in note for note in result.notes) == 1


def test_a_method_that_cannot_run_stops_no_other(chain):
    result = compare(chain, 0, methods=METHODS)
    assert (list(result.graphs), list(result.failures)) == (["dynotears"], ["var"])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"methods": ["var", "vra"]}, "no method 'vra'"),
        ({"options": {"pcmci": {}}}, "not being compared"),
        ({"truth": [("snow", "level", 1)]}, "'snow'"),
    ],
)
def test_mistakes_are_found_before_any_fit(chain, keywords, message):
    with pytest.raises(InputError, match=message):
        compare(chain, 2, **{"methods": METHODS, **keywords}, progress=lambda *_: pytest.fail("a fit began"))


def test_feedback_votes_each_way_and_an_undirected_link_stands_beside_either_arrow(weighed):
    kinds = np.zeros_like(weighed.fit.kinds)
    kinds[3, 2, 0] = kinds[3, 4, 2] = Kind.DIRECTED
    other = replace(weighed, fit=replace(weighed.fit, kinds=kinds))
    result = Comparison({"ours": weighed, "other": other}, {}, [])
    rows = result.agreement.to_numpy().tolist()
    assert rows[:2] == [["d", "c", 0, 2, "mutual", "directed"], ["d", "e", 2, 1.5, "undirected", "directed"]]
    assert ["c", "d", 0, 1, "mutual", "none"] in rows
    assert "<=> each drives the other" in result.to_text()


def test_a_methods_own_note_still_says_that_it_needs_action(chain):
    notes = compare(chain, 2, methods=METHODS, fdr=0.1).notes
    assert any(note.startswith("Check: dynotears: fdr=0.1 had no effect") for note in notes)
