from hypothesis import example, given
from hypothesis import strategies as st

from tscausalnn.utils.text import printable, shield_formula, unshield_formula

FRAGMENTS = ["\x1b", "\r", "\n", "\t", "\x9b", "\u202e", "\\", "x1b", "x5c", "u202e", "=", "a"]


@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join))
@example("C:\\rain\\x1b\\\x1b")
def test_a_csv_cell_round_trips_without_control_characters(text):
    cell = shield_formula(text)
    assert unshield_formula(cell) == text
    assert printable(single_line := cell.replace("\n", "").replace("\t", "")) == single_line
