"""Runs from conversations, in which a call and its result are separate messages."""

from dataclasses import dataclass

from reviser.ingest import payloads
from reviser.ingest.fields import Fields
from reviser.ingest.trace import TraceCall
from reviser.reading.values import fold
from reviser.records import Json

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}


@dataclass
class _Request:
    id: Json
    tool: str
    args: Json
    output: Json = None
    failed: bool = False
    answered: bool = False


class Transcript:
    def __init__(self) -> None:
        self._requests: list[_Request] = []
        self._waiting: dict[str, list[_Request]] = {}

    def call(self, id: Json, tool: Json, args: Json) -> None:
        if not isinstance(tool, str) or not tool.strip():
            raise ValueError("a tool call has no name")
        self._requests.append(_Request(id, tool, args))
        self._waiting.setdefault(str(id), []).append(self._requests[-1])

    def is_waiting(self, id: Json) -> bool:
        return id is not None and bool(self._waiting.get(str(id)))

    def answer(self, id: Json, output: Json, failed: bool = False, tool: Json = None) -> None:
        """Ids are reused, so a result goes to the earliest call with its id that lacks one."""
        waiting = self._waiting.get(str(id)) or self._waiting.get("None", [])
        if id is None:
            waiting = [r for r in self._requests if not r.answered and tool in (None, r.tool)]
        if waiting:
            request = waiting[0]
            request.output, request.failed, request.answered = output, failed, True
            self._waiting[str(request.id)].remove(request)

    def calls(self) -> list[TraceCall]:
        return [payloads.tool_call(r.tool, r.args, r.output, r.failed) for r in self._requests]


def role_of(message: Json) -> str | None:
    """Who speaks, under OpenAI's names; LangChain has `type` for this."""
    role = message.get("role") or message.get("type") if isinstance(message, dict) else None
    if not isinstance(role, str):
        return None
    role = _ROLES.get(fold(role), fold(role))
    return role if role in ("system", "developer", "user", "assistant", "tool") else None


def texts(messages: list[Json], role: str) -> list[str]:
    """What one side said, leaving out its calls and their results."""
    found = []
    for message in messages:
        if role_of(message) == role:
            content = message.get("content") or message.get("parts")
            blocks = map(payloads.block_text, content) if isinstance(content, list) else [content]
            found.append("\n".join(block for block in blocks if isinstance(block, str)))
    return [text for text in found if text]


def said(value: Json, role: str) -> Json:
    """A span's input or output; if that is a conversation, the last thing said by one side.

    Messages carry ids and times, which would make equal inputs differ.
    """
    messages = value
    if isinstance(value, dict):
        if "model" in value or len(value) == 1:
            messages = value.get("messages") or value.get("contents")
            if not messages and role == "assistant":  # one of OpenAI's responses
                choices = Fields(value).each("choices")
                messages = value.get("output") or [choice.get("message") for choice in choices]
        if not messages or not isinstance(messages, list):
            messages = [value, value.get("content")]
    if isinstance(messages, list) and (found := texts(messages, role)):
        return payloads.decode(found[-1])
    return value
