"""A simulated diary study, for the worked example."""

import numpy as np
import pandas as pd

from tscausalnn.datasets.dataset import Dataset
from tscausalnn.utils.errors import whole_number

_NAMES = ("stress", "worry", "mood", "activity")
# At lag 1: the mean coefficient in the control arm and in the therapy arm, and its spread between people.
_LINKS = {
    ("stress", "worry"): (0.4, 0.1, 0.1),
    ("worry", "mood"): (-0.3, -0.3, 0.05),
    ("activity", "mood"): (0.2, 0.2, 0.2),
    **{(name, name): (0.35, 0.35, 0.08) for name in _NAMES},
}
_PROMPTS, _BURN_IN, _MISSED = 8, 20, 0.1


def diary(people: int = 40, days: int = 15, seed: int = 0) -> Dataset:
    """People in two arms rate four things at eight prompts a day, and miss a tenth of the prompts.

    Each has their own levels and coefficients. Therapy weakens stress -> worry from 0.4 to 0.1, and lifts mood's level.
    """
    people, days = whole_number(people, "people", 2, 10_000), whole_number(days, "days", 1, 1000)
    rng, is_treated = np.random.default_rng(seed), np.arange(people) >= people // 2
    slopes = np.zeros((people, len(_NAMES), len(_NAMES)))
    for (cause, effect), (control, therapy, spread) in _LINKS.items():
        slopes[:, _NAMES.index(cause), _NAMES.index(effect)] = rng.normal(
            np.where(is_treated, therapy, control), spread
        )
    values = rng.normal(size=(people, days, _BURN_IN + _PROMPTS, len(_NAMES)))
    for step in range(1, values.shape[2]):
        values[:, :, step] += values[:, :, step - 1] @ slopes
    levels = rng.normal(5, 1, (people, len(_NAMES))) + np.outer(is_treated, np.array(_NAMES) == "mood")
    values = values[:, :, _BURN_IN:] + levels[:, None, None]

    counts = (range(1, count + 1) for count in values.shape[:3])
    index = pd.MultiIndex.from_product(list(counts), names=["id", "day", "beep"])
    data = pd.DataFrame(values.reshape(len(index), -1).round(2), index, _NAMES).reset_index()
    data.insert(1, "arm", np.where(is_treated[data.id - 1], "therapy", "control"))
    truth = pd.DataFrame([(*pair, 1) for pair in _LINKS], columns=["cause", "effect", "lag"])
    return Dataset(
        data=data[rng.random(len(data)) > _MISSED].reset_index(drop=True), truth=truth, max_lag=1, name="diary"
    )
