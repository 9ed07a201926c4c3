import ast
import subprocess
import sys
from pathlib import Path

import tscausalnn

PACKAGE = Path(tscausalnn.__file__).parent
# Each part may import only those before it.
ORDER = [
    *("utils", "core", "stats", "input", "datasets", "model", "nn", "methods", "parallel"),
    *("effects", "groups", "graph", "incidents", "views", "api", "reproduction", "cli", "__main__"),
]
# A graph's methods load its views on first use, and the backtest, which asks its question again.
AGAINST_THE_FLOW = {("graph/result.py", "views"), ("graph/result.py", "api")}
NUMERICAL = {"core", "stats", "model", "nn", "methods"}


def imports():
    """(file, its part of the package, the dotted pieces of a name that it imports)."""
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        file = path.relative_to(PACKAGE)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
                for alias in node.names:
                    yield file.as_posix(), file.with_suffix("").parts[0], start + alias.name.split(".")


def test_imports_point_one_way():
    inner = [(file, part, name[1]) for file, part, name in imports() if name[0] == "tscausalnn" and name[1:]]
    assert {(file, used) for file, part, used in inner if ORDER.index(used) > ORDER.index(part)} == AGAINST_THE_FLOW


def test_numerical_code_sees_no_frame_path_or_figure():
    used = {name[0] for _, part, name in imports() if part in NUMERICAL}
    assert "numpy" in used and not used & {"pandas", "pathlib", "matplotlib"}


def test_every_public_name_loads():
    for package in tscausalnn, tscausalnn.datasets:
        assert all(hasattr(package, name) and name in dir(package) for name in package.__all__)


def run_script(script):
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_discovery_imports_no_library_that_it_does_not_use():
    modules = run_script("""
import sys, tscausalnn
tscausalnn.discover(tscausalnn.datasets.random_process(3, 300, 1).data).to_csv()
print(*sys.modules)
""")
    assert "numba" in modules and not {"matplotlib", "statsmodels", "networkx", "jinja2", "torch"} & set(modules)


def test_the_package_imports_eagerly_without_optional_libraries():
    """Python 3.12 ignores `__lazy_modules__`, so an import cycle or a missing library fails there at once."""
    absent = ["pooch", "python_calamine", "netCDF4", "xarray", "distributed", "tigramite", "castle"]
    modules = run_script(f"""
import sys
sys.set_lazy_imports_filter(lambda importer, *_: not importer.startswith("tscausalnn"))
sys.modules.update(dict.fromkeys({absent}))
import tscausalnn.cli
print(*sys.modules)
""")
    assert {"tscausalnn.datasets.worlds", "tscausalnn.views.report"} <= set(modules)
