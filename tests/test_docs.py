"""The examples in the README and the docs run, page by page, and their links lead somewhere."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import tscausalnn
from tscausalnn.cli import app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
REAL_SETS = {"arctic": "Arctic_Sea_Ice_Data_1980_2018.csv", "tke": "TKE_data.csv"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def write_example_files():
    sunshine, rain, noise = np.random.default_rng(0).normal(size=(3, 300))
    weather = pd.DataFrame({"sunshine": sunshine, "rain": rain, "flow": np.roll(rain, 1) + noise})
    weather.to_csv("weather.csv", index=False)
    weather.assign(station=np.repeat(["north", "south"], 150)).to_csv("stations.csv", index=False)
    Path("known.csv").write_text("cause,effect,lag\nrain,flow,1\n")
    Path("subjects").mkdir()
    for name in "ab":
        weather.to_csv(f"subjects/{name}.csv", index=False)


def commands(block):
    """The arguments of each `tscausalnn` line, up to a pipe or a redirection."""
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.match(r"(?:\$ )?(?:\S*/)?tscausalnn ([^|>]*)", line):
            words = shlex.split(found[1], comments=True)
            yield [name for word in words for name in (map(str, Path().glob(word)) if "/*" in word else [word])]


def run(arguments):
    if arguments[0] == "reproduce" or "--scheduler" in arguments:
        # These take minutes or a cluster, and have tests of their own; here they must only parse.
        typer.main.get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:])
    else:
        assert main(arguments) == 0, arguments


# A test run has no screen.
@pytest.mark.filterwarnings("ignore:.*is non-interactive")
@each_page
def test_the_examples_run(page, request, tmp_path, monkeypatch):
    blocks = FENCED.findall(page.read_text(encoding="utf-8"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    write_example_files()
    for name, file in REAL_SETS.items():
        if any(f"{name}(" in block or file in block for _, block in blocks):
            shutil.copy(request.getfixturevalue("shared") / "files" / file, tmp_path)
            monkeypatch.setattr(tscausalnn.datasets, name, partial(getattr(tscausalnn.datasets, name), tmp_path))
    names, dowhy_scripts = {}, []
    for language, block in blocks:
        if language == "python" and "import dowhy" in block:
            dowhy_scripts.append(block)
        elif language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language in ("sh", "bash", "console"):
            for arguments in commands(block):
                run(arguments)
    for script in dowhy_scripts:
        assert request.getfixturevalue("run_with_dowhy")(script)


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    prose = FENCED.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]
