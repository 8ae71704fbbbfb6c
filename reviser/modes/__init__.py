"""Runs with a model in the loop, and the table that sets them beside stored and revised plans."""

from reviser.modes.running import ModeOptions, Steered, run_mode
from reviser.modes.table import Modes, compare_modes

__all__ = ["ModeOptions", "Modes", "Steered", "compare_modes", "run_mode"]
