"""The answer of `root_causes`."""

__lazy_modules__ = ["tscausalnn.views.incident"]

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tscausalnn.core.panel import Panel
from tscausalnn.graph.formats import csv_text, json_text
from tscausalnn.graph.result import CausalGraph
from tscausalnn.incidents.wording import answer_text, headline
from tscausalnn.utils.files import AnyPath, write_folder, write_text
from tscausalnn.utils.notes import note_lines, split_notes
from tscausalnn.utils.text import wrapped
from tscausalnn.views.incident import incident_html

_WIDTH = 100


@dataclass(frozen=True, eq=False, repr=False)
class Incident:
    """What changed, and where it started.

    Attributes:
        ranking: One row a variable, the likeliest source first. It has no rows if no incident was found.
        start: The incident's first time or, with no clock, row. None if no incident was found.
        graph: That of the normal rows; None where none was learned.
        notes: What was found in the data and done about it. Those that need action start with "Check: ".
        panel: The table as it was read.
        sources: The files that were read, which no output may overwrite.
    """

    ranking: pd.DataFrame
    start: Any
    target: str | None
    graph: CausalGraph | None
    notes: list[str]
    panel: Panel
    sources: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.start, np.generic):
            is_date = isinstance(self.start, np.datetime64)
            object.__setattr__(self, "start", pd.Timestamp(self.start) if is_date else self.start.item())

    @property
    def headline(self) -> str:
        """The answer in a sentence or two."""
        return headline(self.ranking, self.panel, self.start)

    def to_text(self, width: int | None = _WIDTH) -> str:
        """The first suspects, on one screen."""
        return answer_text(self.ranking, self.panel, self.start, self.target, width)

    def __repr__(self) -> str:
        checks = note_lines(split_notes(self.notes)[1])
        return "\n".join([self.to_text(), *(wrapped(line, _WIDTH) for line in checks)])

    def to_csv(self, path: AnyPath | None = None) -> str:
        """The ranking, which is also written to `path`. A path's names are joined by " -> "."""
        return self._written(csv_text(self.ranking.assign(path=self.ranking.path.map(" -> ".join))), path)

    def to_json(self, path: AnyPath | None = None) -> str:
        """An object with start, target, ranking and notes, which is also written to `path`."""
        ranking = self.ranking.astype(object).where(self.ranking.notna(), None)
        contents = {"start": self.start, "target": self.target, "ranking": ranking, "notes": self.notes}
        return self._written(json_text(contents), path)

    def report(self, path: AnyPath) -> None:
        """Write one HTML file that works offline, with the suspects' series around the onset."""
        self._written(incident_html(self.ranking, self.panel, self.start, self.target, self.notes, self.sources), path)

    def write(self, folder: AnyPath) -> None:
        """Write the files of `OUTPUTS` into a folder, made if need be: all of them or none."""
        write_folder(folder, {name: partial(write, self) for name, write in OUTPUTS.items()}, self.sources)

    def _written(self, text: str, path: AnyPath | None) -> str:
        if path is not None:
            write_text(path, text, self.sources)
        return text


OUTPUTS = {"ranking.csv": Incident.to_csv, "incident.html": Incident.report}
