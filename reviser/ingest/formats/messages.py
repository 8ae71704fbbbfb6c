"""Conversations with a model: requests, responses, both together, or a log of single messages.

Only the messages that hold calls show whose API it was, so all three are followed at once.
"""

from collections.abc import Iterator, Sequence

from reviser.ingest import fields, payloads
from reviser.ingest.fields import Fields
from reviser.ingest.formats import anthropic, openai_chat, openai_responses
from reviser.ingest.trace import Found, Piece, Trace
from reviser.ingest.transcripts import Transcript, role_of, texts
from reviser.reading.values import respell
from reviser.records import Json

_LISTS = ("messages", "traj", "history", "conversation", "conversations", "trajectory", "items")
_ASKED = ("request", "body", "params", "responses_create_params", "prompt", "input", "inputs")
_ANSWERED = ("response", "result", "completion", "output", "outputs", "message")
_MESSAGE_KEYS = ("role", "type", "content")
# Lines of a coding agent's session log that are not messages.
_ASIDES = ("summary", "file-history-snapshot", "session_meta", "event_msg", "turn_context")


def recognises(record: dict[str, Json]) -> bool:
    given = Fields(record)
    return bool(_single(record) or _is_aside(given) or "messages" in given or _messages(record))


def read(record: dict[str, Json]) -> Iterator[Found | Piece]:
    given = Fields(record)
    if message := _single(record):
        session = given("session_id", "conversation_id", "thread_id")
        yield Piece(session and str(session), (record, message), _assemble)
    elif not _is_aside(given):
        if not (messages := _messages(record)):
            raise ValueError("`messages` should be a list of objects that each have a `role`")
        yield _found(record, messages, given("id") or given.child("response")("id"))


def _assemble(pieces: Sequence[tuple[dict[str, Json], Json]]) -> Iterator[Found]:
    yield _found(pieces[0][0], [message for _, message in pieces], None)


def _found(record: dict[str, Json], messages: list[Json], record_id: Json) -> Found:
    transcript = Transcript()
    for message in messages:
        for dialect in (openai_chat, openai_responses, anthropic):
            dialect.follow(message, transcript)
    given = Fields(record)
    asked, answered = texts(messages, "user"), texts(messages[-1:], "assistant")
    run_id = given("run_id", "conversation_id", "session_id", "trace_id", "custom_id") or record_id
    started = given("started_at", "timestamp", "created_at", "created")
    trace = Trace(
        transcript.calls(),
        run_id=str(run_id) if run_id else None,
        started_at=fields.time_if_any(started or given.child("response")("created_at", "created")),
        input=payloads.decode(asked[0]) if asked else None,
        output=payloads.decode(answered[0]) if answered else None,
        error=fields.error_text(given("error") or given.child("response")("error")),
    )
    if isinstance(plan := given("plan") or given.child("metadata")("plan"), str):
        trace.plan = plan
    reward = given("reward") if "reward" in given else given.child("reward_info")("reward")
    if isinstance(reward, int | float):
        trace.scores = {"reward": float(reward)}
        trace.outcome = fields.judge(reward, None) if reward in (0, 1) else None
    return Found(trace, record, distinction=messages)


def _is_message(value: Json) -> bool:
    if not isinstance(value, dict):
        return False
    value = respell(value, _MESSAGE_KEYS)
    speaks = role_of(value) and ("role" in value or "content" in value)
    return bool(speaks or value.get("type") in openai_responses.ITEMS)


def _is_aside(given: Fields) -> bool:
    return given("type") in _ASIDES or ("type" in given and "session_id" in given)


def _single(record: dict[str, Json]) -> Json:
    """The message that this record is, or logs."""
    logged = record.get("message") or record.get("payload") if "type" in record else None
    found = next(filter(_is_message, (logged, record)), None)
    return found and respell(found, _MESSAGE_KEYS)


def _messages(value: Json, depth: int = 0) -> list[Json]:
    """All the messages of a record, the request's before the response's."""
    if isinstance(value, list):
        # LangChain serialises a message's fields under `data` or `kwargs`.
        items = [v.get("data") or v.get("kwargs") or v for v in value if isinstance(v, dict)]
        if not any(map(_is_message, items)):
            return []
        return [respell(item, _MESSAGE_KEYS) for item in items if isinstance(item, dict)]
    if not isinstance(value, dict) or depth > 3:
        return []
    if depth and _is_message(value):
        return [respell(value, _MESSAGE_KEYS)]
    given = Fields(value)
    own = (_messages(payloads.decode(given(key)), depth + 1) for key in _LISTS)
    found = next(filter(None, own), [])
    parts = [given(key) for key in (_ANSWERED if found else _ASKED + _ANSWERED)]
    for part in parts + given.each("choices")[:1]:
        more = _messages(part, depth + 1)
        if more[: len(found)] == found:  # a response that repeats the request
            found = more
        elif found[-len(more) :] != more:
            found = found + more
    if not found and not depth:
        found = next(filter(None, (_messages(v, 3) for v in value.values() if type(v) is list)), [])
    prompt = given("input", "prompt") or given.child(*_ASKED[:4])("input")
    if found and isinstance(prompt, str) and not texts(found, "user"):
        return [{"role": "user", "content": prompt}, *found]
    return found
