"""Getting a reply to each request, by whichever route the user chose."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reviser.errors import InputError, Problem
from reviser.models import ledger
from reviser.models.base import Estimate, Model, Reply, Request
from reviser.project import Project
from reviser.store import Store

FILE = "file"
"""The model name under which replies from a file are stored."""


@dataclass(frozen=True)
class AskOptions:
    model: str | Model | None = None
    export: Path | None = None
    replies: Path | None = None
    dry_run: bool = False
    batch: bool = False
    wait: bool = False
    """With `batch`: stay until the results are in."""
    max_cost: float | None = None


class Asker:
    """One command's dealings with models. No stored reply is ever requested again."""

    def __init__(self, project: Project, store: Store, options: AskOptions) -> None:
        """Check the options and the replies file, and change nothing."""
        from reviser.models.exchange import read_replies

        self._store, self._config, self.options = store, project.config, options
        self._by_file = bool(options.export or options.replies)
        if self._by_file and (options.model or options.batch):
            raise InputError("--export and --replies call no model: leave out --model and --batch")
        self._model = options.model or project.config.model
        if not (self._by_file or self._model or options.dry_run):
            raise InputError(
                "no model: pass --model anthropic:NAME or openai:NAME, set `model` in "
                "reviser.toml, or work without one by --export FILE and then --replies FILE"
            )
        self._given = read_replies(options.replies, project.plans) if options.replies else []
        self.waiting: list[Request] = []
        """The requests that have no reply yet."""
        self.estimates: list[Estimate] = []
        """In a dry run, what each request that is not answered yet would take."""
        self.reasons: dict[str, str] = {}
        """By plan, why a request has no reply."""

    @property
    def previewing(self) -> bool:
        """Whether the command only shows or exports requests, and so decides nothing."""
        return self.options.dry_run or bool(self.options.export and not self.options.replies)

    @property
    def incomplete(self) -> bool:
        """Whether a model still owes replies, which the same command would fetch."""
        return bool(self.waiting) and not self._by_file and not self.previewing

    def offered(self) -> set[str]:
        """The plans for which the file answers a request that was exported earlier."""
        asked = self._store.query(
            "SELECT plan FROM _requests SEMI JOIN _plans USING (plan, version)"
        )
        return {reply.plan for reply in self._given} & {row["plan"] for row in asked}

    def ask(
        self, requests: Sequence[Request], model: str | Model | None = None, last: bool = True
    ) -> dict[str, Reply]:
        """Replies by request id. `last` is false when these replies lead to further requests."""
        if self._by_file:
            replies = self._from_file(requests, last)
        else:
            replies = self._from_model(requests, model or self._model)
        self.waiting += [request for request in requests if request.id not in replies]
        return replies

    def finish(self) -> None:
        """Write the export, if one was asked for."""
        from reviser.models.exchange import write_requests

        if self.options.export and not self.options.dry_run:
            write_requests(self.options.export, self.waiting)

    def _from_model(
        self, requests: Sequence[Request], model: str | Model | None
    ) -> dict[str, Reply]:
        raise InputError("live models are not available yet; use --export and --replies")

    def _from_file(self, requests: Sequence[Request], last: bool) -> dict[str, Reply]:
        stored = ledger.stored_replies(self._store, FILE, requests)
        if self.options.dry_run:
            return {} if last else stored
        matched = self._match(requests, stored, last)
        ledger.keep_requests(self._store, requests)
        if last and not self.options.replies:
            return {}
        self.reasons |= {request.plan: "the file has no reply for it" for request in requests}
        return stored | (ledger.keep_replies(self._store, FILE, matched) if matched else {})

    def _match(
        self, requests: Sequence[Request], stored: dict[str, Reply], last: bool
    ) -> list[tuple[Request, Reply]]:
        """Pair the file's replies with requests. Each reply is used once."""
        by_plan = {request.plan: request for request in requests}
        found = self._store.query("SELECT request_id, plan, version, purpose FROM _requests")
        exported = {
            row["request_id"]: (row["plan"], row["version"], row["purpose"]) for row in found
        }
        matched, problems = {}, []
        for given in list(self._given):
            if not (request := by_plan.get(given.plan)):
                continue
            if given.request_id in (None, request.id):
                earlier = stored.get(request.id)
                if not given.request_id and not last and earlier and earlier.text != given.text:
                    continue  # this step is done, so the reply is for a later one
            elif (asked := exported.get(given.request_id or "", ()))[:2] != (
                given.plan,
                request.version,
            ):
                cause = (
                    f"request_id {given.request_id} does not match the request for {given.plan} "
                    f"({request.id}); if the plan has changed, export again"
                )
                problems.append(Problem(cause, str(self.options.replies), given.line))
                continue
            elif asked[2:] != (request.purpose,) or request.id in matched:
                continue
            matched[request.id] = request, Reply(given.text, request_id=given.request_id or "")
            self._given.remove(given)
        if problems:
            raise InputError(*problems)
        return list(matched.values())
