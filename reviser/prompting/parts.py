"""The parts that a request could hold, in the order in which they earn a place."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

from reviser.evidence import Example, Finding, Report, ToolFact, load_runs
from reviser.evidence.cases import tabulate
from reviser.project import Config
from reviser.prompting.attempt import Attempt
from reviser.prompting.budget import Part
from reviser.prompting.examples import RunText
from reviser.prompting.privacy import Redactor
from reviser.prompting.relevance import Relevance, unused_but_named
from reviser.prompting.shortening import cut_text, short_json
from reviser.prompting.tables import Tables
from reviser.prompting.templates import Templates
from reviser.records import Catalogue, Tool, dumps
from reviser.store import Store

_VALUES = ("input", "expected", "output", "error", "feedback")
_QUOTES_EXPECTED = ("wrong_", "missing_", "extra_")
_BARE_VALUES = (
    "field",
    "wording",
    "drift",
    "feature",
    "branch",
    "origin",
    "shifted",
    "tool_changed",
    *_QUOTES_EXPECTED,
)
"""Facts and findings that quote values apart from their keys, where redaction could miss them."""
_GLANCE, _SHORT, _MEDIUM, _LONG = 0, 160, 500, 1600
"""How many characters an example may spend on one value; at a glance, it shows no reads."""
_MOST_CHANGED_RUNS = 8

_Runs = list[tuple[int, RunText]]
_Pairs = list[tuple[RunText, RunText]]


class Parts:
    def __init__(
        self,
        templates: Templates,
        store: Store,
        catalogue: Catalogue,
        redactor: Redactor,
        config: Config,
    ) -> None:
        self._templates, self._macro, self._store = templates, templates.macro, store
        self._catalogue, self._redactor = catalogue, redactor
        self._expected, self._tools = config.request.expected, config.tools
        self._worded: dict[int, tuple[ToolFact, str]] = {}
        self._headings: dict[tuple[str, int], Part] = {}

    def of(self, report: Report, attempt: Attempt | None = None) -> list[Part]:
        examples = _without_repeated_feedback([self._concealed(run) for run in report.examples])
        tables = self._tables(report)
        relevance = Relevance(report, examples, tables.telling if tables else [], self._kind)
        runs = list(enumerate(self._text(run, relevance) for run in examples))
        broken = self._pairs(attempt.broken, relevance) if attempt else []
        fixed = self._pairs(attempt.fixed, relevance) if attempt else []
        return list(self._in_order(report, runs, tables, relevance, broken, fixed))

    def descriptions(self, tools: Sequence[str], size: int) -> Iterator[Part]:
        return (self._heading(name, size) for name in tools if name in self._catalogue)

    def same_calls(self, report: Report, tools: Sequence[str]) -> Iterator[Part]:
        """For each change in these tools, what one call was answered before it and after it."""
        changes = {
            (fact.tool, dumps(fact.example_before)): (number, fact)
            for number, fact in enumerate(report.tool_facts, 1)
            if fact.example_before is not None and fact.tool in tools
        }
        for number, fact in sorted(changes.values(), key=lambda pair: tools.index(pair[1].tool)):
            text = partial(self._same_call, fact)
            yield Part("tools", (fact.tool, number, 1), text, self._heading(fact.tool, 0))

    def _in_order(
        self,
        report: Report,
        runs: _Runs,
        tables: Tables | None,
        relevance: Relevance,
        broken: _Pairs,
        fixed: _Pairs,
    ) -> Iterator[Part]:
        failing, suspect, earlier, passing = (
            [(n, text) for n, text in runs if _section(text.run) == section]
            for section in ("failing", "suspect", "earlier", "passing")
        )
        distinct = [(n, text) for n, text in failing if text.run.first]
        copies = [(n, text) for n, text in failing if not text.run.first]
        # The table says all that a glance at one more run would.
        glances = [] if tables else failing + suspect + passing
        findings = self._findings(report)
        tools, suspects = relevance.tools, relevance.suspects
        facts = partial(self._facts, report)
        neighbours = [fact.tool for fact in report.tool_facts if fact.tool not in tools]

        def table(rows: int) -> list[Part]:
            return [Part("cases", (1,), partial(tables.table, rows))] if tables else []

        yield from findings[:4]
        yield from _runs(distinct[:1], _SHORT)
        yield from facts(tools, ("drift",), most=12)
        yield from self._changed("broken", broken[:3], _SHORT)
        yield from self.same_calls(report, tools)
        if tables:
            for n, target in enumerate(tables.explained):
                yield Part("cases", (0, n), partial(tables.pattern, target))
        yield from facts([*tools, *neighbours], ("error", "schema", "limit"), most=3)
        yield from facts(suspects, ("shape",), most=3)
        yield from _runs(suspect[:1] + earlier[:1], _SHORT)
        yield from table(12)
        yield from self._changed("fixed", fixed, _GLANCE)
        yield from _runs(passing[:1] + ([] if tables else distinct[1:]), _GLANCE)
        yield from self.descriptions(suspects, 1500)
        yield from _runs(distinct[1:4] + passing[:1], _SHORT)
        yield from self._changed("broken", broken, _SHORT)
        yield from facts(suspects, ("wording",), most=2)
        yield from facts(suspects, ("field",), most=10)
        yield from _runs(distinct[:1] + suspect[:1], _MEDIUM)
        yield from table(25)
        yield from self._changed("broken", broken[:4], _MEDIUM)
        yield from self._changed("fixed", fixed[:2], _SHORT)
        yield from findings[4:8]
        yield from _runs(distinct[4:] + suspect[1:2], _SHORT)
        yield from _runs(distinct[1:3] + earlier[:1], _MEDIUM)
        yield from table(50)
        yield from self.descriptions([*tools, *unused_but_named(report, self._catalogue)], 400)
        yield from facts(tools, ("shape", "wording"), most=2)
        yield from _runs(copies[:5] + passing[1:4] if glances else [], _GLANCE)
        yield from _runs(failing[:6] + suspect + earlier[:2] + passing[:3], _SHORT)
        yield from findings[8:12]
        yield from table(100)
        yield from facts(tools, ("shape", "error", "wording"), most=6)
        yield from _runs(distinct + failing[:3] + passing[:1], _MEDIUM)
        yield from self._changed("broken", broken, _MEDIUM)
        yield from facts(tools, ("field",), most=24)
        yield from self.descriptions(tools, 6000)
        yield from _runs(failing[:2] + suspect[:1], _LONG)
        yield from _runs(failing + passing, _SHORT)
        yield from table(200)
        yield from _runs(failing + suspect + passing, _MEDIUM)
        yield from _runs(failing[:6] + passing[:2], _LONG)

    def _kind(self, tool: str) -> str:
        kind = self._tools.kind(tool)
        declared = self._catalogue[tool].access if tool in self._catalogue else None
        return declared if declared and kind == "unclassified" else kind

    def _may_show(self, item: Finding | ToolFact) -> bool:
        if not self._expected and item.kind.startswith(_QUOTES_EXPECTED):
            return False
        return not (item.kind.startswith(_BARE_VALUES) and self._redactor.names_key(item.message))

    def _concealed(self, run: Example) -> Example:
        """Shortening can part a value from its key, so private values are dealt with first."""
        if not self._redactor.conceals:
            return run
        hide = self._redactor.conceal
        return replace(
            run,
            **{name: hide(getattr(run, name)) for name in _VALUES},
            effects=[hide(effect, effect.get("path")) for effect in run.effects or ()],
            mismatches=[hide(mismatch, mismatch.get("path")) for mismatch in run.mismatches or ()],
            calls=[
                replace(c, args=hide(c.args), result=hide(c.result), error=hide(c.error))
                for c in run.calls
            ],
        )

    def _text(self, run: Example, relevance: Relevance) -> RunText:
        return RunText(run, self._macro("run"), self._expected, relevance)

    def _pairs(self, ids: Sequence[tuple[str, str]], relevance: Relevance) -> _Pairs:
        """The runs on each side of a rewrite. A scorer's feedback may quote an expected value."""
        ids = ids[:_MOST_CHANGED_RUNS]
        texts = {}
        for run in load_runs(self._store, [run_id for pair in ids for run_id in pair]):
            shown = run if self._expected else replace(run, feedback=None)
            texts[run.run_id] = self._text(self._concealed(shown), relevance)
        return [(texts[old], texts[new]) for old, new in ids if old in texts and new in texts]

    def _changed(self, section: str, pairs: _Pairs, size: int) -> Iterator[Part]:
        def text(old: RunText, new: RunText) -> str:
            # Reads that both versions made are shown once.
            alike = [(c.tool, c.args) for c in old.run.calls] == [
                (c.tool, c.args) for c in new.run.calls
            ]
            return self._macro("changed_run")(old.at(_GLANCE if alike else size), new.at(size))

        return (Part(section, (n,), partial(text, *pair)) for n, pair in enumerate(pairs))

    def _tables(self, report: Report) -> Tables | None:
        if not (self._expected and report.cases and report.summary.failed):
            return None
        cases = tabulate(load_runs(self._store, report.cases), self._redactor.blank, self._kind)
        return Tables(self._templates, cases) or None

    def _findings(self, report: Report) -> list[Part]:
        """The findings, less those that only quote the feedback on an example."""
        lines = (report.source or "").split("\n")
        said = {run.feedback[:40] for run in report.examples if run.feedback}
        parts: list[Part] = []
        for finding in filter(self._may_show, report.findings):
            quotes = finding.kind == "feedback" or finding.kind.endswith("_scorer")
            if quotes and any(start in finding.message for start in said):
                continue
            known = finding.line and finding.line <= len(lines)
            code = cut_text(lines[(finding.line or 1) - 1].strip(), 90) if known else ""
            message = " ".join(cut_text(finding.message, 700).split())
            text = partial(self._macro("finding"), finding, code, message)
            parts.append(Part("findings", (len(parts),), text))
        return parts

    def _heading(self, name: str, size: int) -> Part:
        if (name, size) not in self._headings:
            tool = self._catalogue.get(name) or Tool(name)
            description = cut_text(" ".join(tool.description.split()), size) if size else ""
            text = cache(partial(self._macro("tool"), tool, description))
            self._headings[name, size] = Part("tools", (name, 0), text)
        return self._headings[name, size]

    def _facts(
        self, report: Report, tools: Sequence[str], kinds: tuple[str, ...], most: int
    ) -> Iterator[Part]:
        """Up to `most` facts of each kind about each of these tools, in the tools' order."""
        order = {tool: n for n, tool in enumerate(tools)}
        facts = [
            (n, fact)
            for n, fact in enumerate(report.tool_facts, 1)
            if fact.kind in kinds and fact.tool in order and self._may_show(fact)
        ]
        counts: Counter[tuple[str, str]] = Counter()
        for number, fact in sorted(facts, key=lambda pair: order[pair[1].tool]):
            counts[fact.tool, fact.kind] += 1
            if counts[fact.tool, fact.kind] <= most:
                heading = self._heading(fact.tool, 0)
                yield Part("tools", (fact.tool, number), partial(self._fact, fact), heading)

    def _fact(self, fact: ToolFact) -> str:
        """Plans share their facts, so each is worded once. Holding it keeps its id taken."""
        if id(fact) not in self._worded:
            hide = self._redactor.conceal
            args = None if fact.example_args is None else short_json(hide(fact.example_args), 140)
            result = short_json(hide(fact.example_result), 300) if fact.kind == "shape" else None
            message = " ".join(
                cut_text(fact.message, 1400 if fact.kind == "wording" else 900).split()
            )
            self._worded[id(fact)] = fact, self._macro("fact")(fact, message, args, result)
        return self._worded[id(fact)][1]

    def _same_call(self, fact: ToolFact) -> str:
        values = (fact.example_args, 140), (fact.example_before, 600), (fact.example_result, 600)
        texts = (short_json(self._redactor.conceal(value), size) for value, size in values)
        return self._macro("same_call")(fact.tool, *texts)


def _section(run: Example) -> str:
    if run.outcome == "fail":
        return "failing"
    if run.suspect:
        return "suspect"
    return "earlier" if run.before_drift else "passing"


def _runs(runs: _Runs, size: int) -> Iterator[Part]:
    return (Part(_section(text.run), (n,), partial(text.at, size)) for n, text in runs)


def _without_repeated_feedback(runs: list[Example]) -> list[Example]:
    """Only the first of the runs that got the same feedback shows it."""
    owners = {run.feedback: run for run in reversed(runs)}
    return [run if owners[run.feedback] is run else replace(run, feedback=None) for run in runs]
