"""The probabilities on our own worlds: fresh ones, and kinds that the network was never taught."""

import itertools
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from training.curriculum import SEEDS_A_RUN, lessons
from tscausalnn import InputError, datasets, discover
from tscausalnn.core.pairs import Pairs
from tscausalnn.methods.plus.probability.evidence import Evidence
from tscausalnn.methods.plus.probability.network import Logits, weigh
from tscausalnn.methods.plus.probability.posterior import condition

BANDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
LEFT_OUT = ("control", "haemodynamic", "population", "rivers")
# A third of the shipped network's worlds and a fifth of its epochs.
ROUNDS_TAUGHT, ROUNDS_JUDGED, EPOCHS = 160, 100, 6


def band_labels() -> list[str]:
    return [f"{low} to {high}" for low, high in itertools.pairwise(BANDS)]


def fresh():
    """The share of true pairs in each band, on worlds of another seed than the training's."""
    pairs = []
    for kind in datasets.WORLDS:
        for seed in range(SEEDS_A_RUN, SEEDS_A_RUN + 15):
            world = datasets.world(kind, seed)
            try:
                graph = discover(world.data, world.max_lag, series="series" if "series" in world.data else None)
            except InputError:
                continue
            true, names = set(zip(world.truth.cause, world.truth.effect, strict=True)), graph.names
            cells = np.argwhere(~np.eye(len(names), dtype=bool))
            pairs += [(graph.probabilities[a, b], (names[a], names[b]) in true) for a, b in cells]
    table = pd.DataFrame(pairs, columns=["stated", "true"])
    means = table.groupby(np.digitize(table.stated, BANDS[1:-1])).mean()
    for label, column in ("Mean probability", means.stated), ("Share of true pairs", means.true):
        yield {"Fresh worlds": label} | dict(zip(band_labels(), column.map("{:.2f}".format), strict=True))


def left_out():
    """Two small networks, one of which never sees the kinds that both are judged on."""
    with TemporaryDirectory() as cache:
        yield from _left_out(cache)


def _left_out(cache):
    from training.descent import train
    from training.examples import examples

    taught = list(lessons(ROUNDS_TAUGHT))
    networks = {
        name: train(examples([one for one in taught if one.kind not in without], cache), EPOCHS, 0)
        for name, without in (("taught", ()), ("left out", LEFT_OUT))
    }
    later = sorted(set(lessons(ROUNDS_TAUGHT + ROUNDS_JUDGED)) - set(taught), key=lambda one: one[:2])
    for kind in LEFT_OUT:
        judged = examples([one for one in later if one.kind == kind and one.variables is None], cache)
        row = {"Kind": f"`{kind}`"}
        for name, weights in networks.items():
            ranked = [_pairs(evidence, truth, weights) for evidence, truth in judged if truth.linked.any()]
            stated, true = map(np.concatenate, zip(*ranked, strict=True))
            row[f"Average precision, {name}"] = f"{np.mean([_average_precision(*one) for one in ranked]):.2f}"
            row[f"True over 0.9, {name}"] = f"{true[stated > 0.9].mean():.2f}"
        yield row


def _pairs(evidence, truth, weights):
    """The probability of each pair of variables, and whether it is linked."""
    logits, everything = weigh(Evidence(*(part.astype(np.float32) for part in evidence)), weights), truth.lags | True
    is_pair = ~np.eye(len(everything), dtype=bool)
    pairs, everything = Pairs(np.arange(is_pair.size), len(is_pair)), everything.reshape(is_pair.size, -1)
    by_pair = Logits(*(odds[pairs.cause, pairs.effect] for odds in logits))
    return condition(by_pair, pairs, everything, ~everything).drives[is_pair.ravel()], truth.linked[is_pair]


def _average_precision(stated, true):
    return np.mean([true[stated >= value].mean() for value in stated[true]])
