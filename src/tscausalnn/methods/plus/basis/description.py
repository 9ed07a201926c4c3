"""Notes on each change that the default method makes to the values. `discover` and `inspect` share them."""

from collections.abc import Iterable, Iterator

import numpy as np

from tscausalnn.core.panel import Panel
from tscausalnn.methods.plus.basis.standard_form import Variables
from tscausalnn.utils.text import counted, listed

_MAX_LISTED_EVENTS = 6


def describe_preprocessing(variables: Variables, is_logarithmic: np.ndarray, panel: Panel) -> Iterator[str]:
    """Yield the notes for `variables`, of which `is_logarithmic` [variable] are on a logarithmic scale."""

    def format_names(columns: Iterable[int]) -> str:
        return listed(sorted(panel.names[column] for column in columns), most=8)

    if (is_centered := np.ptp(variables.levels, axis=1).any(axis=0)).any():
        what = "level differs" if len(variables.levels) == 1 else "level and trend differ"
        names = format_names(variables.columns[is_centered])
        yield f"Centred within each run, since their {what} from run to run: {names}."
    if variables.constant:
        yield f"Left out, as constant within each run: {format_names(variables.constant)}."
    if (is_event := variables.is_common_event.any(axis=0)).any():
        onsets = np.flatnonzero(np.diff(is_event, prepend=False) & is_event)
        times = ", ".join(map(panel.format_row, onsets[:_MAX_LISTED_EVENTS]))
        names = format_names(variables.columns[variables.is_common_event.any(axis=1)])
        yield (
            f"Found {counted(len(onsets), 'common event')} in {names}, starting at {times}"
            f"{', ...' * (len(onsets) > _MAX_LISTED_EVENTS)}; the default method treats their "
            f"{counted(int(is_event.sum()), 'row')} as missing."
        )
    for counts, noun, treatment in (
        (variables.glitches, "additive outlier", "treats them as missing"),
        (variables.interpolated, "interpolated value", "treats them as missing"),
        (variables.held.sum(axis=1), "forward-filled value", "uses them as causes, but not as effects"),
    ):
        if counts.any():
            names = format_names(variables.columns[counts > 0])
            yield f"Found {counted(counts.sum(), noun)} in {names}; the default method {treatment}."
    if is_logarithmic.any():
        names = format_names(variables.columns[is_logarithmic])
        yield f"Read on a logarithmic scale, since their changes grow with their level: {names}."
