"""Draws the pictures of the README and the docs: `python docs/images/draw.py`. It needs Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import tscausalnn

HERE = Path(__file__).parent

tscausalnn.discover(tscausalnn.datasets.random_process(variables=5, seed=8).data).plot().figure.savefig(
    HERE / "graph.png", dpi=200
)

known = tscausalnn.datasets.random_process(6, 1500, max_lag=3, drifting=0.3, seed=2)
graph = tscausalnn.discover(known.data, max_lag=3)
figure = Figure((12, 7.6), layout="constrained")
axes = figure.subplots(2, 3).ravel()
for kind, ax in zip(("summary", "unrolled", "matrix"), axes, strict=False):
    graph.plot(kind, ax=ax)
graph.plot_truth(known, ax=axes[3])
graph.plot_response("x1", "x4", ax=axes[4])
graph.plot_strength("x2", "x3", ax=axes[5])
figure.savefig(HERE / "plots.png", dpi=130)

with TemporaryDirectory() as folder, sync_playwright() as playwright:
    graph.report(report := Path(folder, "report.html"))
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1200, "height": 1010})
    page.goto(report.as_uri())
    page.screenshot(path=HERE / "report.png")

    incident = tscausalnn.root_causes(tscausalnn.datasets.incident(seed=1).data, "2025-03-06 08:50", "m11")
    incident.report(report := Path(folder, "incident.html"))
    page.goto(report.as_uri())
    page.screenshot(path=HERE / "incident.png")
