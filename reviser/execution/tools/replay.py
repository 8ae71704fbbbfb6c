"""A world made of one run's recording. It holds no real tool, and so can reach none."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from reviser.execution.tools.index import ToolIndex, Writes, could_change
from reviser.execution.tools.signatures import blank
from reviser.ingest.payloads import failure
from reviser.records import Call, Json, dumps
from reviser.records.documents import RecordedCall, ToolCall
from reviser.records.trace import is_passing
from reviser.records.values import canonical
from reviser.support.halting import Unrecorded

Recording = Sequence[RecordedCall]
_REFUSED = 2
_REFUSAL = re.compile(
    r"(?i)n't\b|\b(no|not|nothing|cannot|unable|invalid|unknown|missing|required|must|already"
    r"|fail\w*|error|denied|refused|rejected|forbidden)\b"
)


class _Answer(NamedTuple):
    after: list[ToolCall]
    """The writes that came before it and could have changed it."""
    result: Json
    error: str | None
    source: str = "recording"


class Replay:
    """It answers from the recording, and then from what the coordinator has lent it."""

    def __init__(
        self,
        index: ToolIndex,
        recording: Recording,
        others: Callable[[], Iterable[Recording]],
        lent: Sequence[Call] = (),
    ) -> None:
        """For what a write might return, `others` gives each plan's seen calls, this one first."""
        self._index, self._recording, self._others = index, recording, others
        self._lent = {
            index.key(call.tool, call.args): _Answer(
                [], call.result, call.error, call.answered_by or ""
            )
            for call in lent
        }
        self._writes = Writes(index)
        self._written: list[ToolCall] = []
        self._waiting: dict[tuple[str, str], list[_Answer]] = defaultdict(list)
        self._last: dict[tuple[str, str], _Answer] = {}
        self.improvised: str | None = None
        """A write that the recording lacks, whose result was therefore a stand-in."""
        self.missing: ToolCall | None = None
        """The read that ended the run, if an answer from elsewhere would let it go on."""
        self.undeclared = False
        """The run ended at a new call of a tool that may well write."""
        self.on_answer: Callable[[str], None] = lambda source: None
        """It is told where each answer came from."""
        calls = [index.call(recorded["tool"], recorded["args"]) for recorded in recording]
        keys = [index.key(call["tool"], call["args"]) for call in calls]
        first: dict[tuple[str, str], Json] = {}
        self._changing = {
            key
            for key, recorded in zip(keys, recording, strict=True)
            if recorded["error"] is None
            and first.setdefault(key, recorded["result"]) != recorded["result"]
        }
        """Calls that were seen to get different answers, which any write may be the cause of."""
        written: list[ToolCall] = []
        for call, key, recorded in zip(calls, keys, recording, strict=True):
            after = self._bearing_on(call, key, written)
            self._waiting[key].append(
                answer := _Answer(after, recorded["result"], recorded["error"])
            )
            if index.kind(call["tool"]) == "write" and answer.error is None:
                written.append(call)

    def call(self, tool: str, args: dict[str, Json]) -> Json:
        call = self._index.call(tool, args)
        key = self._index.key(call["tool"], call["args"])
        self._last[key] = answer = self._recorded(call, key) or self._otherwise(call, key)
        self.on_answer(answer.source)
        if answer.error is not None:
            # A tracer adds the type, which the error of a live tool would not show twice.
            raise RuntimeError(answer.error.removeprefix("RuntimeError: "))
        self._writes.call(tool, args)
        if self._index.kind(call["tool"]) == "write":
            self._written.append(call)
        return answer.result

    def snapshot(self) -> dict[str, Json]:
        return self._writes.snapshot()

    def _bearing_on(
        self, call: ToolCall, key: tuple[str, str], writes: list[ToolCall]
    ) -> list[ToolCall]:
        if self._index.kind(call["tool"]) == "write":
            return []
        return [write for write in writes if key in self._changing or could_change(write, call)]

    def _recorded(self, call: ToolCall, key: tuple[str, str]) -> _Answer | None:
        """The same call's answers come in order, each only after the writes that it followed."""
        waiting, last = self._waiting[key], self._last.get(key)
        after = self._bearing_on(call, key, self._written)
        for at, answer in enumerate(waiting):
            if _same_writes(answer.after, after):
                return waiting.pop(at)
        if last and last.error is None and _same_writes(last.after, after):
            return last
        # Of a tool that is not known to read, nothing better can be had.
        if self._index.kind(call["tool"]) == "unclassified":
            return waiting.pop(0) if waiting else last if last and last.error is None else None
        return None

    def _otherwise(self, call: ToolCall, key: tuple[str, str]) -> _Answer:
        tool, last = call["tool"], self._last.get(key)
        kind, named = self._index.kind(tool), f"{tool}({_arguments(call)})"
        retried = last.error if last else None
        if retried is not None and (kind == "unclassified" or not is_passing(retried)):
            raise Unrecorded(f"the recording does not say how another try of {named} would end")
        if kind == "write":
            self.improvised = tool
            return _Answer([], self._stand_in(tool), None, "stand-in")
        if kind == "unclassified":
            self.undeclared = True
            raise Unrecorded(
                f"the recording has no call of {named}; if it is a write, list it in `tools.writes`"
            )
        if earlier := self._bearing_on(call, key, self._written):
            raise Unrecorded(
                f"{named} comes after {earlier[-1]['tool']}, which was captured and could change it"
            )
        if key in self._lent:
            return self._lent[key]
        self.missing = call
        if retried is not None:
            raise Unrecorded(f"the recording does not say how another try of {named} would end")
        raise Unrecorded(f"the recording has no call of {named}")

    def _stand_in(self, tool: str) -> Json:
        """A captured write is taken to work, whatever became of the one that it corrects."""

        def results(calls: Recording) -> list[Json]:
            done = (call for call in calls if call["error"] is None)
            return [call["result"] for call in done if self._index.name(call["tool"]) == tool]

        some = results(self._recording)
        for calls in self._others() if all(map(_doubt, some)) else ():
            some += results(calls)
            if min(map(_doubt, some), default=0) < _REFUSED:
                break
        if some:
            return min(some, key=_doubt)
        declared = self._index.declared.get(tool)
        return blank(declared and declared.returns)


def _doubt(result: Json) -> int:
    """How much a write's result looks like a refusal. Any sentence may be one, in some language."""
    sentence = isinstance(result, str) and " " in result
    refused = failure(result) or (sentence and _REFUSAL.search(result))
    return _REFUSED if refused else int(sentence)


def _same_writes(some: list[ToolCall], others: list[ToolCall]) -> bool:
    if len(some) != len(others):
        return False
    return some == others or sorted(map(canonical, some)) == sorted(map(canonical, others))


def _arguments(call: ToolCall) -> str:
    given = (f"{name}={dumps(value)}" for name, value in call["args"].items() if value is not None)
    return textwrap.shorten(", ".join(given), 160, placeholder=" …")
