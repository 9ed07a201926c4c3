"""Reported coefficients agree with per-subject least squares where neighbouring lags are nearly collinear."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tscausalnn import differences, discover, population

SELF_COEFFICIENTS = {
    "smooth": [1.8, -0.9],
    "oversampled": [2.6, -2.77, 1.55, -0.42],
    "near unit root": [1.5, -0.505],
}


def fit_least_squares(runs, lags):
    """Return the coefficients of a complete series on its own `lags`, fitted to each of `runs` and averaged."""
    coefficients = []
    for series in runs:
        columns = [series[max(lags) - lag : -lag] for lag in lags]
        coefficients.append(np.linalg.lstsq(np.c_[*columns, np.ones(len(columns[0]))], series[max(lags) :])[0][:-1])
    return np.mean(coefficients, axis=0)


def select_self_links(table, variable):
    return table[(table.cause == variable) & (table.effect == variable)].sort_values("lag", kind="stable")


@pytest.mark.parametrize("missing_share", [0, 0.3])
@pytest.mark.parametrize("name", SELF_COEFFICIENTS)
def test_self_coefficients_match_per_subject_least_squares(name, missing_share):
    rng, max_lag = np.random.default_rng(0), len(SELF_COEFFICIENTS[name])
    values = lfilter([1], np.r_[1, -np.array(SELF_COEFFICIENTS[name])], rng.normal(size=(2, 8, 900)))[..., 300:]
    complete = values[0].copy()
    values[rng.random(values.shape) < missing_share] = np.nan
    subject = np.arange(8).repeat(600)
    data = pd.DataFrame({"a": values[0].ravel(), "b": values[1].ravel(), "subject": subject})

    means = select_self_links(population(data, max_lag, series="subject").edges, "a")["mean"]
    by_group = differences(data.assign(group=subject % 2), max_lag, by="group", series="subject").coefficients
    group_means = select_self_links(by_group, "a").groupby("lag").coefficient.mean()
    pooled = select_self_links(discover(data, max_lag, series="subject").edges, "a")
    all_lags = range(1, max_lag + 1)
    # With gaps, the largest standard error is about 0.06.
    for found, lags in (means, all_lags), (group_means, all_lags), (pooled.coefficient, pooled.lag.tolist()):
        np.testing.assert_allclose(found, fit_least_squares(complete, lags), atol=0.15 if missing_share else 0.03)


def test_a_mostly_missing_cause_does_not_bias_a_correlated_one():
    rng = np.random.default_rng(0)
    a, noise, error = rng.normal(size=(3, 2000))
    b = a + 0.7 * noise
    data = pd.DataFrame({"a": a, "b": b, "c": np.roll(b - 0.5 * a, 1) + 0.3 * error, "subject": np.arange(2000) // 100})
    data.loc[rng.random(2000) < 0.96, "b"] = np.nan
    links = [("a", "c", 1), ("b", "c", 1)]
    means = population(data, 1, series="subject", require=links).edges.set_index(["cause", "effect", "lag"])["mean"]
    np.testing.assert_allclose(means[links], [-0.5, 1], atol=0.2)


@pytest.mark.parametrize("max_lag", [None, 5])
def test_eeg_self_coefficients_have_the_signs_of_every_subject(shared, max_lag):
    data = pd.read_csv(shared / "published" / "eeg.csv.gz")
    edges = population(data, max_lag, series=["subject", "epoch"]).edges
    for channel in "FZ", "O1", "O2":
        by_subject = [
            fit_least_squares([epoch.to_numpy() for _, epoch in rows.groupby("epoch")[channel]], range(1, 6))
            for _, rows in data.groupby("subject")
        ]
        found = select_self_links(edges, channel).set_index("lag")["mean"][[1, 2]].to_numpy()
        assert (np.sign(by_subject)[:, :2] == np.sign(found)).all()
        if max_lag == 5:  # The equation also has the other channels, which moves its coefficients a little.
            np.testing.assert_allclose(found, np.mean(by_subject, axis=0)[:2], atol=0.4)
