import json
import re
from base64 import b64decode
from dataclasses import replace
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from pypdf import PdfReader

import tscausalnn
from tscausalnn import InputError, discover
from tscausalnn.core.fit import Kind
from tscausalnn.graph.formats import csv_text
from tscausalnn.views.report import report_html
from tscausalnn.views.scene import BLUE, SLATE


@pytest.fixture
def show(open_page, tmp_path):
    def show(graph):
        graph.report(tmp_path / "report.html")
        return open_page(tmp_path / "report.html")

    return show


def embedded(graph):
    return json.loads(re.search('type="application/json">(.*?)</script>', report_html(graph))[1])


def column(page, title):
    place = page.locator("#table th").all_inner_texts().index(title) + 1
    return page.locator(f"#table td:nth-child({place})").all_inner_texts()


def slide(page, key, times=1):
    for _ in range(times):
        page.press("#level", key)


def test_the_table_sorts_and_filters(show, graph):
    page = show(graph)
    assert column(page, "Strength") == ["0.60", "0.40", "0.30", "0.20", "0.10"]
    assert page.inner_text("#count") == "5 rows, without 1 self link."
    page.check("#own")
    page.click("th button:text('q-value')")
    assert column(page, "q-value") == ["1e-40", "1e-30", "1e-8", "1e-5", "0.020", ""]
    page.click("th button:text('q-value')")
    assert column(page, "q-value") == ["0.020", "1e-5", "1e-8", "1e-30", "1e-40", ""]
    page.fill("#search", "E")
    assert column(page, "Kind") == ["↔"]
    page.fill("#search", "")
    page.click("#graph .node[data-name='b'] rect")
    assert column(page, "Effect") == ["b"] * 3


def test_the_evidence_level_moves_graph_and_table(show, graph):
    page = show(graph)
    lags = page.locator("#graph .lags:not(.off) text")
    assert sorted(lags.all_text_contents()) == ["0", "0", "0", "1, 2"]
    slide(page, "ArrowRight")
    assert page.inner_text("#scope") == "q ≤ 0.01: 3 links, 1 confounded pair"
    assert sorted(lags.all_text_contents()) == ["0", "0", "0", "2"]
    slide(page, "End")
    assert column(page, "Kind") == ["↔"]
    assert page.locator("#graph .link:not(.off)").count() == 1
    slide(page, "Home")
    assert page.locator("#graph .link:not(.off)").count() == 5
    page.click("#table tr.none")
    assert "Not in the graph" in page.inner_text("#detail")


def chosen(page):
    return page.inner_text("#detail h2")


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


def test_the_keyboard_reaches_variables_links_and_rows_and_is_never_trapped(show, graph):
    page = show(graph)
    page.focus("#search")
    stops = []
    for _ in range(40):
        page.keyboard.press("Tab")
        stops.append(
            page.evaluate("(({dataset: d, ariaLabel}) => d.name ?? d.row ?? ariaLabel)(document.activeElement)")
        )
    assert {*"abcde", "a to b", "c to b", "c and d", "d and e", *"12345"} <= set(stops)
    page.press("[aria-label='c to b']", "Enter")
    assert chosen(page) == "c → b"
    page.press("tr[data-row='2']", "Space")
    assert chosen(page) == "a → b"
    page.press("#detail button:text('lag 1')", "Enter")
    assert page.evaluate("document.activeElement.id") == "facts"
    page.press(".node[data-name='e']", "Enter")
    assert chosen(page) == "e"
    page.keyboard.press("Escape")
    assert len(column(page, "Cause")) == 5
    page.evaluate("window.cancelled = []; addEventListener('keydown', (e) => cancelled.push(e.defaultPrevented))")
    page.press("tr[data-row='2']", "Control+c")
    assert page.evaluate("cancelled") == [False, False]


def test_the_table_downloads_as_filtered_with_the_librarys_own_lines(show, make_graph):
    graph = make_graph(["=a", 'b "x",\ny', "c", "d", "e"])
    page = show(graph)
    page.fill("#search", "=A")
    assert saved(page, "#save-csv").read_text(encoding="utf-8") == csv_text(graph.edges.loc[[2, 1]])
    slide(page, "Home")
    assert pd.read_csv(saved(page, "#save-csv")).kind.tolist() == ["directed", "directed", "none"]


def test_the_picture_downloads_as_filtered(show, awkward):
    page = show(awkward)
    slide(page, "End")
    page.fill("#search", "_x")
    root = ElementTree.parse(saved(page, "#save-svg")).getroot()
    assert len(root.findall("{*}g[@data-rows]/{*}polyline")) == 1
    assert len(root.findall("{*}g[@data-name][@opacity]")) == 3
    assert root.findtext("{*}desc") == page.inner_text("#scope")
    assert {title.text for title in root.findall(".//{*}title")} == set(awkward.names)
    pixels = imread(saved(page, "#save-png"), format="png")
    assert pixels.shape[1] == pytest.approx(float(root.get("width").removesuffix("pt")) * 300 / 72, abs=1)
    assert pixels[0, 0].tolist() == [1, 1, 1, 1] and pixels[..., :3].min() < 0.2


def test_a_printed_page_has_every_row_its_headings_and_its_filter_but_no_control(show, random_graph):
    page = show(random_graph([f"x{i}" for i in range(100)]))
    page.fill("#search", "x")
    rows = int(re.match(r"100 of (\d+) rows", page.inner_text("#count"))[1])
    sheets = [sheet.extract_text() for sheet in PdfReader(BytesIO(page.pdf())).pages]
    listed = [len(re.findall(r"x\d+\s*→\s*x\d+\s+\d\s", sheet)) for sheet in sheets]
    assert sum(listed) == rows
    assert all("Cause" in sheet for sheet, count in zip(sheets, listed, strict=True) if count)
    assert "only those with a name that holds “x”" in " ".join(sheets[0].split())
    assert not re.search("Download|stricter|Show all|Show more", "".join(sheets))
    assert page.locator("#table tbody tr").count() == 100


def test_a_line_takes_the_colour_of_the_lags_that_are_left(show, make_graph):
    page = show(make_graph("ab", [(0, 1, 1, 1, 0.3, 0.02), (0, 1, 2, 1, -0.4, 1e-8)]))
    line = page.locator("#graph .link polyline:not(.reach)")
    assert line.get_attribute("stroke") == SLATE
    slide(page, "ArrowRight")
    assert line.get_attribute("stroke") == page.get_attribute("#graph .link polygon", "fill") == BLUE
    assert "negative" in page.text_content("#graph svg")


def test_the_details_drop_a_link_that_is_hidden(show, graph):
    page = show(graph)
    page.click("tr[data-row='1']")
    assert chosen(page) == "a → b"
    slide(page, "ArrowRight")
    assert chosen(page) == "c — d"
    page.fill("#search", "nothing")
    assert chosen(page) == "No link is shown"


def test_a_variable_lists_its_drivers_and_there_is_a_way_back(show, graph):
    page = show(graph)
    assert page.is_hidden("#reset")
    page.click(".node[data-name='b'] rect")
    assert page.locator("#detail h3").all_inner_texts() == ["Driven by"]
    assert page.locator("#detail li button").all_inner_texts() == ["a", "c", "a"]
    box = page.locator("#graph .lags[data-rows='5']").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert chosen(page) == "b", "a faded link took the click"
    page.click("#detail li button:has-text('c')")
    assert chosen(page) == "c → b"
    page.click("#reset")
    assert (len(column(page, "Cause")), page.locator("#graph .dim").count()) == (5, 0)


def test_the_filter_fades_the_rest_of_the_picture(show, graph):
    page = show(graph)
    page.fill("#search", "e")
    assert page.locator("#graph .link:not(.dim, .off)").get_attribute("aria-label") == "d and e"
    assert page.locator("#graph .node:not(.dim) title").all_text_contents() == ["d", "e"]


def test_the_loosest_level_says_where_it_ends(show, make_graph):
    pairs = [(cause, effect) for cause in range(7) for effect in range(7) if cause != effect]
    page = show(make_graph("abcdefg", [(*pair, 1, 0, 0, 0.07 + i / 100) for i, pair in enumerate(pairs)]))
    slide(page, "Home")
    assert page.inner_text("#scope").startswith("With the best 30 of 42 candidates (dashed), up to q = 0.360")


def test_the_links_anchor_stops_below_the_bar(show, random_graph):
    page = show(random_graph([f"x{i}" for i in range(40)]))
    page.click("nav a[href='#links']")
    bar, heading = (page.locator(part).bounding_box() for part in ("#controls", "#links h2"))
    assert 0 < heading["y"] - bar["y"] - bar["height"] < 50


def test_the_terms_are_explained(show, fitted, make_graph):
    page = show(fitted)
    for title, meaning in ("Strength", "partial correlation"), ("q-value", "false discovery rate"), ("Sign", "“Mixed”"):
        assert meaning in page.get_attribute(f"th button:text('{title}')", "title")
        assert meaning in page.inner_text("#terms")
    assert "correlation" not in show(make_graph(tested=False)).inner_text("#terms")


def test_a_seasonal_link_is_shown_by_month_with_its_unit(show, seasonal):
    page = show(seasonal)
    assert "in standard deviations of flow" in page.locator("#detail h3").last.inner_text()
    assert {"Jan", "Jul"} < set(page.locator("#detail .chart text").all_text_contents())


def test_a_link_whose_size_holds_gets_no_level_line(show, fitted):
    varying = fitted.fit.varying.copy()
    varying[0, 1, 1] = True
    graph = replace(fitted, fit=replace(fitted.fit, varying=varying))
    page = show(graph)
    page.click("#table tr:has-text('line')")
    assert page.locator("#detail .chart").count() == 1
    assert all(
        "hardly its size" in text for text in (page.inner_text("#detail"), graph.plot_strength("x", "line").get_title())
    )


def test_on_a_phone_names_can_be_read_and_a_tapped_rows_details_are_in_sight(show, random_graph):
    page = show(random_graph([f"Water level at station {i}" for i in range(30)]))
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator("#search").bounding_box()["width"] > 150
    pixels = "(text) => text.getAttribute('font-size') * document.querySelector('#graph svg').getScreenCTM().a"
    assert page.locator("#graph .node text").first.evaluate(pixels) > 9.9
    page.locator("#table tbody tr").nth(40).click()
    assert 0 < page.locator("#detail h2").bounding_box()["y"] < 650
    page.click("#close")
    assert page.is_hidden("#detail")


def test_a_method_without_tests_is_thinned_by_strength(show, make_graph):
    page = show(make_graph(tested=False))
    assert "q-value" not in page.locator("#table th").all_inner_texts()
    slide(page, "ArrowRight", 2)
    assert column(page, "Strength") == ["0.60", "0.40", "0.30"]
    assert "fits no curves" in page.inner_text("#detail")


def test_a_click_on_a_link_shows_its_curve_and_evidence(show, fitted):
    page = show(fitted)
    for effect, charts in [("flip", 2), ("bowl", 1)]:
        (row,) = fitted.edges.index[(fitted.edges.cause == "x") & (fitted.edges.effect == effect)]
        page.click(f"#graph .lags[data-rows='{row}']")
        assert page.inner_text("#detail h2") == f"x → {effect}"
        assert f"{fitted.edges.strength[row]:.2f}" in page.locator("#detail dd").all_inner_texts()
        assert page.locator("#detail .chart").count() == charts
    heights = [float(y) for y in re.findall(r",([\d.]+)", page.get_attribute("#detail .line", "d"))]
    # A parabola, on a page whose heights run down.
    assert heights[len(heights) // 2] > max(heights[0], heights[-1]) + 80
    page.click("#table tbody tr:has-text('—')")
    assert "cannot tell which way" in page.inner_text("#detail")
    assert page.locator("#detail .chart").count() == 1
    assert page.locator("#charts .envelope").count() == len(fitted.names)
    assert "2003" in page.text_content("#charts")
    assert "NaN" not in page.inner_html("main")


def test_names_stay_text(show, awkward):
    page = show(replace(awkward, settings={**awkward.settings, "columns": list(awkward.names)}))
    assert {*column(page, "Cause"), *column(page, "Effect")} == set(awkward.names)
    assert set(page.locator("#graph .node text").all_text_contents()) == set(awkward.names)
    assert page.locator("#charts h3").all_text_contents() == list(awkward.names)
    assert awkward.names[0] in page.inner_text("#notes")
    assert page.locator("script").count() == 2
    assert page.locator("b").count() == 0


def test_an_empty_graph_of_one_variable(show, make_graph):
    page = show(make_graph("a", []))
    assert page.inner_text("#detail h2") == "No link was found between variables"
    assert page.locator("#charts .envelope").count() == 1


def test_a_wide_graph_is_paged(show, random_graph):
    graph = random_graph([f"x{i}" for i in range(300)])
    page = show(graph)
    page.check("#own")
    assert page.inner_text("#count") == f"100 of {len(graph.edges)} rows."
    page.click("#more")
    assert page.locator("#table tbody tr").count() == 600


def test_a_long_table_is_thinned_but_keeps_its_spikes_and_gaps(make_graph):
    graph = make_graph(rows=1_000_000)
    graph.panel.values[123_457, 0], graph.panel.values[:500_000, 1] = 99, np.nan
    assert len(report_html(graph)) < 150_000
    spiky, gappy, *_ = embedded(graph)["series"]
    assert spiky["high"] == 99
    assert (gappy["missing"], gappy["lines"][0].count(-1)) == (500_000, 300)


@pytest.mark.parametrize(
    ("times", "ticks"),
    [
        (pd.date_range("1980-03", periods=40, freq="QS-MAR"), ["1981", "1983", "1985", "1987", "1989"]),
        (pd.date_range("2020-01-01 09:50", periods=40, freq="5min"), ["10:00", "11:00", "12:00", "13:00"]),
        (1990 + np.arange(40) / 12, ["1990", "1991", "1992", "1993"]),
    ],
)
def test_time_ticks_are_round(graph, times, ticks):
    graph = replace(graph, panel=replace(graph.panel, times=np.asarray(times)))
    assert [text for _, text in embedded(graph)["ticks"]] == ticks


def test_the_page_repeats_the_run_and_names_no_folder(show, fitted, tmp_path):
    source = tmp_path / "private" / "table.csv"
    source.parent.mkdir()
    pd.DataFrame(fitted.panel.values[:300], columns=fitted.names).to_csv(source, index=False)
    (forbidden := source.with_name("forbid.csv")).write_text("cause,effect\nx,bowl\n")
    graph = discover(source, 2, forbid=forbidden, fdr=0.1)
    page = show(graph)
    assert "private" not in page.content()
    assert "table.csv" in page.title()
    assert f"numpy {np.__version__}" in page.inner_text("#repeat")
    scope = {"tscausalnn": tscausalnn, "data": source}
    exec(page.inner_text("#repeat pre"), scope)
    pd.testing.assert_frame_equal(scope["graph"].edges, graph.edges)


def test_the_report_never_overwrites_an_input(graph, tmp_path):
    (source := tmp_path / "report.html").write_text("data")
    graph = replace(graph, sources=(source,))
    for write in (lambda: graph.report(source), lambda: graph.write(tmp_path)):
        with pytest.raises(InputError, match="overwrite an input"):
            write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["data"]


def test_a_notebook_gets_the_picture_and_the_links(awkward, make_graph, open_page, tmp_path):
    html = awkward._repr_html_()
    picture = ElementTree.fromstring(b64decode(re.search('base64,(.*?)"', html)[1]))
    assert set(awkward.names) < set(picture.itertext())
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8">{html}', encoding="utf-8")
    page = open_page(tmp_path / "cell.html")
    assert page.evaluate("document.images[0].naturalWidth") > 300
    assert page.locator("tbody tr").first.locator("td").all_inner_texts()[:5] == [
        *(awkward.names[2], "—", awkward.names[3], "0 steps", "0.60")
    ]
    assert page.locator("script").count() == 0
    assert "<table" not in make_graph(links=[])._repr_html_()


def test_right_to_left_names_keep_their_side_of_the_arrow(show, make_graph):
    page = show(make_graph(["גשם", "נהר"], [(0, 1, 1, 1, 0.5, 0.01)]))
    cause, effect = (page.locator(f"#detail h2 :text('{name}')").bounding_box()["x"] for name in ("גשם", "נהר"))
    assert cause < effect


def test_the_evidence_level_goes_by_probability_where_there_is_one(show, weighed):
    page = show(weighed)
    assert column(page, "Probability") == ["0.99", "0.99", "0.95", "0.89", "0.70", "0.70", "0.60"]
    assert "wrong model" in page.get_attribute("th button:text('Probability')", "title")
    assert page.inner_text("#scope") == (
        "As found: 6 links, 1 confounded pair. Expected to be wrong: about 0.5 of 4, with lags merged"
    )
    slide(page, "ArrowRight", 3)
    assert page.inner_text("#scope").startswith("Probability ≥ 0.9: 3 links. Expected to be wrong: under 0.1 of 2")
    assert page.locator("#graph .link:not(.off)").count() == 2
    slide(page, "Home")
    assert page.inner_text("#scope").startswith("With 2 candidates (dashed), down to probability 0.15")
    assert (column(page, "Cause")[-2:], column(page, "Lag")[-2:]) == (["f", "e"], ["2", "1"])


def test_feedback_is_explained_and_listed_under_each_of_its_variables(show, weighed):
    page = show(weighed)
    page.click("#table tr.mutual")
    assert chosen(page) == "c ⇄ d"
    assert "Each drives the other" in page.inner_text("#detail")
    for name in "cd":
        page.press(f".node[data-name='{name}']", "Enter")
        details = page.inner_text("#detail")
        assert "Drives and is driven by" in details and "probability 0.95" in details and "No driver" not in details


def test_notes_that_need_action_stand_above_the_graph(show, weighed, graph):
    page = show(weighed)
    assert (page.inner_text("#checks"), page.inner_text("#notes ul")) == ("Check: Act on this.", "A routine note.")
    assert page.locator("#checks").bounding_box()["y"] < page.locator("#graph").bounding_box()["y"]
    assert show(graph).locator("#checks").count() == 0
    cell = weighed._repr_html_()
    assert cell.index("Act on this") < cell.index("<img") < cell.index("A routine note")
    assert all(part in cell for part in ("<th>probability</th>", "<td>0.89</td>", "⇄", "about 0.5 of the 4 links"))


def test_feedback_and_a_lagged_undirected_link_have_their_curves(fitted, relabelled):
    graph = relabelled(relabelled(fitted, "u", "v", 0, Kind.MUTUAL), "x", "line", 1, Kind.UNDIRECTED)
    assert {link["kind"] for link in embedded(graph)["links"] if "response" in link} >= {"mutual", "undirected"}
