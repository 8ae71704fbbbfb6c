"""Revise stored plans from their execution traces, and measure the gain."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reviser.errors import Incomplete, InputError, Unmeasurable

if TYPE_CHECKING:
    from reviser.api import Comparison, Model, ModelError, Reply, Request, Reviser

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "Incomplete",
    "InputError",
    "Model",
    "ModelError",
    "Reply",
    "Request",
    "Reviser",
    "Unmeasurable",
]


def __getattr__(name: str) -> Any:
    """The API loads on first use: the command line and its workers start faster without it."""
    if name in __all__:
        return getattr(import_module("reviser.api"), name)
    raise AttributeError(f"module 'reviser' has no attribute {name!r}")
