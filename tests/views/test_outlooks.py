import numpy as np
import pandas as pd
import pytest

from tscausalnn import InputError, discover

RATE = "$rate$ <b>"


@pytest.fixture(scope="module")
def dated():
    rate, noise = np.random.default_rng(0).standard_normal((2, 200))
    data = pd.DataFrame(
        {RATE: rate, "sales": 50 + np.roll(rate, 1) + noise}, pd.date_range("2000", periods=200, freq="QS")
    )
    return discover(data, 1, require=[(RATE, "sales", 1)])


def test_a_forecast_goes_on_from_what_was_observed(dated):
    ax, table = dated.plot_forecast("sales", 4, level=0.8), dated.forecast(4, level=0.8)[4:]
    observed, forecast = ax.get_lines()
    assert forecast.get_ydata()[0] == observed.get_ydata()[-1] == dated.panel.values[-1, 1]
    np.testing.assert_array_equal(forecast.get_ydata()[1:], table.forecast)
    np.testing.assert_array_equal(forecast.get_xdata()[1:], table.time)
    assert ax.get_legend().get_texts()[-1].get_text() == "80% interval" and ax.get_ylim()[0] > 40


def test_what_would_have_been_is_drawn_beside_what_was(dated):
    ax = dated.plot_forecast("sales", 6, given={RATE: 2}, start="2030")
    observed, other = ax.get_lines()
    assert observed.get_xdata()[-1] == other.get_xdata()[-1] and other.get_label() == "would have been"
    ax.figure.canvas.draw()


def test_an_effect_is_drawn_in_real_units_with_its_note(dated):
    ax = dated.plot_effect(RATE, "sales", 2, 3, hold=True)
    np.testing.assert_array_equal(ax.get_lines()[0].get_ydata(), dated.effect(RATE, "sales", 2, 3, hold=True).effect)
    assert ax.get_title() == f"{RATE} +2, held" and not ax.title.get_parse_math()
    assert ax.get_xlabel() == f"{dated.panel.unit.capitalize()}s later"
    assert dated.plot_effect("sales", RATE, legend=False).get_title().endswith("(no path found)")
    with pytest.raises(InputError, match="Did you mean 'sales'"):
        dated.plot_forecast("sale")
