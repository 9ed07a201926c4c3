"""Measure, and rewrite the tables in the docs.

python -m benchmarks [TABLE ...]
"""

import argparse

from benchmarks import (
    ablation,
    accuracy,
    calibration,
    effects,
    everyday,
    groups,
    incidents,
    operations,
    scale,
    speed,
    worlds,
)
from benchmarks.pages import DOCS, markdown, rewrite

TABLES = {
    "families": accuracy.families,
    "bands": accuracy.bands,
    "fresh-worlds": worlds.fresh,
    "left-out": worlds.left_out,
    "paper-sets": accuracy.paper_sets,
    "peers": accuracy.rewritten_peers,
    "everyday": everyday.everyday,
    "unrelated": calibration.unrelated,
    "chains": calibration.chains,
    "false-share": calibration.false_share,
    "p-values": calibration.p_values,
    "stability": calibration.stability,
    "ablation": ablation.stages,
    "pcmci": speed.against_pcmci,
    "methods": speed.methods,
    "scale": scale.growth,
    "shortlists": scale.shortlists,
    "workers": scale.workers,
    "gpu": scale.gpu,
    "reading": operations.reading,
    "command": operations.command,
    "commands": operations.every_command,
    "operations": operations.on_a_graph,
    "forecasts": effects.forecast_coverage,
    "macrodata": effects.macrodata,
    "effects": effects.effect_coverage,
    "false-differences": groups.false_differences,
    "true-differences": groups.true_differences,
    "population": groups.population_estimates,
    "incidents-public": incidents.public,
    "incidents-simulated": incidents.simulated,
    "incidents-search": incidents.search,
    "incidents-speed": incidents.speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; the default is all")
    names = parser.parse_args().tables or list(TABLES)
    if unknown := set(names) - set(TABLES):
        parser.error(f"no table is named {', '.join(sorted(unknown))}")
    for name in names:
        rows = list(TABLES[name]())
        print(f"\n{name}\n{markdown(rows) if rows else 'skipped: it needs ../shared or a GPU'}", flush=True)
        if rows:
            page = next(page for page in DOCS.glob("*.md") if f"<!-- {name} -->" in page.read_text(encoding="utf-8"))
            rewrite(page, name, markdown(rows))


if __name__ == "__main__":
    main()
