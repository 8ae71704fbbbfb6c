"""A Python function as a catalogue entry."""

import inspect
import re
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from reviser.records import Json, Tool

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


def describe_tool(name: str, function: Callable[..., Any]) -> Tool:
    description = inspect.getdoc(getattr(function, "func", function)) or ""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return Tool(name, description, parameters={"type": "object"})
    with suppress(Exception):  # annotations in quotes may name what only a type checker imports
        signature = inspect.signature(function, eval_str=True)
    named = [
        p for p in signature.parameters.values() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]
    parameters = {
        "type": "object",
        "properties": {p.name: _schema(p.annotation) for p in named},
        "required": [p.name for p in named if p.default is p.empty],
        "additionalProperties": any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()),
    }
    text = re.sub(
        r"typing\.|reviser_user_\w+\.| at 0x[0-9a-f]+| -> (typing\.)?Any$", "", str(signature)
    )
    return Tool(name, description, text, parameters, _schema(signature.return_annotation) or None)


def _schema(hint: Any, depth: int = 6) -> dict[str, Json]:
    """JSON Schema for the common annotations; an empty one allows anything.

    Pydantic could do this, but importing it would slow the start of every worker.
    """
    origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
    if not depth:
        return {}
    if origin in (typing.Union, types.UnionType):
        options = [_schema(arg, depth - 1) for arg in args]
        return {"anyOf": options} if all(options) else {}
    if origin is typing.Literal:
        return {"enum": list(args)}
    if origin is typing.Annotated:
        return _schema(args[0], depth)
    if hasattr(hint, "__required_keys__"):
        with suppress(NameError):
            fields = {k: _schema(v, depth - 1) for k, v in typing.get_type_hints(hint).items()}
            return {
                "type": "object",
                "properties": fields,
                "required": sorted(hint.__required_keys__),
            }
    if hint is None:
        return {"type": "null"}
    if not isinstance(origin, type):
        return {}
    if origin in _TYPES:
        return {"type": _TYPES[origin]}
    if issubclass(origin, Mapping):
        return {"type": "object"}
    if issubclass(origin, Sequence):
        return {"type": "array", "items": _schema(args[0], depth - 1) if len(args) == 1 else {}}
    return {}
