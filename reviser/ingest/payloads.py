"""Arguments and results, out of the text and the wrappers that tracers put them in."""

import ast
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress

from reviser.ingest.exits import failed_exit
from reviser.ingest.fields import error_text
from reviser.ingest.trace import TraceCall
from reviser.reading.mcp import mcp_value
from reviser.reading.values import loads, quick_loads, well_formed
from reviser.records import Json, dumps

_LONGEST_REPR = 200_000
_ERROR_LENGTH = 2000
_READS_AS_ERROR = re.compile(
    r"\s*(Error|ERROR\b|error:|([\w.]+ ?)?(Error|Exception)(:|\(['\"])|An error occurred"
    r"|<tool_use_error>)"
)
_STARTS_JSON = frozenset('{["-0123456789tfnNI')
_BEGINS_AS_JSON = re.compile(r"""\s*(\{\s*(["'\u201c]|\w+\s*:)|\[\s*[{\["'\u201c])""")
_WRAPPER_KEYS = frozenset(("type", "content", "raw_output"))
_MCP_KEYS = {"isError", "is_error", "structuredContent", "structured_content", "_meta", "meta"}
_MCP_KEYS |= {"resultType", "result_type"}
_ERROR_KEYS = ("error", "errorMessage", "errors", "isError", "is_error")
_STATUS_KEYS = ("success", "ok", "status", "statusCode", "status_code")
_FAILURE_KEYS = frozenset((*_ERROR_KEYS, *_STATUS_KEYS, "stderr", "stdout", "output", "result"))
_HTTP_ENVELOPE = frozenset(("statusCode", "status_code", "headers", "body", "isBase64Encoded"))
_TRACEBACK = "Traceback (most recent call last)"
_BLOCK_TYPES = ("text", "input_text", "output_text")


def decode(value: Json) -> Json:
    """What a text holds as JSON or as a Python literal, or else the text itself."""
    if type(value) is str and value[:1] in ("{", "["):
        try:
            return quick_loads(value)
        except ValueError:
            pass
    for _ in range(2):  # some exports encode twice
        if not isinstance(value, str):
            break
        text = value.strip()
        if text[:1] not in _STARTS_JSON:
            break
        try:
            found = loads(text)
        except ValueError:
            return _literal(text, value)
        if isinstance(found, str) and found.lstrip()[:1] not in ("{", "["):
            return found
        if isinstance(found, int | float) and dumps(found) != text:
            break  # such as "1.10", which a number would not give back
        value = found
    return value


def _literal(text: str, raw: str) -> Json:
    if text[:1] in ("{", "[") and len(text) < _LONGEST_REPR:
        failures = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
        with suppress(*failures), warnings.catch_warnings(action="ignore"):
            return loads(well_formed(dumps(ast.literal_eval(text))))
    return raw


def is_undecoded(value: Json) -> bool:
    """Tell whether a decoded payload is text that began as JSON, as when it was cut off."""
    return isinstance(value, str) and bool(_BEGINS_AS_JSON.match(value))


def undecoded(cells: Mapping[str, Json]) -> list[str]:
    """Give a warning for each column whose cell should be JSON and is not."""
    return [
        f"a cell of `{column}` starts as JSON but is not, so it was kept as text"
        for column, value in cells.items()
        if is_undecoded(value)
    ]


def inside(value: Json, key: str) -> Json:
    """The content of a one-key wrapper, such as {"output": ...}."""
    value = decode(value)
    return value[key] if isinstance(value, dict) and list(value) == [key] else value


def arguments(value: Json) -> Json:
    """Decoded, and out of the `args` and `kwargs` that a decorator records."""
    value = decode(value)
    if isinstance(value, dict) and value.get("type") == "tool_call" and "args" in value:
        return value["args"]  # LangChain passes a tool the model's whole request
    if not isinstance(value, dict) or not isinstance(value.get("kwargs"), dict):
        return value
    if not isinstance(positional := value.get("args", None if len(value) > 1 else []), list):
        return value
    if len(positional) == 1 and isinstance(positional[0], dict):
        return positional[0] | value["kwargs"]
    return ({"args": positional} if positional else {}) | value["kwargs"]


def text_of(content: Json) -> str | None:
    """The text of a message's content, if it is nothing but text."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list) or not content:
        return None
    if block_text(content[0]) is None:
        return None
    texts = [block_text(block) for block in content]
    return None if None in texts else "\n".join(filter(None, texts))


def block_text(block: Json) -> str | None:
    if isinstance(block, dict) and (block.get("type") in _BLOCK_TYPES or list(block) == ["text"]):
        text = block.get("text", block.get("content"))
        return text if isinstance(text, str) else None
    return None


def result(value: Json) -> tuple[Json, bool]:
    """What the tool returned, and whether a wrapper around that flags an error."""
    flagged = False
    for _ in range(4):
        value = decode(value)
        if isinstance(value, list) and (text := text_of(value)) is not None:
            value = text
        elif not isinstance(value, dict) or _WRAPPER_KEYS.isdisjoint(value):
            break
        elif value.get("type") == "tool" and isinstance(value.get("data"), dict):
            value = value["data"]  # LangChain's two ways to serialise a message
        elif value.get("type") == "constructor" and isinstance(value.get("kwargs"), dict):
            value = value["kwargs"]
        elif "content" in value and ("tool_call_id" in value or "toolUseId" in value):
            flagged, value = value.get("status") == "error", value["content"]
        elif "raw_output" in value and "tool_name" in value:  # LlamaIndex's
            flagged, value = bool(value.get("is_error")), value["raw_output"]
        elif _is_mcp_result(value):
            if not (value.get("isError") or value.get("is_error")):
                return mcp_value(value), flagged
            flagged, value = True, value.get("structuredContent") or value["content"]
        else:
            break
    return decode(value) if isinstance(value, str) else value, flagged


def _is_mcp_result(value: dict[str, Json]) -> bool:
    others = value.keys() - _MCP_KEYS
    if others != {"content"} or not isinstance(value["content"], list):
        return False
    return "isError" in value or "is_error" in value or text_of(value["content"]) is not None


def tool_call(
    tool: str, args: Json, output: Json, error: str | bool | None, duration_ms: float | None = None
) -> TraceCall:
    """A call from raw parts. An `error` of True flags one whose text is the output."""
    value, flagged = result(output)
    call = TraceCall(tool, arguments(args), value, None, duration_ms)
    if isinstance(call.args, str):
        call.inexact = is_undecoded(call.args)
    if isinstance(error, str) and error:
        call.error = without_traceback(error)
    elif error or flagged:
        call.error = (failure(value) or error_text(value) or "error")[:_ERROR_LENGTH]
    elif isinstance(value, dict) and _FAILURE_KEYS.isdisjoint(value):
        pass  # the usual result, which has no sign of an error to look into
    elif found := failure(value) or failed_exit(value):
        call.error, call.error_inferred = found[:_ERROR_LENGTH], True
    return call


def without_traceback(error: str) -> str:
    """Tracers append one to the message, and its paths would make equal errors differ."""
    message, found, frames = error.partition(_TRACEBACK)
    return message.strip() or frames.strip().rpartition("\n")[2] or error if found else error


def failure(value: Json) -> str | None:
    """The error that a result reads as."""
    if isinstance(value, str):
        if _TRACEBACK in value:
            return value.strip().rpartition("\n")[2]
        return value.strip() if _READS_AS_ERROR.match(value) else None
    if not isinstance(value, dict):
        return None
    stated = value.get("error") or value.get("errorMessage")
    if isinstance(stated, str | dict):
        return error_text(stated)
    denied = value.get("success") is False or value.get("ok") is False
    flagged = stated is True or value.get("isError") is True or value.get("is_error") is True
    if flagged or denied or value.get("status") == "error":
        return error_text(value)
    if enveloped := _failed_envelope(value):
        return enveloped
    printed = (value.get(key) for key in ("stderr", "output", "result"))
    return next(filter(None, (failure(text) for text in printed if isinstance(text, str))), None)


def _failed_envelope(value: dict[str, Json]) -> str | None:
    """Give the error of an HTTP or GraphQL response that is nothing but the failure."""
    code = value.get("statusCode", value.get("status_code"))
    if value.keys() <= _HTTP_ENVELOPE and isinstance(code, int) and 400 <= code < 600:
        return f"HTTP {code}: {error_text(decode(value.get('body'))) or ''}".removesuffix(": ")
    errors = value.get("errors")
    only = value.keys() <= {"errors", "data", "extensions"} and not value.get("data")
    if only and isinstance(errors, list) and errors and isinstance(errors[0], dict):
        return error_text(errors[0])
    return None
