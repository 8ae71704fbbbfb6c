"""Making untrusted text harmless."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey instead of showing."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
