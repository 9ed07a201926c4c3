"""The paper's two real sets. They state no licence, so they are fetched or read from a folder, never bundled."""

import hashlib
from os import PathLike
from pathlib import Path

import pandas as pd

from tscausalnn.datasets.dataset import Dataset, truth_table
from tscausalnn.utils.errors import InputError

SOURCE = (
    "https://raw.githubusercontent.com/big-data-lab-umbc/TS-CausalNN/583e6362976c07f3b29a5332283b846305d3ac81/datasets/"
)
_TKE_FILE = "TKE_data.csv"
_ARCTIC_FILE = "Arctic_Sea_Ice_Data_1980_2018.csv"
_SHA256 = {
    _TKE_FILE: "fde3b5f14de2b49d93cceac37d7e51414b7eaf2fc137caf8dedf4c97be3bd3a2",
    _ARCTIC_FILE: "36510ea3a873cfebb0daf9e8ee928a0c6a46d3cedccf5f29d2bf4713543fd9e7",
}
_TKE_DROPPED_ROWS = 300

# Each variable's effects, in the order of the file's columns. The graph was drawn from the literature by Huang,
# Kleindessner, Munishkin, Varshney, Guo and Wang (2021), doi:10.3389/fdata.2021.642182, CC BY 4.0.
_ARCTIC_EFFECTS = {
    "HFLX": "CC U10m SLP PRE ICE V10m CW",
    "SW": "ICE",
    "LW": "ICE",
    "SLP": "HFLX U10m ICE V10m GH RH",
    "PRE": "HFLX CC ICE CW RH LW",
    "RH": "CC PRE LW CW",
    "U10m": "HFLX ICE",
    "V10m": "HFLX ICE",
    "ICE": "HFLX SW U10m SLP LW V10m",
    "CC": "HFLX SW LW RH PRE",
    "CW": "HFLX SW PRE LW RH",
    "GH": "SLP LW RH",
}
_NOT_IN_THE_PAPER = {("CC", "PRE"), ("PRE", "LW")}

Folder = str | PathLike[str] | None


def tke(folder: Folder = None) -> Dataset:
    """Turbulence kinetic energy and its budget, from a large-eddy simulation: the 481 rows that the paper uses.

    SH is shear production, BU buoyancy production, and TEND the tendency of TKE, which equals BU + 2 SH.

    Args:
        folder: Holds TKE_data.csv. By default the file is downloaded once into the user's cache folder.
    """
    data = _read(_TKE_FILE, ["SH", "BU", "TKE", "TEND"], folder).iloc[_TKE_DROPPED_ROWS:].reset_index(drop=True)
    truth = truth_table([("SH", "TEND", None), ("BU", "TEND", None), ("TEND", "TKE", None)])
    return Dataset(data, truth, 5, "tke")


def arctic(folder: Folder = None, *, all_links: bool = False) -> Dataset:
    """Arctic sea ice and eleven atmospheric variables, monthly from 1980 to 2018, with Huang et al.'s (2021) graph.

    Args:
        folder: Holds Arctic_Sea_Ice_Data_1980_2018.csv. By default it is downloaded once into the user's cache folder.
        all_links: Give all 48 links of Huang et al., not only the 46 that the paper scores.
    """
    data = _read(_ARCTIC_FILE, list(_ARCTIC_EFFECTS), folder)
    data.index = pd.date_range("1980-01", periods=len(data), freq="MS", name="month")
    pairs = [(cause, effect) for cause, effects in _ARCTIC_EFFECTS.items() for effect in effects.split()]
    truth = truth_table((*pair, None) for pair in pairs if all_links or pair not in _NOT_IN_THE_PAPER)
    return Dataset(data, truth, 12, "arctic")


def _read(name: str, columns: list[str], folder: Folder) -> pd.DataFrame:
    path = _download(name) if folder is None else Path(folder).expanduser() / name
    try:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}); name the folder that holds {name}.") from error
    if digest != _SHA256[name]:
        raise InputError(f"{path} is not the paper's file (its checksum differs); get it from {SOURCE}{name}.")
    return pd.read_csv(path, header=0, names=columns)


def _download(name: str) -> Path:
    # Not in `__lazy_modules__`, which Python 3.12 ignores: the GPU images that run the simulators lack pooch.
    import pooch

    try:
        return Path(pooch.retrieve(SOURCE + name, _SHA256[name], fname=name, path=pooch.os_cache("tscausalnn")))
    except (OSError, ValueError) as error:
        reason = "its checksum differs" if isinstance(error, ValueError) else type(error).__name__
        raise InputError(
            f"Cannot download {SOURCE}{name} ({reason}); get the file another way and name the folder that holds it."
        ) from error
