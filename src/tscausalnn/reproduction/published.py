"""The figures printed in Faruque et al. (arXiv:2404.01466). Scores are (SHD, F1, FDR), and None is an empty graph."""

Score = tuple[float, float, float]

_METHODS = ("pcmci", "pcmci+", "notears-mlp", "nts-notears", "dag-gnn", "dynotears", "tscausalnn")


def _column(scores: str) -> dict[str, Score | None]:
    """One data set's column of a table, from top to bottom."""
    column: dict[str, Score | None] = dict.fromkeys(_METHODS)
    for method, score in zip(_METHODS, scores.split(), strict=True):
        if score != "ne":
            shd, f1, fdr = map(float, score.split("/"))
            column[method] = shd, f1, fdr
    return column


# By table and data set. Tables 9 and 10 repeat a set of Tables 7 and 8, with a few different figures.
SCORES: dict[int, dict[str, dict[str, Score | None]]] = {
    1: {
        "dataset-1": _column("69/.16/.90 49/.16/.90 13/.58/.59 12/.45/.61 12/0/1 13/.51/.61 8/.60/.45"),
        "dataset-2": _column("22/.38/.74 11/.62/.55 20/.44/.70 8/.33/.33 18/.28/.80 18/.25/.80 7/.46/.25"),
    },
    2: {
        "dataset-1": _column("10/.54/.62 10/.54/.62 6/.25/.50 3/.76/.28 5/.44/.33 4/.74/.40 3/.76/.28"),
        "dataset-2": _column("7/.63/.53 6/.66/.50 4/.50/0 5/.44/.33 8/.50/.60 7/.36/.60 4/.60/.25"),
    },
    3: {
        "tke": _column("9/.18/.87 5/.44/.66 4/.33/.66 6/.40/.71 7/.22/.83 8/0/1 5/.44/.66"),
        "arctic": _column("62/.31/.68 50/.32/.57 71/.38/.68 53/.10/.76 66/.21/.76 65/.21/.75 54/.49/.56"),
    },
    4: {
        "dataset-1": {"tscausalnn-1d": (7, 0.46, 0.57), "tscausalnn": (3, 0.77, 0.28)},
        "dataset-2": {"tscausalnn-1d": (8, 0.33, 0.66), "tscausalnn": (4, 0.60, 0.25)},
        "tke": {"tscausalnn-1d": (6, 0.40, 0.71), "tscausalnn": (5, 0.44, 0.66)},
        "arctic": {"tscausalnn-1d": (63, 0.42, 0.63), "tscausalnn": (54, 0.49, 0.56)},
    },
    7: {
        "synthetic-1.1": _column("10/.54/.62 8/.60/.57 6/.25/.50 ne ne 7/.45/.57 5/.54/.40"),
        "synthetic-1.2": _column("10/.54/.62 10/.54/.62 8/.20/.75 ne ne 7/.45/.57 4/.66/.33"),
        "synthetic-1.3": _column("10/.54/.62 9/.54/.62 6/.25/.50 6/.25/.50 3/.66/0 7/.63/.53 2/.83/.16"),
    },
    8: {
        "synthetic-1.1": _column("50/.19/.89 46/.20/.88 26/.31/.80 ne ne 24/.20/.86 12/.33/.72"),
        "synthetic-1.2": _column("54/.20/.88 56/.17/.90 23/.37/.76 ne ne 23/.20/.86 11/.42/.66"),
        "synthetic-1.3": _column("61/.18/.89 39/.23/.86 27/.30/.81 7/.25/.50 10/0/1 23/.34/.78 9/.47/.60"),
    },
    9: {
        "synthetic-1.3": _column("10/.54/.62 9/.54/.62 6/.25/.50 6/.25/.50 3/.66/0 7/.63/.53 2/.83/.16"),
        "lagged-2": _column("9/.57/.60 7/.63/.53 6/.25/.50 7/.36/.60 7/.22/.66 7/.53/.55 3/.72/.20"),
    },
    10: {
        "synthetic-1.3": _column("61/.18/.80 39/.23/.86 27/.31/.81 7/.22/.50 10/0/1 23/.34/.78 9/.47/.60"),
        "lagged-2": _column("32/.30/.82 23/.37/.76 24/.33/.77 9/.31/.66 10/0/1 28/.17/.88 7/.46/.50"),
    },
}

# Table 6: S1 to S4, and their average.
SIGNAL_TO_NOISE = {
    "synthetic-1.1": (0.10, 0.005, 0.63, 0.01, 0.25),
    "synthetic-1.2": (0.19, 0.001, 1.93, 0.06, 0.55),
    "synthetic-1.3": (0.52, 0.02, 1.37, 0.56, 0.62),
}

# Tables 11 and 12: the p-values of ADF and KPSS.
STATIONARITY = {
    "tke": {"SH": (0.32, 0.01), "BU": (0.72, 0.01), "TEND": (0.66, 0.01), "TKE": (0.58, 0.01)},
    "arctic": {
        "HFLX": (0.10, 0.07),
        "CC": (0.00, 0.02),
        "SW": (0.00, 0.10),
        "U10m": (0.00, 0.10),
        "SLP": (0.00, 0.10),
        "PRE": (0.00, 0.09),
        "ICE": (0.75, 0.01),
        "LW": (0.28, 0.10),
        "V10m": (0.00, 0.10),
        "CW": (0.00, 0.10),
        "GH": (0.01, 0.10),
        "RH": (0.11, 0.01),
    },
}
