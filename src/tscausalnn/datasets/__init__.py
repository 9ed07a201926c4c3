"""Data with known graphs: the paper's simulated and real sets, random processes, worlds and incidents."""

__lazy_modules__ = [
    "tscausalnn.datasets.dataset",
    "tscausalnn.datasets.diaries",
    "tscausalnn.datasets.incidents",
    "tscausalnn.datasets.paper_sets",
    "tscausalnn.datasets.random",
    "tscausalnn.datasets.real",
    "tscausalnn.datasets.worlds",
]


from tscausalnn.datasets.dataset import Dataset
from tscausalnn.datasets.diaries import diary
from tscausalnn.datasets.incidents import SimulatedIncident, incident
from tscausalnn.datasets.paper_sets import SIMULATED, simulated
from tscausalnn.datasets.random import random_process
from tscausalnn.datasets.real import arctic, tke
from tscausalnn.datasets.worlds import WORLDS, world

__all__ = [
    "SIMULATED",
    "WORLDS",
    "Dataset",
    "SimulatedIncident",
    "arctic",
    "diary",
    "incident",
    "random_process",
    "simulated",
    "tke",
    "world",
]
