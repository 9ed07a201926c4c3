"""Following the advice in an error message gives the expected result."""

import re

import numpy as np
import pandas as pd
import pytest

from tscausalnn.cli import main
from tscausalnn.input import read_panel
from tscausalnn.utils.errors import InputError

DAYS = pd.date_range("2024-01-01", periods=60)
COUNT = np.arange(60)
QUOTED_LIST = r"'[^']*'(?:(?:, | and )'[^']*')*"


def parse_advice(data):
    """Return each set of keywords that the error message suggests."""
    with pytest.raises(InputError) as error:
        read_panel(data)
    suggestions, keyword = [], None
    for conjunction, name, values in re.findall(
        rf"( and )?(?:`(\w+)`(?: to|, such as)|or to) ({QUOTED_LIST})", str(error.value)
    ):
        keyword, values = name or keyword, re.findall(r"'([^']*)'", values)
        suggestions += [] if conjunction else [{}]
        suggestions[-1][keyword] = values[0] if len(values) == 1 else values
    return suggestions


def make_countdown(reference, rng):
    return reference.assign(days=COUNT[::-1]), [reference[::-1], reference]


def make_age_column(reference, rng):
    return reference.assign(age=10 * COUNT), [reference, reference[::-1]]


def make_interleaved_sites(reference, rng):
    table = reference.assign(date=DAYS[:30].repeat(2), site=["a", "b"] * 30, sky=rng.choice(["sun"], 60))
    return table, [pd.concat([reference[::2], reference[1::2]])]


def make_numbered_sites(reference, rng):
    return reference.assign(date=DAYS[:20].repeat(3), well=[7, 8, 9] * 20), [
        reference.iloc[np.argsort(COUNT % 3, kind="stable")],
        reference,
    ]


def make_sites_and_depths(reference, rng):
    table = reference.assign(date=DAYS[:15].repeat(4), site=["a", "a", "b", "b"] * 15, layer=["top", "deep"] * 30)
    return table, [reference.iloc[np.argsort(COUNT % 4, kind="stable")]]


def make_duplicate_prompt(reference, rng):
    table = reference.assign(ID=COUNT // 20, time=DAYS[COUNT % 20])
    return pd.concat([table[:26], table[25:]], ignore_index=True), [reference]


def make_subdaily_rows(reference, rng):
    table = reference.assign(date=DAYS[:20].repeat(3), sky=rng.choice(["sun"], 60))
    return table, [reference.groupby(COUNT // 3).mean(), reference]


def make_unknown_time_field(reference, rng):
    times = pd.date_range("2024", periods=60, freq="10min")
    table = reference.assign(year=2024, doy=1, hour=times.hour, part=times.minute)[::-1].reset_index(drop=True)
    return table, [None, reference.iloc[np.argsort(-(COUNT // 6), kind="stable")]]


def make_truncated_times(reference, rng):
    return reference.assign(year=2024, doy=1 + COUNT // 48, hour=COUNT // 2 % 24), [
        reference.groupby(COUNT // 2).mean(),
        reference,
    ]


def make_frequent_word(reference, rng):
    table = reference.assign(rain=reference.rain.astype(object).mask(COUNT % 3 > 0, "down"))
    return table, [reference.assign(rain=reference.rain.mask(COUNT % 3 > 0))]


def make_irregular_times(reference, rng):
    table = reference.assign(time=DAYS + pd.to_timedelta(rng.permutation(COUNT % 3) * 8, "h"))
    return table, [None, reference]


def make_mixed_steps(reference, rng):
    slow = reference.assign(time=DAYS[::2].append(DAYS[::2] + pd.Timedelta("60D")))
    return [slow[:30], reference.assign(time=DAYS)], [None]


def make_unparsed_times(reference, rng):
    return reference.assign(time=[f"2024 day {k}" for k in COUNT]), [reference]


def make_ambiguous_panel(reference, rng):
    return reference.assign(j=COUNT // 10, k=COUNT % 10), [reference]


def make_timeout_values(reference, rng):
    table = reference.assign(rain=reference.rain.mask(COUNT % 9 == 0, 500), flow=reference.flow.mask(COUNT == 3, -9999))
    return table, [table.mask(table.isin([500, -9999])), table.mask(table == -9999)]


def make_column_specific_sentinel(reference, rng):
    table = reference.assign(rain=reference.rain.mask(COUNT % 9 == 0, 3000), flow=reference.flow.mask(COUNT == 3, 3000))
    return table, [table.assign(rain=table.rain.mask(table.rain == 3000)), table]


def make_price_list(reference, rng):
    table = reference.assign(rain=rng.choice([199, 249, 299, 999], 60))
    return table, [table.mask(table == 999), table]


def make_increasing_dose(reference, rng):
    table = reference.assign(hours=2 * (COUNT // 15))
    return table, [None, table]


def make_survey_sentinel(reference, rng):
    table = reference.assign(rain=np.where(COUNT % 9 == 0, -9, rng.integers(1, 8, 60)))
    return table, [table.mask(table == -9), table]


def make_infinite_value(reference, rng):
    return reference.assign(rain=reference.rain.mask(COUNT == 3, -np.inf)), [
        reference.assign(rain=reference.rain.mask(COUNT == 3))
    ]


def make_sawtooth(reference, rng):
    table = reference.assign(rain=rng.exponential(size=(4, 15)).cumsum(axis=1).ravel())
    return table, [table.assign(rain=table.rain.diff().where(COUNT % 15 > 0)), table]


def make_transposed_array(reference, rng):
    return reference.to_numpy().T, [reference.T]


@pytest.mark.parametrize(
    "make_case",
    [
        *(
            make_countdown,
            make_age_column,
            make_interleaved_sites,
            make_numbered_sites,
            make_sites_and_depths,
            make_duplicate_prompt,
            make_subdaily_rows,
        ),
        *(
            make_irregular_times,
            make_mixed_steps,
            make_unparsed_times,
            make_ambiguous_panel,
            make_timeout_values,
            make_survey_sentinel,
            make_infinite_value,
            make_sawtooth,
            make_transposed_array,
        ),
        *(
            make_column_specific_sentinel,
            make_price_list,
            make_increasing_dose,
            make_unknown_time_field,
            make_truncated_times,
            make_frequent_word,
        ),
    ],
)
def test_each_suggestion_gives_expected_values(reference, rng, make_case):
    data, expected_values = make_case(reference, rng)
    for keywords, expected in zip(parse_advice(data), expected_values, strict=True):
        panel = read_panel(data, **keywords)
        if expected is None:  # Only the variables are checked.
            assert panel.names == tuple(reference) and np.isnan(panel.values).mean() < 0.2
        else:
            np.testing.assert_allclose(panel.values, expected, err_msg=str(keywords))


@pytest.mark.parametrize("make_case", [make_countdown, make_sites_and_depths, make_timeout_values, make_sawtooth])
def test_suggestions_work_as_command_options(reference, rng, write_file, capsys, make_case):
    path = write_file(make_case(reference, rng)[0].to_csv(index=False))
    for keywords in parse_advice(path):
        words = [word for key, value in keywords.items() for word in (f"--{key}", ",".join(np.atleast_1d(value)))]
        assert main(["inspect", str(path), *words]) == 0
        assert read_panel(path, **keywords).notes[0][:30] in capsys.readouterr().out


def test_removing_rows_is_advised_only_where_they_are_identical(reference):
    table = reference.assign(date=DAYS)
    for other, advice in (table[5:6], "remove the identical rows"), (table[5:6].assign(rain=0.5), "correct the time"):
        with pytest.raises(InputError, match=f"data rows 6 and 61; {advice}"):
            read_panel(pd.concat([table, other], ignore_index=True))
    with pytest.raises(InputError, match="67% of the rows repeat a time with other values"):
        read_panel(reference.assign(date=DAYS[:20].repeat(3)))
