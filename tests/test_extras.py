"""What works without an extra, and what the extras admit."""

import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
ADVICE = 'needs PyTorch: run `pip install ".[torch]"` in a clone of tscausalnn.'
WITHOUT_TORCH = """
import sys
from importlib.machinery import PathFinder

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, *rest):
        return None if name == "torch" else super().find_spec(name, *rest)

sys.meta_path[sys.meta_path.index(PathFinder)] = Finder

import pytest
import tscausalnn
from tscausalnn.cli import main

data = tscausalnn.datasets.random_process(3, 300, 1).data
"""


@pytest.fixture
def without_torch(tmp_path):
    def run(script):
        command = [sys.executable, "-c", WITHOUT_TORCH + script]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout, done.stderr

    return run


def test_only_the_extra_brings_pytorch():
    lists = {"plain": PROJECT["dependencies"], **PROJECT["optional-dependencies"]}
    torch = {
        name: it.specifier for name, texts in lists.items() for it in map(Requirement, texts) if it.name == "torch"
    }
    assert set(torch) == {"torch"}
    assert version("torch") in torch["torch"]


def test_libraries_with_private_hooks_are_held_to_the_release_that_is_tested():
    for requirement in map(Requirement, PROJECT["optional-dependencies"]["baselines"]):
        tested = Version(version(requirement.name))
        assert tested in requirement.specifier
        assert f"{tested.major}.{tested.minor}.{tested.micro + 1}" not in requirement.specifier


def test_the_defaults_run_without_pytorch(without_torch, tmp_path):
    out, err = without_torch("""
from tscausalnn.utils.device import choose_device

assert main(["demo", "--rows", "1000"]) == 0
assert choose_device("auto", 1e15) == "cpu"
tscausalnn.discover(data, 1).write("out")
result = tscausalnn.compare(data, 1, methods=["pcmci+", "nts-notears"], options={"nts-notears": {"max_rounds": 1}})
assert not result.failures
result = tscausalnn.compare(data, 1)
assert (list(result.graphs), result.failures) == (["tscausalnn+", "dynotears", "var"], {})
print(result.notes[0])
""")
    assert "(the default): F1" in out and "the paper's" not in out
    assert all(f"Method 'tscausalnn' is left out. It {ADVICE}" in text for text in (out, err))
    assert (tmp_path / "out/report.html").exists()


def test_what_needs_pytorch_says_how_to_get_it(without_torch):
    out, err = without_torch("""
for keywords in {"method": "tscausalnn"}, {"method": "tscausalnn-1d"}, {"method": "dag-gnn"}, {"device": "cuda"}:
    print(pytest.raises(tscausalnn.InputError, tscausalnn.discover, data, 1, **keywords).value)
print(pytest.raises(tscausalnn.InputError, getattr, tscausalnn.nn, "TSCausalNN").value)
print(tscausalnn.compare(data, 1, methods=["var", "tscausalnn"]).failures["tscausalnn"])
assert main(["reproduce", "--quick", "--methods", "tscausalnn,dynotears", "--datasets", "lagged-2"]) == 1
""")
    assert all(line.endswith(ADVICE) for line in out.splitlines()[:6])
    assert f"Failed: tscausalnn: This method {ADVICE}" in err
    assert "Made 1 fit" in err
