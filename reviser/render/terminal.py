"""What each command prints for a person."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from reviser.render import comparisons, reports
from reviser.render.blocks import (
    Block,
    Cell,
    Diff,
    Heading,
    Paragraph,
    Table,
    left_out,
    next_steps,
    tally_cell,
)
from reviser.render.questions import question_blocks
from reviser.render.screen import show
from reviser.render.text import as_json, brief, count, rate

if TYPE_CHECKING:
    from reviser.comparison import Comparison
    from reviser.execution.summary import Count, PlanCount, RunSummary
    from reviser.operations.check import Checked
    from reviser.operations.review import Reviewed
    from reviser.revision import Revision
    from reviser.revision.release import Release
    from reviser.revision.versions import VersionPair

MOST_PLANS = 25
_REVIEW = ("review", "say whether the changed runs are right")


def show_rows(rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()) -> None:
    """Any rows, whole. Where a table cannot fit, each row becomes a list of its values."""
    columns = columns or list(dict.fromkeys(name for row in rows for name in row))
    numeric = [c for c in columns if any(type(row.get(c)) in (int, float) for row in rows)]
    cells = [[_value(row.get(name)) for name in columns] for row in rows]
    prose = any(row[-1].text.count(" ") > 1 for row in cells)
    table = Table(columns, cells, numeric, remarks=prose)
    show([table] if rows else [Paragraph("No rows.", "quiet")], piped_width=200)


def _value(value: object) -> Cell:
    if value is None:
        return Cell("null", "quiet")
    return Cell(as_json(value) if isinstance(value, bool | dict | list) else str(value))


def show_checked(checked: Checked) -> None:
    held: list[list[Cell | str]] = [
        [
            plan.plan,
            f"{a['owner']}:{a['line'] or 1}",
            reports.ratio_cell(a["held"], a["held"] + a["failed"]),
            a["name"],
        ]
        for plan in checked.standings
        for a in plan.assumptions
    ]
    stale = [[plan.plan, why] for plan in checked.standings for why in plan.stale]
    blocks: list[Block] = []
    if held:
        table = Table(["plan", "where", "held", "assumption"], held, ["held"], remarks=True)
        blocks += [Heading("Assumptions, over the seen runs"), table]
    if stale:
        blocks += [Heading("Stale"), Table(["plan", "why"], stale, remarks=True)]
    if not checked.problems:
        sizes = {"plan": checked.plans, "variant": checked.variants, "tool": checked.tools}
        verdict = "Sound files, but see the stale plans above" if stale else "Sound"
        blocks += [Paragraph(f"{verdict}: {', '.join(count(n, of) for of, n in sizes.items())}.")]
    show(blocks)


def show_run(ran: RunSummary, then: Sequence[Block] = ()) -> None:
    if not ran.runs:
        show([Paragraph("Nothing ran: no variant was found in plans/<name>/variants.jsonl.")])
        return
    stored = f", {ran.runs - ran.executed:,} stored and unchanged" * (ran.executed < ran.runs)
    title = f"{count(ran.runs, 'run')} of {count(len(ran.plans), 'plan')}"
    failing = sorted(filter(_failures, ran.plans), key=_failures, reverse=True)
    blocks = _failing_plans(failing) if failing and len(ran.plans) > 1 else []
    blocks += [Heading(f"{title}: {ran.executed:,} executed{stored}"), _counts(ran)]
    blocks += then
    if failing and not then:
        blocks += next_steps(
            ("report", "why the seen runs fail"), ("improve", "one rewrite of each, measured")
        )
    show(blocks)


def _counts(ran: RunSummary) -> Table:
    def row(split: str, of: Count) -> list[Cell | str]:
        labelled = of.passed + of.failed
        return [
            split,
            Cell(rate(of.passed, labelled) if labelled else "", "strong"),
            tally_cell(of.failed, "bad") if labelled else "",
            rate(of.completed, of.unlabelled) if of.unlabelled else "",
            tally_cell(of.invalid, "bad") if ran.seen.invalid + ran.unseen.invalid else "",
            tally_cell(of.unmeasurable, "warn"),
        ]

    numeric = ["passed", "failed", "completed, unjudged", "plan invalid", "unmeasurable"]
    rows = [row(name, of) for name, of in (("seen", ran.seen), ("unseen", ran.unseen)) if of.runs]
    return Table(["split", *numeric], rows, numeric).without_empty_columns()


def _failures(plan: PlanCount) -> int:
    return sum(of.failed + of.unlabelled - of.completed for of in (plan.seen, plan.unseen))


def _failing_plans(plans: Sequence[PlanCount]) -> list[Block]:
    rows: list[list[Cell | str]] = []
    for plan in plans[:MOST_PLANS]:
        sides = (plan.seen, plan.unseen)
        missed = sum(of.unmeasurable for of in sides)
        rows.append(
            [
                plan.plan,
                *(reports.ratio_cell(of.passed, of.passed + of.failed) for of in sides),
                reports.ratio_cell(
                    sum(of.completed for of in sides), sum(of.unlabelled for of in sides)
                ),
                Cell(f"{missed:,}" if missed else "", "warn"),
            ]
        )
    numeric = ["seen passed", "unseen passed", "completed", "unmeasurable"]
    return [
        Heading(f"{count(len(plans), 'plan')} failing"),
        Table(["plan", *numeric], rows, numeric).without_empty_columns(),
        *left_out(len(plans), MOST_PLANS, "--json lists them all"),
    ]


def show_revisions(revisions: Sequence[Revision]) -> None:
    """Silent when there are none, as after an export: the note on stderr says what to do."""
    if not revisions:
        return
    blocks = comparisons.revision_rows(revisions)
    decisions = {revision.decision for revision in revisions}
    steps = [_REVIEW] if "needs_review" in decisions else []
    if decisions & {"accepted", "needs_review", "rejected"}:
        steps += [("compare", "measure the gain on unseen variants"), ("diff", "read the changes")]
    show(blocks + next_steps(*steps) if steps else blocks)


def show_reviewed(found: Reviewed, split: str, listed: bool) -> None:
    """With `listed`, the open questions are printed in full, since no key can be pressed."""
    blocks: list[Block] = []
    for question in found.questions if listed else ():
        blocks += question_blocks(question, found.tasks[question.plan])
    if found.revisions:
        blocks += comparisons.revision_rows(found.revisions)
    kept = f"Kept {count(found.answered, 'answer')} in variants.jsonl. " if found.answered else ""
    if found.questions:
        again = "review" if split == "seen" else "review --split unseen"
        blocks.append(Paragraph(f"{kept}{count(len(found.questions), 'question')} open.", "warn"))
        blocks += next_steps(
            (again, "answer with one key each, in a terminal"),
            (f"{again} --answers FILE", 'or with lines of {"id": ID, "right": "after"}'),
        )
    else:
        blocks.append(Paragraph(f"{kept}No question is open."))
        if found.answered:
            steps = [("compare", "measure the gain"), ("promote", "write accepted revisions")]
            if refused := [r.plan for r in found.revisions if r.decision == "rejected"]:
                steps += [(shlex.join(["revise", *refused]), "ask again, showing what was refused")]
            blocks += next_steps(*steps)
    show(blocks)


def comparison_blocks(compared: Comparison, hints: bool = True) -> list[Block]:
    """The totals come last, where the eye rests when the output has scrolled by."""
    if not compared.pairs:
        return [Paragraph("Nothing to compare: no variant was found in variants.jsonl.")]
    blocks = [
        *comparisons.plan_rows(compared),
        *comparisons.parts(compared),
        *comparisons.regressions(compared),
        *comparisons.question_rows(compared),
        *comparisons.totals(compared),
        comparisons.conclusion(compared),
        *comparisons.spend(compared),
    ]
    steps = [_REVIEW] if compared.questions else []
    if any(plan.diff for plan in compared.plans):
        steps += [("diff", "read the changes")]
        steps += [("compare -o report.html", "open the runs before and after")]
    if any(plan.decision == "accepted" for plan in compared.plans):
        steps += [("promote", "write accepted revisions to the plan files")]
    if not steps and any(side.after < side.runs for side in (compared.seen, compared.unseen)):
        steps += [("improve", "one rewrite of each failing plan, measured")]
    return blocks + next_steps(*steps) if hints and steps else blocks


def show_comparison(compared: Comparison, hints: bool = True) -> None:
    """Without `hints`, the caller says what to try next."""
    show(comparison_blocks(compared, hints))


def show_changes(changes: Sequence[VersionPair]) -> None:
    blocks: list[Block] = []
    for change in changes:
        blocks.append(Heading(f"Plan {change.plan.name}"))
        if made := change.revision:
            about = (made.decision, made.detail, made.reason, made.flags)
            blocks += comparisons.change(*about, change.diff())
        else:
            blocks.append(Diff(change.diff()) if change.diff() else Paragraph("No change."))
    show(blocks or [Paragraph("No plan has a revision or an edit. `reviser revise` asks for one.")])


def show_history(events: Sequence[Mapping[str, Any]]) -> None:
    blocks: list[Block] = []
    for plan, own in groupby(events, key=lambda event: event["plan"]):
        rows: list[list[Cell | str]] = [
            [
                f"{event['created_at']:%Y-%m-%d %H:%M}",
                comparisons.toned(event["event"]),
                event["version"] or "",
                event["previous"] or "",
                Cell(brief(event["detail"] or ""), "quiet"),
            ]
            for event in own
        ]
        table = Table(["when (UTC)", "event", "version", "from", "why"], rows, remarks=True)
        blocks += [Heading(f"Plan {plan}"), table.without_empty_columns()]
    show(blocks or [Paragraph("No plan has a history yet.")])


def show_releases(releases: Sequence[Release], promoted: bool) -> None:
    if not releases:
        why = "promote: no accepted revision is waiting" if promoted else "roll back"
        show([Paragraph(f"Nothing to {why}.")])
        return
    rows = [[release.file, release.previous, release.version] for release in releases]
    title = f"{'Promoted' if promoted else 'Rolled back'} {count(len(releases), 'plan')}"
    blocks: list[Block] = [Heading(title), Table(["file", "from", "to"], rows)]
    if promoted:
        name = shlex.quote(releases[0].plan) if len(releases) == 1 else "[PLAN]"
        blocks += next_steps((f"rollback {name}", "undo this"))
    show(blocks)
