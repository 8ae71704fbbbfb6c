"""Single fields of a trace, read leniently. A ValueError names the field that is wrong."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

from reviser.reading.times import parse_number, parse_time, utc
from reviser.reading.values import fold
from reviser.records import Json, Outcome, dumps

T = TypeVar("T")

EMPTY_CELLS = ("null", "none", "nan", "n/a", "na", "#n/a", "\\n", "-")
_OUTCOME_WORDS: dict[Outcome, str] = {
    "pass": "pass passed true yes y 1 1.0 ok right correct good success succeeded",
    "fail": "fail failed false no n 0 0.0 wrong incorrect bad failure",
    "unknown": "unknown",
    "unmeasurable": "unmeasurable",
}
_OUTCOMES = {word: key for key, words in _OUTCOME_WORDS.items() for word in words.split()}


class Fields:
    """An object whose keys match in any case: `trace_id` finds `traceId` and `TraceID`."""

    def __init__(self, record: Json) -> None:
        items = record.items() if isinstance(record, dict) else ()
        self._values = {fold(key): value for key, value in items}

    def __contains__(self, key: str) -> bool:
        return fold(key) in self._values

    def __call__(self, *keys: str) -> Json:
        """The first of these that has a value."""
        for key in keys:
            if (value := self._values.get(fold(key))) is not None and value != "":
                return value
        return None

    def child(self, *keys: str) -> "Fields":
        return Fields(self(*keys))

    def each(self, *keys: str) -> list[dict[str, Json]]:
        """The objects in a list."""
        found = self(*keys)
        return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def lookup(record: Json, path: str) -> Json:
    """The value at a dotted path, in which a key may itself hold dots."""
    fields, parts = Fields(record), path.split(".")
    for cut in range(len(parts), 0, -1):
        found = fields(".".join(parts[:cut]))
        if found is not None and cut < len(parts):
            found = lookup(found, ".".join(parts[cut:]))
        if found is not None:
            return found
    return None


def optional(read: Callable[[Json], T], value: Json, field: str) -> T | None:
    if value is None or (isinstance(value, str) and not value.strip()):
        return None
    try:
        return read(value)
    except ValueError as error:
        raise ValueError(f"`{field}`: {error}") from None


def name(value: Json) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError(f"should be text (got {dumps(value):.60})")
    return str(value).strip()


def text(value: Json) -> str:
    return value if isinstance(value, str) else dumps(value)


def error_text(value: Json) -> str | None:
    """An error given as text, as a flag or as an object."""
    if not value:
        return None
    if isinstance(value, dict):
        fields = Fields(value)
        kind, message = fields("type", "name", "code"), fields("message", "error_message")
        if isinstance(message, str):
            return f"{kind}: {message}" if kind else message
    return "error" if value is True else text(value)


def time(value: Json) -> datetime:
    return utc(parse_time(value))


def time_if_any(value: Json) -> datetime | None:
    """For machine-written exports, where a missing time may be 0 or a placeholder."""
    try:
        return time(value) if value else None
    except ValueError:
        return None


def between(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() * 1000 if start and end and end >= start else None


def duration(value: Json) -> float:
    if (number := parse_number(value)) < 0:
        raise ValueError(f"should not be negative (got {value})")
    return number


def whole(value: Json) -> int:
    number = parse_number(value)
    if not number.is_integer() or not 0 <= number < 2**31:
        raise ValueError(f"should be a whole number (got {value!r:.60})")
    return int(number)


def outcome(value: Json) -> Outcome:
    if found := _OUTCOMES.get(str(value).strip().lower()):
        return found
    raise ValueError(f"should be pass, fail, unknown or unmeasurable (got {value!r:.60})")


def judge(value: Json, pass_at: float | None) -> Outcome:
    """The outcome that a word or a score stands for."""
    try:
        score = parse_number(value)
    except ValueError:
        return outcome(value)
    if pass_at is None and score not in (0, 1):
        raise ValueError(f"{value} is neither 0 nor 1; give the lowest passing score as --pass-at")
    return "pass" if score >= (1 if pass_at is None else pass_at) else "fail"
