"""Worlds as examples for the network: the evidence that the default method gathers, beside the truth."""

import pickle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from tscausalnn import InputError, datasets
from tscausalnn.api.question import ask
from tscausalnn.core.fit import no_progress
from tscausalnn.input import read_panel
from tscausalnn.methods.plus import pipeline
from tscausalnn.methods.plus.constants import CONSTANTS
from tscausalnn.methods.plus.probability.evidence import Evidence, gather, take_statistics


class Truth(NamedTuple):
    """bool [cause, effect], but for `lags` [cause, effect, lag]."""

    linked: np.ndarray
    confounded: np.ndarray
    has_lags: np.ndarray
    lags: np.ndarray


def examples(lessons, cache=None):
    """On every core. A `cache` folder keeps them between runs, and must be emptied when the method changes."""
    if cache:
        Path(cache).mkdir(parents=True, exist_ok=True)
    made = Parallel(-1)(delayed(_cached)(lesson, cache) for lesson in lessons)
    return [one for one in made if one is not None]


def example(lesson):
    """(evidence, truth), or None for a table that the reader or the method refuses."""
    world = datasets.world(lesson.kind, lesson.seed, variables=lesson.variables)
    question = ask(world.max_lag)
    try:
        panel = read_panel(world.data, series="series" if "series" in world.data else None)
        problem, _ = question.pose(panel, no_progress)
        variables = pipeline.prepare(problem, question.options, CONSTANTS)
    except InputError:
        return None
    structure, prices = pipeline.explore(problem, variables, question.options, CONSTANTS)
    designs, _, verdict, excerpt, found = pipeline.examine(problem, variables, structure, prices, question.options)
    candidates, found = designs.candidates, found.among(np.arange(len(variables.columns)), designs.candidates.pairs)
    evidence = gather(excerpt, take_statistics(excerpt, found, CONSTANTS.probability), found)
    names, links = [panel.names[column] for column in variables.columns], world.truth.itertuples(index=False)
    net, stands = (candidates.pairs.matrix(candidates.by_pair(cells)) for cells in (verdict.net, verdict.stands))
    return compact(evidence), truth_of(links, world.confounded, names, net, stands)


def truth_of(links, confounded, names, net, stands):
    at, lags = {name: i for i, name in enumerate(names)}, net.shape[2]
    truth = Truth(*np.zeros((3, len(names), len(names)), bool), np.zeros(net.shape, bool))
    for cause, effect, lag in links:
        if cause != effect and cause in at and effect in at:
            truth.linked[at[cause], at[effect]] = True
            if not pd.isna(lag) and lag < lags:
                truth.has_lags[at[cause], at[effect]] = truth.lags[at[cause], at[effect], lag] = True
    # A sampled flow has no true lag. Its links get those that pass their tests, and the one that comes closest.
    shown = np.concatenate([np.maximum(net[..., :1], net[..., 0].T[..., None]), net[..., 1:]], axis=2)
    passes = (stands > 0) | (np.arange(lags) == (shown - np.log1p(np.arange(lags))).argmax(axis=2)[..., None])
    truth.lags[:] |= passes & (truth.linked & ~truth.has_lags)[..., None]
    for a, b in confounded:
        if a in at and b in at:
            truth.confounded[at[a], at[b]] = truth.confounded[at[b], at[a]] = True
    return truth


def compact(evidence):
    """In half precision, so that all examples fit in memory."""
    return Evidence(*(np.ascontiguousarray(part, np.float16) for part in evidence))


def _cached(lesson, cache):
    if not cache:
        return example(lesson)
    file = Path(cache, f"{lesson.kind}@{lesson.seed}.pkl")
    if not file.exists():
        file.write_bytes(pickle.dumps(example(lesson)))
    return pickle.loads(file.read_bytes())
