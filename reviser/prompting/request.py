"""Building requests that fit the token budget, by choosing what goes in."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from textwrap import shorten

from reviser.evidence import Report
from reviser.execution.engines.python.outline import MODULES
from reviser.execution.workspace import Workspace
from reviser.models import Request, estimate_tokens
from reviser.project.settings.revision import Role
from reviser.prompting.attempt import Attempt
from reviser.prompting.budget import DEFAULT_TOKENS, evidence_tokens, pack
from reviser.prompting.parts import Parts
from reviser.prompting.privacy import Redactor
from reviser.prompting.templates import Templates
from reviser.reading import read_text
from reviser.records import Tool

_REWRITE = Role("rewrite")


class TooLarge(Exception):
    """What a request cannot do without is over the limit by itself."""


class Requests:
    """Every request of a project opens with the same system text, for providers to cache."""

    def __init__(self, workspace: Workspace) -> None:
        self._project, self._catalogue = workspace.project, workspace.executor.catalogue
        self._settings = workspace.project.config.request
        self.templates = Templates(workspace.project.root)
        self.redactor = Redactor(workspace.store, workspace.project.config.privacy)
        self._parts = Parts(
            self.templates, workspace.store, self._catalogue, self.redactor, self._project.config
        )

    @cached_property
    def system(self) -> str:
        """The instructions, and an index of all tools in at most a quarter of the budget."""
        room = (self._settings.tokens or DEFAULT_TOKENS) // 4
        tools = list(self._catalogue.values())
        forms = ([_entry(tool, detail) for tool in tools] for detail in (2, 1, 0))
        index = next((form for form in forms if estimate_tokens("\n".join(form)) <= room), [])
        return self.render("system", index=index)

    def render(self, template: str, **values: object) -> str:
        """A redacted template, which is also told the project's context and plan format."""
        config = self._project.config
        engine = config.engine
        guides = engine.guide_files(self._project.root) if engine else []
        common = {
            "context": self._project.context,
            "engine": engine,
            "guide": "\n\n".join(read_text(file).strip() for file in guides),
            "stand_in": bool(engine and engine.uses_stand_in(config.tools)),
            "live_reads": config.tools.live == "reads",
        }
        return self.redactor.redact(
            self.templates.render(template, modules=MODULES, **common, **values)
        )

    def same_calls(self, report: Report, tools: Sequence[str]) -> list[str]:
        return [part.text() for part in self._parts.same_calls(report, tools)]

    def build(
        self,
        report: Report,
        role: Role = _REWRITE,
        notes: Sequence[tuple[str, str]] = (),
        attempt: Attempt | None = None,
    ) -> Request:
        """`notes` are the kind and text of what the earlier steps of this round had to say."""
        source = report.source or ""
        replayed = any(v.recording is not None for v in self._project.plans[report.plan].seen)
        values = {"report": report, "role": role, "fence": _fence(source), "replayed": replayed}
        if role.traces:
            offered = self._parts.of(report, attempt)
        else:
            mentioned = [name for name in self._catalogue if name.rpartition(".")[2] in source]
            offered = list(self._parts.descriptions(mentioned, 6000))

        def prompt(chosen: Mapping[str, list[str]]) -> str:
            sections, told = defaultdict(list, chosen), list(notes)
            if attempt:
                # As a note, it also reaches a project's own template.
                runs = sections["broken"], sections["fixed"]
                text = self.templates.macro("attempt")(attempt, _fence(attempt.source), *runs)
                told.insert(0, ("attempt", text))
            return self.render("revise", **values, notes=told, sections=sections)

        system = estimate_tokens(self.system)
        fixed = system + estimate_tokens(prompt({}))
        wanted = max(DEFAULT_TOKENS, fixed + evidence_tokens(report, attempt))
        budget = self._settings.tokens or wanted
        if fixed > budget:
            raise TooLarge(
                f"the instructions, task and plan alone take {fixed} tokens; "
                f"raise `request.tokens` ({budget}) in reviser.toml"
            )
        room = budget - fixed - 150
        # Headings and placeholders take room too, so measure the whole and try again if over.
        while (over := system + estimate_tokens(text := prompt(pack(offered, room))) - budget) > 0:
            room -= over + 20
        purpose = "revise" if role.role == "rewrite" else role.role
        version = report.version or ""
        return Request(
            report.plan, version, purpose, self.system, text, role.max_tokens, role.temperature
        )


def _fence(source: str) -> str:
    """Backticks enough that none in the source can close the block."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])


def _entry(tool: Tool, detail: int) -> str:
    names = ", ".join(tool.parameters.get("properties", ()))
    summary = shorten(tool.description.split("\n\n")[0], 90, placeholder="…")
    entry = [tool.name, f"{tool.name}({names})", f"{tool.name}({names}): {summary}"][detail]
    return " ".join(entry.split())
