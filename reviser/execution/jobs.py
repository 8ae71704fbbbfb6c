"""What the coordinator hands to a worker."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from reviser.execution.session import Fault
from reviser.project.settings import Config
from reviser.records import Call, Json, Plan, Run, Variant, digest, version_of
from reviser.records.documents import ToolCall


@dataclass(frozen=True)
class Setup:
    """All that a worker needs to know of the project."""

    root: Path
    config: Config


@dataclass(frozen=True)
class Stored:
    run_id: str
    run: Run
    rehearsed: dict[str, Json]


@dataclass(frozen=True)
class Job:
    """One version of a plan, on one variant."""

    plan: str
    source: str
    variant: Variant
    preconditions: str | None = None
    repeat: int = 0
    fault: Fault | None = None
    mode: str = "stored"
    task: str = ""
    agent: str = ""
    """Where a model may steer the run: what it is to do, and a hash of how it is asked."""
    stored: "Stored | None" = None
    """A run that was made earlier, and needs only to be judged again."""
    now: datetime | None = None
    """The clock of the run that this one is compared with, where nothing else fixes the time."""
    confirms: str = ""
    """For a run that confirms a flip: a hash of the two versions that run together."""
    drifts: tuple[tuple[str, str], ...] = ()
    """For a replay: each tool that has changed since the recording, and how."""
    updated: bool = False
    """For a probe: the reads of those tools get today's answers, and not the recorded ones."""
    lent: tuple[Call, ...] = ()
    """Answers to reads that the recording lacks."""
    read: ToolCall | None = None
    """Instead of running a plan, make this one read with the real tool."""

    @classmethod
    def of(
        cls, plan: Plan, variant: Variant, source: str | None = None, fault: Fault | None = None
    ) -> "Job":
        """A run of the plan's file or, given its `source`, of another version."""
        source = plan.source if source is None else source
        return cls(plan.name, source, variant, plan.preconditions, fault=fault)

    @cached_property
    def version(self) -> str:
        return version_of(self.source)

    @cached_property
    def slot(self) -> str:
        """A later run in the same slot supersedes an earlier one."""
        fault = self.fault and (self.fault.tool, self.fault.error)
        mode: Json = (self.mode, self.task, self.preconditions) if self.task else self.mode
        mode = (mode, self.confirms) if self.confirms else mode
        mode = (mode, "updated") if self.updated else mode
        return digest(self.plan, self.version, self.variant.id, self.repeat, fault, mode)

    @cached_property
    def key(self) -> str:
        """Within one environment, jobs with the same key are the same work."""
        return digest(
            self.slot, self.variant.case_key, self.preconditions, self.agent, self.drifts, self.read
        )
