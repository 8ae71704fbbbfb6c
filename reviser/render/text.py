"""Making untrusted text harmless, and short enough to read."""

import json
import re

from reviser.support.words import count as count

_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey instead of showing."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… (+{len(text) - limit:,} characters)"


def brief(text: str, limit: int = 160) -> str:
    """The start of a text, on one line."""
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def as_json(value: object) -> str:
    """JSON as people write it, in which "1" and 1 look different."""
    return json.dumps(value, ensure_ascii=False, default=str)


def percent(part: int, whole: int) -> str:
    """Rounding never turns nearly all into 100%, or a few into 0%."""
    share = 100 * part / whole
    return f"{min(max(share, 0.1), 99.9) if 0 < part < whole else share:.1f}%"


def fraction(part: int, whole: int) -> str:
    return f"{part:,}/{whole:,}" if whole else "-"


def rate(part: int, whole: int) -> str:
    return f"{fraction(part, whole)} ({percent(part, whole)})" if whole else "-"


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.{6 if 0 < amount < 0.01 else 4}f}"
