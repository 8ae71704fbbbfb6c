"""The parts that a request could hold, in the order in which they earn a place."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from reviser.evidence import Example, Finding, Report, ToolFact
from reviser.records import Call, Catalogue, Json, dumps
from reviser.revision.brief import brief, clip, collapse, leaves
from reviser.revision.templates import Templates

_QUOTES_EXPECTED = ("wrong_", "missing_", "extra_")
_GLANCE, _SHORT, _MEDIUM, _LONG = 0, 160, 500, 1600
"""How many characters an example may spend on one value; at a glance, it shows no reads."""


@dataclass(frozen=True)
class Piece:
    section: str
    place: tuple[object, ...]
    """Where it stands in its section. A later piece for the same place is a fuller version."""
    text: Callable[[], str]


class Pieces:
    def __init__(
        self, templates: Templates, report: Report, catalogue: Catalogue, expected: bool
    ) -> None:
        self._macro = templates.macro
        self._report, self._catalogue, self._expected = report, catalogue, expected
        self._lines = (report.source or "").split("\n")

    def __iter__(self) -> Iterator[Piece]:
        report = self._report
        failing = [e for e in report.examples if e.outcome == "fail"]
        distinct = [e for e in failing if e.first]
        passing = [e for e in report.examples if e.outcome != "fail"]
        findings = [
            f for f in report.findings if self._expected or not f.kind.startswith(_QUOTES_EXPECTED)
        ]
        idle = [f for f in findings if f.kind == "never_taken"]
        findings = [f for f in findings if f not in idle]
        facts = report.tool_facts

        yield from self._findings(findings[:4])
        yield from self._runs(distinct[:1], _SHORT)
        yield from self._facts(facts, ("error", "drift", "schema", "limit"), most=3)
        yield from self._facts(facts, ("shape",), most=3)
        yield from self._runs(distinct[1:] + passing[:1], _GLANCE)
        yield from self.docs(report.tools, 1500)
        yield from self._runs(distinct[1:4] + passing[:1], _SHORT)
        yield from self._runs(distinct[:1], _MEDIUM)
        yield from self._runs([e for e in failing if not e.first][:5] + passing[1:4], _GLANCE)
        yield from self._facts(facts, ("field",), most=10)
        yield from self._findings(findings[4:8])
        yield from self._runs(distinct[1:3], _MEDIUM)
        yield from self._runs(failing + passing, _GLANCE)
        yield from self._findings(idle[:3] + findings[8:12])
        yield from self._runs(failing[:6] + passing[:3], _SHORT)
        yield from self._facts(facts, ("shape", "error"), most=6)
        yield from self._runs(failing[:3] + passing[:1], _MEDIUM)
        yield from self._runs(failing[:2], _LONG)
        yield from self._facts(facts, ("field",), most=24)
        yield from self._runs(failing + passing, _SHORT)
        yield from self._runs(failing + passing, _MEDIUM)
        yield from self.docs(report.tools, 6000)
        yield from self._runs(failing[:6] + passing[:2], _LONG)

    def docs(self, tools: list[str], size: int) -> Iterator[Piece]:
        for name in tools:
            if tool := self._catalogue.get(name):
                description = clip(" ".join(tool.description.split()), size)
                yield Piece("tools", (name, 0), partial(self._macro("tool"), tool, description))

    def _findings(self, findings: list[Finding]) -> Iterator[Piece]:
        for finding in findings:
            known = finding.line and finding.line <= len(self._lines)
            code = clip(self._lines[(finding.line or 1) - 1].strip(), 90) if known else ""
            message = " ".join(clip(finding.message, 700).split())
            text = partial(self._macro("finding"), finding, code, message)
            yield Piece("findings", (self._report.findings.index(finding),), text)

    def _facts(self, facts: list[ToolFact], kinds: tuple[str, ...], most: int) -> Iterator[Piece]:
        numbered = [(n, fact) for n, fact in enumerate(facts, 1) if fact.kind in kinds]
        for _, group in groupby(numbered, lambda pair: (pair[1].tool, pair[1].kind)):
            for number, fact in list(group)[:most]:
                yield Piece("tools", (fact.tool, number), partial(self._fact, fact))

    def _fact(self, fact: ToolFact) -> str:
        args = brief(fact.example_args, 140) if fact.example_args is not None else None
        result = brief(fact.example_result, 300) if fact.kind == "shape" else None
        return self._macro("fact")(fact, " ".join(clip(fact.message, 700).split()), args, result)

    def _runs(self, examples: list[Example], size: int) -> Iterator[Piece]:
        for example in examples:
            section = "failing" if example.outcome == "fail" else "passing"
            place = next(n for n, other in enumerate(self._report.examples) if other is example)
            yield Piece(section, (place,), partial(self._run, example, size))

    def _run(self, run: Example, size: int) -> str:
        expected = (run.expected or {}) if self._expected else {}
        mismatches = (run.mismatches or []) if run.status == "completed" else []
        known = mismatches if self._expected else []
        ids = [part for m in known for part in m["path"].split(".") if re.search(r"\d|@", part)]
        disputed = _needles([ids, [[m.get("expected"), m.get("actual")] for m in known]])
        wanted = [call["args"] for call in expected.get("effects") or ()]
        matters = [*disputed, *_needles([expected.get("output"), wanted, run.input])]
        steps = collapse(run.calls, 1 + size // 400, disputed or matters) if size else []
        room = max(size, 300)
        shown = 8 + size // 40
        return self._macro("run")(
            run,
            input=brief(run.input, 2 * room + 200),
            expected={key: brief(value, 2 * room + 200) for key, value in expected.items()},
            steps=[
                (
                    step,
                    brief(step.call.args, room, matters),
                    _answer(step.call, size, matters, disputed),
                )
                for step in steps[: shown // 2] + steps[shown // 2 :][-shown // 2 :]
            ],
            hidden=max(len(steps) - shown // 2 + -shown // 2, 0),
            error=run.error and dumps(clip(run.error, room)),
            output=brief(run.output, room),
            feedback=run.feedback and dumps(clip(run.feedback, 2 * room)),
            effects=None if run.effects is None else brief(_effects(run), room),
            differences=[
                (m, brief(m.get("expected"), 2 * room), brief(m.get("actual"), 2 * room))
                for m in mismatches[: 2 + size // 200]
                if self._expected
            ],
            wrong=list(dict.fromkeys(m["on"] for m in mismatches)),
        )


def _needles(value: Json) -> list[str]:
    """The values in there that are distinctive enough to look for in results."""
    return list(dict.fromkeys(t for v in leaves(value) if 4 <= len(t := str(v)) <= 200))[:16]


def _answer(call: Call, size: int, matters: list[str], disputed: list[str]) -> str:
    """A call about a value that was expected, or wrongly produced, gets more room."""
    about = any(needle in dumps(call.args) for needle in disputed)
    return brief(call.error or call.result, 4 * size if about else size, matters)


def _effects(run: Example) -> list[object]:
    return [{f"{e['kind']} {e['path']}": e["value"]} for e in run.effects or ()]
