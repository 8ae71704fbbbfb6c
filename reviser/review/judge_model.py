"""A model that answers in a person's place: one request for each plan's open questions."""

import json
from collections.abc import Sequence
from itertools import groupby

from pydantic import ValidationError

from reviser.evidence import build_reports
from reviser.execution.workspace import Workspace
from reviser.models import Asker, Request
from reviser.prompting.reply import BadReply, split_reply
from reviser.prompting.request import Requests
from reviser.prompting.shortening import short_json
from reviser.records import Json, dumps
from reviser.records.values import leaves
from reviser.review.answers import Answer, Given
from reviser.review.questions import Question, Side
from reviser.support.progress import log

_CHARACTERS = 48_000
"""About how much of the runs one request shows."""
_MOST_CALLS = 60


def ask_model(workspace: Workspace, asker: Asker, questions: Sequence[Question]) -> list[Answer]:
    """The answers that the model gave. It is shown neither version's source, nor any reason."""
    builder, requests = Requests(workspace), {}
    by_plan = {name: list(some) for name, some in groupby(_by_plan(questions), lambda q: q.plan)}
    reports = build_reports(workspace.store, list(by_plan)) if by_plan else []
    for report in sorted(reports, key=lambda report: report.plan):
        some, plan = by_plan[report.plan], workspace.project.plans[report.plan]
        sides = [side for question in some for side in (question.before, question.after)]
        called = {call.tool for side in sides for call in side.reads}
        called |= {effect["tool"] for side in sides for effect in side.effects}
        prompt = builder.render(
            "review",
            task=plan.task,
            tools=[tool for name, tool in workspace.executor.catalogue.items() if name in called],
            facts=[
                f for f in report.tool_facts if f.kind in ("drift", "limit") and f.tool in called
            ],
            same_calls=builder.same_calls(report, sorted(called)),
            questions=[_shown(builder, question, _CHARACTERS // len(some)) for question in some],
        )
        system = builder.render("review_system")
        requests[plan.name] = Request(plan.name, plan.version, "review", system, prompt)
    builder.redactor.save()
    replies, answers = asker.ask(list(requests.values())), []
    asker.finish()
    for name, request in requests.items():
        if reply := replies.get(request.id):
            found = [] if reply.problem else _read(reply.text, by_plan[name])
            if len(found) < len(by_plan[name]):
                log.warning(
                    "%s: the model answered %d of %d questions.",
                    name,
                    len(found),
                    len(by_plan[name]),
                )
            answers += found
    return answers


def _by_plan(questions: Sequence[Question]) -> list[Question]:
    return sorted(questions, key=lambda question: question.plan)


def _shown(builder: Requests, question: Question, room: int) -> dict[str, Json]:
    """A question as lines of text. A read that both runs made alike is shown once."""
    hide = builder.redactor.hide
    written = [question.before.effects, question.after.effects, question.input]
    matters = [str(leaf) for leaf in leaves(hide(written)) if 4 <= len(str(leaf)) <= 200]
    reads = {
        dumps([call.tool, call.args, call.result, call.error]): call
        for call in (*question.before.reads, *question.after.reads)
    }
    calls = list(reads.values())[:_MOST_CALLS]
    sizes = sorted(len(text) for text in list(reads)[:_MOST_CALLS])
    # Short results stay whole, and the long ones share what is left.
    each = max(((room - sum(sizes[:n])) // (len(sizes) - n) for n in range(len(sizes))), default=0)

    def side(of: Side) -> dict[str, Json]:
        return {
            "writes": [short_json(hide(effect), 1500) for effect in of.effects[:_MOST_CALLS]],
            "more": len(of.effects[_MOST_CALLS:]),
            "output": short_json(hide(of.output), 1500),
            "error": of.error and short_json(hide(of.error), 300),
            "partial": of.partial,
        }

    return {
        "id": question.id,
        "input": short_json(hide(question.input), 2000),
        "now": question.now,
        "reads": [
            (
                call.tool,
                short_json(hide(call.args), 300),
                call.error is not None,
                short_json(hide(call.error or call.result), max(each, 200), matters),
            )
            for call in calls
        ],
        "more": len(reads) - len(calls),
        "before": side(question.before),
        "after": side(question.after),
    }


def _read(text: str, questions: Sequence[Question]) -> list[Answer]:
    """The sound answers in a reply's last fenced block. The other questions stay open."""
    by_id, answers = {question.id: question for question in questions}, []
    try:
        listed = json.loads(split_reply(text)[1])
    except (BadReply, ValueError):
        return []
    for item in listed if isinstance(listed, list) else [listed]:
        try:
            given = Given.model_validate(item)
        except ValidationError:
            continue
        if question := by_id.pop(given.id, None):
            answers.append(Answer(question, given.right, given.note, "model"))
    return answers
