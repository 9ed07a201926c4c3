"""The memory that a fit will need, so that one that cannot end is refused before it starts.

The figures are a little above what was measured on ordinary tables of many shapes. Hidden drivers and very long
equations can take four times as much, so the stages that allocate most check again.
"""

from tscausalnn.methods.plus.constants import Constants
from tscausalnn.methods.plus.probability.network import bytes_a_pair

_A_ROW, _A_VALUE, _A_CHANNEL = 1400, 53, 8
_A_PAIR, _A_LINK, _A_LINK_ON_OFFER = 14, 2, 120
_USUAL_SHORTLIST, _USUAL_PAIRS, _OTHER_COLUMNS = 32, 40, 30


def peak_bytes(rows: int, variables: int, lags: int, channels: int, constants: Constants) -> float:
    """Beyond the table itself."""
    by_row = rows * (_A_ROW + variables * (_A_VALUE + _A_CHANNEL * channels))
    if not constants.shortlists.are_needed(links := variables * lags, channels):
        columns = links * channels + _OTHER_COLUMNS
        designs = columns * (32 * columns + 8 * min(rows, constants.search.sample_rows))
    else:
        designs = variables * 16 * (_USUAL_SHORTLIST * channels + _OTHER_COLUMNS) ** 2
    shown = min(variables, constants.probability.most_variables)
    network = min(shown**2 * bytes_a_pair(lags), constants.probability.most_bytes)
    result = variables**2 * (_A_PAIR + _A_LINK * lags) + links * min(variables, _USUAL_PAIRS) * _A_LINK_ON_OFFER
    return by_row + designs + network + result
