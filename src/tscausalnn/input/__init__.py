"""The reader, which converts any source to a validated `Panel`."""

from tscausalnn.input.keywords import FileOptions, ReadOptions
from tscausalnn.input.reader import read_incident, read_panel

__all__ = ["FileOptions", "ReadOptions", "read_incident", "read_panel"]
