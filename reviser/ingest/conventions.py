"""What span attributes mean: OpenTelemetry GenAI, OpenInference, and their common dialects."""

from collections.abc import Mapping, Sequence

from reviser.ingest import fields, payloads
from reviser.ingest.spans import Kind, Span
from reviser.reading.values import fold
from reviser.records import Json

Attributes = Mapping[str, Json]

_KIND_KEYS = (
    "gen_ai.operation.name",
    "openinference.span.kind",
    "traceloop.span.kind",
    "langsmith.span.kind",
    "langfuse.observation.type",
    "mlflow.spanType",
    "gen_ai.span.kind",
    "ai.operationId",
    "mcp.method.name",
)
_KINDS: dict[Kind, str] = {
    "tool": "execute_tool tool ai.toolcall tools/call",
    "agent": "invoke_agent invoke_workflow agent workflow",
    "model": "chat generate_content text_completion call_llm llm generation chat_model",
}
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_TOOL_INPUT = (
    "gen_ai.tool.call.arguments",
    "gcp.vertex.agent.tool_call_args",
    "gen_ai.tool.args",
    "gen_ai.tool.arguments",
    "gen_ai.tool.input",
    "tool_arguments",
    "ai.toolCall.args",
    "ai.toolCall.input",
)
_TOOL_OUTPUT = (
    "gen_ai.tool.call.result",
    "gcp.vertex.agent.tool_response",
    "gen_ai.tool.result",
    "gen_ai.tool.output",
    "tool_response",
    "ai.toolCall.result",
    "ai.toolCall.output",
)
_INPUT = (
    "input.value",
    "traceloop.entity.input",
    "langfuse.observation.input",
    "mlflow.spanInputs",
    "gen_ai.input.messages",
    "gen_ai.prompt",
    "ai.prompt",
    "pydantic_ai.all_messages",
    "gcp.vertex.agent.llm_request",
)
_OUTPUT = (
    "output.value",
    "traceloop.entity.output",
    "langfuse.observation.output",
    "mlflow.spanOutputs",
    "gen_ai.output.messages",
    "gen_ai.output",
    "gen_ai.completion",
    "ai.response.text",
    "final_result",
    "gcp.vertex.agent.llm_response",
)


def interpret(span: Span, events: Sequence[tuple[str, Attributes]] = ()) -> None:
    """Fill in what the span's own fields left open, from its attributes and events."""
    attributes = span.attributes
    for _, given in events:
        attributes = {key: given[key] for key in given if key.startswith("gen_ai.")} | attributes
    span.kind = span.kind or _kind(attributes, span.name or "")
    is_tool = span.kind == "tool"
    if is_tool:
        span.name = str(_any(attributes, _TOOL_NAME) or span.name or "")
        if span.name.endswith(("(merged)", "(merged tools)")):
            span.kind = "other"  # Google's ADK adds one to sum up parallel calls
            return
    said = dict(events)
    asked = said.get("gen_ai.tool.message" if is_tool else "gen_ai.user.message", {})
    if span.input is None:
        span.input = _any(attributes, _TOOL_INPUT + _INPUT if is_tool else _INPUT)
    if span.input is None and asked:
        content = payloads.decode(asked.get("content"))
        span.input = payloads.text_of(content) or content
    if span.output is None:
        span.output = _any(attributes, _TOOL_OUTPUT + _OUTPUT if is_tool else _OUTPUT)
    if span.output is None:
        span.output = said.get("gen_ai.choice", {}).get("message")
    if "traceloop.span.kind" in attributes:
        span.input, span.output = _from_callback(span.input), _from_callback(span.output)
    if is_tool:
        span.input = _from_part(span.input, "tool_call", "arguments")
        span.output = _from_part(span.output, "tool_call_response", "response")
        if "langchain" in str(attributes.get("otel.scope.name")):
            span.output = payloads.inside(span.output, "output")
    span.error = _error(span, said.get("exception", {}))


def _kind(attributes: Attributes, name: str) -> Kind:
    stated = {fold(str(attributes[key])) for key in _KIND_KEYS if key in attributes}
    for kind, words in _KINDS.items():
        if stated.intersection(map(fold, words.split())):
            return kind
    # Writers from before the operation name was required.
    named = "gen_ai.tool.name" in attributes or name.startswith("execute_tool ")
    return "tool" if named and not stated else "other"


def _any(attributes: Attributes, keys: Sequence[str]) -> Json:
    return next((attributes[key] for key in keys if attributes.get(key) is not None), None)


def _from_part(value: Json, kind: str, key: str) -> Json:
    """Some writers put a tool's arguments or result in a message of one part."""
    match payloads.decode(value):
        case [{"parts": [dict(part)]}] if part.get("type") == kind:
            return part.get(key, part.get("result"))
    return value


def _from_callback(value: Json) -> Json:
    """OpenLLMetry records all that LangChain passes to a callback, the payload among it."""
    given = payloads.decode(value)
    if isinstance(given, dict) and "kwargs" in given and "args" not in given:
        keys = [key for key in ("inputs", "input_str", "output", "outputs") if key in given]
        return _any(given, keys) if keys else value
    return value


def _error(span: Span, exception: Attributes) -> str | bool | None:
    attributes = span.attributes
    kind = attributes.get("error.type")
    if not (span.error or kind or attributes.get("gen_ai.tool.status") == "error"):
        return None
    if isinstance(span.error, str):
        return span.error
    message = exception.get("exception.message") or attributes.get("error.message")
    if message:
        return fields.error_text({"type": exception.get("exception.type"), "message": message})
    return str(kind) if kind and span.output is None else True
