"""Pydantic's errors in plain words."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


def explain(error: ValidationError) -> list[tuple[tuple[str, ...], str]]:
    """Each fault's key path, and a sentence about it."""
    faults = []
    for fault in error.errors(include_url=False):
        keys = tuple(str(key) for key in fault["loc"])
        name = ".".join(keys)
        if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            cause = f"unknown key `{name}`"
        elif fault["type"] == "missing":
            cause = f"`{name}` is missing"
        elif fault["type"] in ("model_type", "dataclass_type", "dict_type"):
            cause = f"{f'`{name}`' if name else 'the record'} should be an object"
        else:
            said = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
            cause = f"`{name}`: {said}" if name else said
            if fault["type"] != "value_error":
                cause += f" (got {fault['input']!r:.60})"
        faults.append((keys, cause))
    return faults
