"""Everything around the fit."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import tscausalnn
from benchmarks.common import SHARED, cpu_seconds, seconds
from tscausalnn import datasets
from tscausalnn.input import read_panel


def _wall_seconds(work, repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def reading():
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((1_000_000, 10)).round(5), columns=list("abcdefghij"))
    clock = pd.date_range("2020-01-01", periods=len(frame), freq="min")
    forms = {
        "Numbers alone": (frame, {}),
        "With ISO timestamps": (frame.assign(time=clock), {}),
        "With `31.01.2024 12:00`, semicolons and decimal commas": (
            frame.assign(time=clock.strftime("%d.%m.%Y %H:%M")),
            {"sep": ";", "decimal": ","},
        ),
        "With 1,000 people and their sessions": (frame.assign(id=frame.index // 1000, session=frame.index % 1000), {}),
        "Long: time, variable, value": (frame[:100_000].assign(time=clock[:100_000]).melt("time"), {}),
    }
    with TemporaryDirectory() as folder:
        for name, (table, dialect) in forms.items():
            table.to_csv(path := Path(folder, "table.csv"), index=False, **dialect)
            ours = _wall_seconds(lambda: read_panel(path))
            theirs = _wall_seconds(lambda dialect=dialect: pd.read_csv(path, **dialect))
            yield {
                "CSV": name,
                "Ours": seconds(ours),
                "`pandas.read_csv`": seconds(theirs),
                "Ratio": f"{ours / theirs:.1f}",
            }


def command():
    program, files = [sys.executable, "-m", "tscausalnn"], SHARED / "files"
    with TemporaryDirectory() as folder:
        datasets.random_process(seed=1).data.to_csv(small := Path(folder, "small.csv"), index=False)
        commands = {
            "Importing NumPy, pandas, SciPy's special functions, Numba and Typer": [
                *(sys.executable, "-c", "import numpy, pandas, scipy.special, numba, typer")
            ],
            "`--help`": [*program, "--help"],
            "`discover`, 10 variables, 1,000 rows": [*program, "discover", small],
            "The same with `--out`": [*program, "discover", small, "--out", Path(folder, "out")],
        }
        if files.is_dir():
            arctic, tke = files / "Arctic_Sea_Ice_Data_1980_2018.csv", files / "TKE_data.csv"
            commands["`discover`, Arctic at lag 12"] = [*program, "discover", arctic, "--max-lag", "12"]
            commands["`discover`, TKE at lag 5"] = [*program, "discover", tke, "--max-lag", "5"]
        for name, words in commands.items():
            taken = _wall_seconds(lambda words=words: subprocess.run(words, check=True, capture_output=True))
            yield {"Command": name, "Wall time": seconds(taken)}
        uncompiled = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "check": True, "capture_output": True}
        taken = _wall_seconds(lambda: subprocess.run([*program, "discover", small], **uncompiled), repeats=1)
        yield {"Command": "The first `discover` after installing", "Wall time": seconds(taken)}


def every_command():
    rows: dict[str, dict[str, str]] = {}
    for variables, length in [(10, 1000), (200, 2000)]:
        process = datasets.random_process(variables, length, seed=12)
        cause, effect, _ = process.truth.query("cause != effect").iloc[0]
        with TemporaryDirectory() as folder:
            table, people, out = (Path(folder, name) for name in ("table.csv", "people.csv", "out"))
            process.data.to_csv(table, index=False)
            process.data.assign(id=np.arange(length) // 100).to_csv(people, index=False)
            commands = {
                "inspect": [table],
                "discover": [table, "--out", out],
                "show": [out],
                "forecast": [out],
                "effect": [out, cause, effect],
                "paths": [out, cause, effect],
                "variance-shares": [out],
                "backtest": [out, "--origins", "3"],
                "root-causes": [table, "--start", str(length - 100)],
                "differences": [table, "--at", str(length // 2)],
                "population": [people, "--series", "id"],
            }
            for name, words in commands.items():
                run = partial(subprocess.run, [sys.executable, "-m", "tscausalnn", name, *words], capture_output=True)
                taken = _wall_seconds(partial(run, check=True), repeats=1)
                rows.setdefault(name, {"Command": f"`{name}`"})[f"{variables} × {length:,}"] = seconds(taken)
    return rows.values()


def on_a_graph():
    from matplotlib.figure import Figure

    sizes = {"10 × 1,000": (10, 1000), "200 × 2,000": (200, 2000), "10 × 200,000": (10, 200_000)}
    graphs = {
        name: tscausalnn.discover(datasets.random_process(*size, same_step=0, seed=1).data, 3)
        for name, size in sizes.items()
    }
    with TemporaryDirectory() as folder:
        saved = Path(folder, "graph.npz")

        def picture(graph):
            graph.plot(ax=Figure().add_subplot()).figure.savefig(Path(folder, "graph.png"))

        work = {
            "Choosing the lag and fitting": lambda graph: tscausalnn.discover(graph.panel),
            "Fitting at lag 3": lambda graph: tscausalnn.discover(graph.panel, 3),
            "The same with 5 bootstrap resamples": lambda graph: tscausalnn.discover(
                graph.panel, 3, bootstrap=5, workers=1
            ),
            "`plot`, saved as PNG": picture,
            "`report`": lambda graph: graph.report(Path(folder, "report.html")),
            "`save` and `load`": lambda graph: (graph.save(saved), tscausalnn.load(saved)),
            "`forecast`, 10 steps": lambda graph: graph.forecast(),
            "`effect`, 10 steps": lambda graph: graph.effect(graph.edges.cause[0], graph.edges.effect[0]),
        }
        for name, call in work.items():
            yield {"Variables × rows": name} | {
                size: seconds(cpu_seconds(lambda graph=graph, call=call: call(graph))) for size, graph in graphs.items()
            }
