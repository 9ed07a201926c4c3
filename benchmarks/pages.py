"""Tables within the pages of the docs."""

from pathlib import Path

from tscausalnn.utils.files import write_text

DOCS = Path(__file__).resolve().parents[1] / "docs"


def markdown(rows: list[dict]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([str(row.get(column, "")) for column in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rewrite(page: Path, name: str, text: str) -> None:
    """Replace what stands between `<!-- name -->` and the next `<!-- end -->`."""
    start, end = f"<!-- {name} -->", "<!-- end -->"
    before, rest = page.read_text(encoding="utf-8").split(start)
    write_text(page, f"{before}{start}\n\n{text.strip()}\n\n{end}{rest.split(end, 1)[1]}")
