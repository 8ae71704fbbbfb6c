"""Redaction: private values leave as placeholders, which a reply may use in their place."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, lru_cache, partial

from reviser.project.settings.revision import Privacy
from reviser.prompting.reply import BadReply
from reviser.records import Json
from reviser.records.values import leaves
from reviser.store import Store
from reviser.store.privacy import add_placeholders, common_keys, load_placeholders, seen_documents
from reviser.support import secrets
from reviser.support.secret_names import Holds, holds
from reviser.support.substitution import KnownValues, Span, substitute

PLACEHOLDER = re.compile(r"REDACTED_[A-Z]+_\d+", re.IGNORECASE)
_EMAIL = r"(?:(?<=\\[nrt])|(?<![\w.+\\-]))[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_PHONE = (
    r"(?:(?<=\\[nrt])|(?<![\w.+-]))(?:\+\d(?:[ .()-]{0,2}\d){6,14}"
    r"|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    r"|0\d{1,4}[ -]\d{3,4}[ -]?\d{3,4})(?![\w-])"
)
_BEFORE_KEY = r"""(?:^|[.\["'`]|\bat )"""
_KEY = re.compile(rf"{_BEFORE_KEY}([\w-]+)")
_SHORTEST = {"SECRET": 6, "FIELD": 3}
"""A shorter value is too likely to mean something else where it turns up without its key."""
_Namer = Callable[[str, str], str]
"""Gives what stands in for a value of a kind."""


class Redactor:
    """A value has the same placeholder in every request of a project."""

    def __init__(self, store: Store, settings: Privacy) -> None:
        self._store, self._settings = store, settings
        self._placeholders = load_placeholders(store)
        self._saved = len(self._placeholders)
        self._fields = "|".join(re.escape(name) for name in settings.fields)
        self._field = re.compile(rf"(?i){_BEFORE_KEY}(?:{self._fields or '(?!)'})(?![\w-])")
        rules = [
            ("FIELD", self._fields and _keyed(self._fields)),
            ("EMAIL", settings.emails and _EMAIL),
            ("PHONE", settings.phones and _PHONE),
            *(("TEXT", pattern) for pattern in settings.patterns),
        ]
        self._rules = [(kind, re.compile(pattern)) for kind, pattern in rules if pattern]

    def redact(self, text: str) -> str:
        return self._replace(self._placeholder, text)

    @property
    def conceals(self) -> bool:
        """Whether `conceal` could change any value."""
        return bool(self._fields or self._private)

    def names_key(self, text: str) -> bool:
        """Whether a path in the text goes through a private key."""
        if self._field.search(text):
            return True
        secret = (holds(key) is Holds.SECRET for key in _KEY.findall(text))
        return self._settings.secrets and bool(self._private) and any(secret)

    def conceal(self, value: Json, path: Json = None) -> Json:
        """The value with a placeholder for each secret and private field that a run has held.

        With a private `path`, it is a difference or an effect, whose values lie at that path.
        """
        if isinstance(path, str) and self.names_key(path):
            parts = [key for key in ("expected", "actual", "value") if key in value]
            return value | {k: self._in_fields(value[k], self._placeholder, True) for k in parts}
        return self.hide(value) if self._private else value

    def hide(self, value: Json) -> Json:
        """The value with a placeholder for all that is private, even if no run has held it."""
        return self._walk(value, self._placeholder)

    def blank(self, value: Json) -> Json:
        """The value with … for whatever is private, for text that will be taken apart."""
        return self._walk(value, _ellipsis) if self._private or self._rules else value

    def values(self, placeholders: Collection[str]) -> dict[str, str]:
        return {name: value for value, name in self._placeholders.items() if name in placeholders}

    def save(self) -> None:
        """Remember the new placeholders. Call this before a request leaves."""
        if new := dict(list(self._placeholders.items())[self._saved :]):
            add_placeholders(self._store, new)
            self._saved += len(new)

    def restore(self, source: str, old_source: str, request: str) -> str:
        """Put the values back into a rewritten plan, or say why that cannot be done."""
        values = self.values(set(PLACEHOLDER.findall(request)))
        for name in secrets.STAND_IN.findall(source):
            if name not in old_source:
                raise BadReply(f"it uses {name}, which only stands in for a secret in the traces")

        def original(found: re.Match[str]) -> str:
            name = found[0]
            if name not in values:
                raise BadReply(f"it uses {name}, which is no placeholder of its request")
            if values[name] in old_source:
                return values[name]
            if "_SECRET_" in name:
                raise BadReply(f"it would write a secret from the traces, {name}, into the plan")
            if re.search(r"""["'\\\n{}]""", values[name]):
                raise BadReply(f"the value of {name} cannot safely be put into source code")
            return values[name]

        return PLACEHOLDER.sub(original, source)

    def _placeholder(self, value: str, kind: str) -> str:
        if PLACEHOLDER.fullmatch(value):
            return value
        name = f"REDACTED_{kind}_{len(self._placeholders) + 1}"
        return self._placeholders.setdefault(value, name)

    def _walk(self, value: Json, name: _Namer) -> Json:
        if self._fields:
            value = self._in_fields(value, name)
        # The rows of a long list repeat their keys, and many of their values.
        return secrets.walk(value, lru_cache(maxsize=512)(partial(self._replace, name)))

    def _in_fields(self, value: Json, name: _Namer, private: bool = False) -> Json:
        """Replace all that lies under a private field, or an operand such as `user["age"]`."""
        if isinstance(value, dict):
            return {
                key: self._in_fields(item, name, private or bool(self._field.search(key)))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._in_fields(item, name, private) for item in value]
        if private and value not in (None, "") and not isinstance(value, bool):
            return name(str(value), self._private.get(str(value), "FIELD"))
        return value

    def _replace(self, name: _Namer, text: str, held: Holds = Holds.NOTHING) -> str:
        found = list(self._matches(text, held))
        kinds = {text[start:end]: kind for (start, end), kind in reversed(found)}
        # What a pattern finds in one place may stand bare in another.
        repeats = KnownValues(value for value in kinds if len(value) >= _SHORTEST["SECRET"])
        spans = [*(span for span, _ in found), *self._known.spans(text), *repeats.spans(text)]

        def replace(value: str) -> str:
            # A value that is neither is part of one, or several that overlap.
            return name(value, kinds.get(value) or self._private.get(value, "SECRET"))

        return substitute(text, spans, replace) if spans else text

    def _matches(self, text: str, held: Holds) -> Iterator[tuple[Span, str]]:
        if self._settings.secrets:
            yield from ((span, "SECRET") for span in secrets.spans(text, held))
        for kind, pattern in self._rules:
            for found in pattern.finditer(text):
                start, end = found.span("it" if "it" in pattern.groupindex else 0)
                if end > start:
                    yield (start, end), kind

    @cached_property
    def _private(self) -> dict[str, str]:
        """The kind of each secret and private field's value that seen runs hold."""
        patterns = [secrets.MAY_HOLD] if self._settings.secrets else []
        if self._fields:
            patterns.append(f'(?i:"(?:{self._fields})"\\s*:)')
        if not patterns:
            return {}
        # A key such as `issue_key` would otherwise have every text that holds it read in full.
        harmless = [
            key
            for key in common_keys(self._store)
            if secrets.is_false_alarm(key) and not self._field.search(key)
        ]
        kinds: dict[str, str] = {}
        scanned: set[int] = set()
        for document in seen_documents(self._store, "|".join(patterns), harmless):
            if hash(document) not in scanned:
                scanned.add(hash(document))
                value = json.loads(document)
                if self._fields:
                    self._collect_fields(value, kinds)
                if self._settings.secrets:
                    kinds.update(dict.fromkeys(secrets.secrets_in(value), "SECRET"))
        return kinds | {json.dumps(v, ensure_ascii=False)[1:-1]: k for v, k in kinds.items()}

    def _collect_fields(self, value: Json, kinds: dict[str, str]) -> None:
        if isinstance(value, list):
            for item in value:
                self._collect_fields(item, kinds)
        elif isinstance(value, dict):
            for key, item in value.items():
                if self._field.search(key):
                    for leaf in leaves(item):
                        if leaf is not None and not isinstance(leaf, bool):
                            kinds.setdefault(str(leaf), "FIELD")
                else:
                    self._collect_fields(item, kinds)

    @cached_property
    def _known(self) -> KnownValues:
        return KnownValues(v for v, kind in self._private.items() if len(v) >= _SHORTEST[kind])


def _ellipsis(value: str, kind: str) -> str:
    return "…"


def _keyed(keys: str) -> str:
    """A value written after one of these keys, in JSON, in JSON within a string, or in Python."""
    text = r"""(?:(?!(?P=quote))(?:\\.|[^\\\n]))*"""
    value = rf"""(?P<quote>\\*["'])?(?P<it>(?(quote){text}|-?\d[\d.]*))"""
    return rf"""(?i)(?<![\w-])(?:{keys})\\*["']?\]? ?[:=] ?{value}"""
