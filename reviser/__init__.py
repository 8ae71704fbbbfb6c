"""Revise stored plans from their execution traces, and measure the gain."""

from reviser.errors import Incomplete, InputError, Unmeasurable

__version__ = "0.1.0"
__all__ = ["Incomplete", "InputError", "Unmeasurable"]
