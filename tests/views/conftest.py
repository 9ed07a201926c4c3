import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tscausalnn import discover
from tscausalnn.core.fit import Fit, Kind
from tscausalnn.core.panel import Panel
from tscausalnn.graph.result import CausalGraph

# cause, effect, lag, kind, signed strength, q-value
LINKS = [
    (0, 0, 1, Kind.DIRECTED, 0.5, 1e-30),
    (0, 1, 1, Kind.DIRECTED, 0.2, 0.02),
    (0, 1, 2, Kind.DIRECTED, 0.4, 1e-8),
    (2, 1, 0, Kind.DIRECTED, -0.3, 1e-5),
    (2, 3, 0, Kind.UNDIRECTED, 0.6, 1e-40),
    (3, 4, 0, Kind.CONFOUNDED, 0.1, np.nan),
    (4, 0, 2, Kind.NONE, 0, 0.15),
]


def _make_graph(names="abcde", links=LINKS, rows=40, tested=True, max_lag=2):
    step = np.arange(rows)
    values = np.random.default_rng(0).normal(size=(rows, len(names)))
    panel = Panel(values, tuple(names), np.zeros_like(step), step, np.ones(rows, bool))
    kinds, weights = np.zeros((2, len(names), len(names), max_lag + 1))
    q = np.ones_like(weights)
    for cause, effect, lag, *cells in links:
        for i, j in [(cause, effect), (effect, cause)] if cells[0] > Kind.DIRECTED else [(cause, effect)]:
            kinds[i, j, lag], weights[i, j, lag], q[i, j, lag] = cells
    fit = Fit(kinds.astype(np.int8), np.abs(weights), np.sign(weights).astype(np.int8), np.abs(weights))
    fit = replace(fit, p_values=q / 10, q_values=q) if tested else fit
    return CausalGraph(panel, fit, {"method": "var", "max_lag": max_lag, "fdr": 0.05}, [f"A note on {names[0]}"])


@pytest.fixture
def make_graph():
    """A graph with every kind of link, set by hand so that these tests do not depend on a method."""
    return _make_graph


@pytest.fixture
def graph():
    return _make_graph()


@pytest.fixture
def awkward():
    """The same links, between names that a page, a spreadsheet or matplotlib would obey."""
    return _make_graph(["</script><script>x=1", "$x_1$ $\\bad{", "=SUM(A1)", "_x {{7*7}}", "Θ温度<b>&amp;"])


@pytest.fixture
def random_graph():
    """A graph of any size, each variable driven by its own past and by two others."""

    def make(names, **keywords):
        rng, count = np.random.default_rng(1), len(names)
        links = [
            (cause, effect, rng.integers(1, 3), Kind.DIRECTED, rng.uniform(-1, 1), 1e-4)
            for effect in range(count)
            for cause in (effect, *rng.integers(count, size=2))
        ]
        return _make_graph(names, links, **keywords)

    return make


@pytest.fixture(scope="session")
def fitted(relabelled):
    """Known shapes: a line of slope 0.03, a parabola, a link that flips, and a pair with no direction."""
    rows = 2000
    x, line, bowl, flip, u, v = np.random.default_rng(0).normal(size=(6, rows))
    line[1:] += 3 * x[:-1]
    bowl[2:] += x[:-2] ** 2
    flip[1:] += np.linspace(-1, 1, rows - 1) * x[:-1]
    columns = {"x": 500 + 100 * x, "line": line, "bowl": bowl, "flip": flip, "u": u, "v": v + u}
    table = pd.DataFrame(columns, index=pd.date_range("2001", periods=rows, freq="D"))
    return relabelled(discover(table, 2, require=[("u", "v", 0)]), "u", "v", 0, Kind.UNDIRECTED)


@pytest.fixture(scope="session")
def seasonal():
    """72 years of months, from April, in which rain moves the flow most in April and not at all in October."""
    rain, noise = np.random.default_rng(0).normal(size=(2, 864))
    season = np.cos(2 * np.pi * np.arange(864) / 12)
    columns = {"rain": rain, "flow": 2 * season + 0.6 * (1 + season) * np.roll(rain, 1) + noise}
    return discover(pd.DataFrame(columns, index=pd.date_range("1950-04", periods=864, freq="MS")), 2)


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running, which would break Dask's tests."""
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("there is no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser):
    """Opens a file offline, and fails the test if the page raises an error or asks for anything else."""
    context, faults = browser.new_context(offline=True, viewport={"width": 1300, "height": 1000}), []
    context.set_default_timeout(10_000)

    def visit(path):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on(
            "request", lambda request: request.url.startswith((path.as_uri(), "blob:")) or faults.append(request.url)
        )
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert not faults
