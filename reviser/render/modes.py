"""The table of modes, and the arms of an experiment."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reviser.render.blocks import Block, Cell, Heading, Paragraph, Table, next_steps, tally_cell
from reviser.render.comparisons import interval
from reviser.render.screen import show
from reviser.render.terminal import show_run
from reviser.render.text import count, dollars, rate

if TYPE_CHECKING:
    from reviser.comparison.tally import Tally
    from reviser.lab.experiment import Arm, Experiment
    from reviser.lab.modes import Modes, SteeredSummary


def show_steered(ran: SteeredSummary) -> None:
    spend = ran.spend
    cost = f", {dollars(spend['cost'])}" if spend["cost"] else ""
    said = Paragraph(f"Behind these {ran.mode} runs: {count(spend['calls'], 'model call')}{cost}.")
    show_run(ran, [said, *next_steps(("compare --modes", "this beside the other modes"))])


def show_modes(table: Modes) -> None:
    modes = table.modes
    rows: list[list[Cell | str]] = [
        ["seen", *(rate(m.seen.after, m.seen.runs) for m in modes)],
        ["unseen", *(Cell(rate(m.unseen.after, m.unseen.runs), "strong") for m in modes)],
        [
            "unseen gain",
            "",
            *(f"{m.unseen.gain:+.1f}" if m.unseen.runs else "-" for m in modes[1:]),
        ],
        ["95% interval", "", *(_interval(m.unseen) for m in modes[1:])],
        [
            "unmeasurable",
            *(tally_cell(m.seen.unmeasurable + m.unseen.unmeasurable, "warn") for m in modes),
        ],
        ["model calls a run", *(f"{m.model_calls:.2f}" for m in modes)],
        ["tokens a run", *(_number(m.tokens) for m in modes)],
        ["cost a run", *(dollars(m.cost) for m in modes)],
    ]
    rows += [["model", *(", ".join(m.models) for m in modes)]] * any(m.models for m in modes)
    names = [mode.mode for mode in modes]
    notes = []
    if table.left_out:
        notes += [f"Left out, as unlabelled or not run in every mode: {table.left_out:,}."]
    if table.gap_closed is not None:
        notes += [f"Revision closed {table.gap_closed:.0%} of the unseen gap to stepwise."]
    elif "stepwise" in names and modes[0].unseen.runs:
        notes += ["Stepwise did no better than the stored plans: there is no gap to close."]
    if table.break_even_runs is not None:
        calls, runs = count(table.revision["calls"], "call"), count(table.break_even_runs, "run")
        notes += [
            f"Revising took {calls}, and pays for itself after {runs}, by {table.break_even_by}."
        ]
    blocks: list[Block] = [Heading("Accuracy by mode"), Table(["", *names], rows, names)]
    blocks += [Paragraph("\n".join(notes))] * bool(notes)
    if table.missing:
        blocks += next_steps(*((f"run --mode {m}", "adds its column") for m in table.missing))
    show(blocks)


def show_experiment(experiment: Experiment) -> None:
    def row(arm: Arm) -> list[Cell | str]:
        held, unseen = arm.held_out, arm.unseen
        return [
            Cell(arm.strategy, "strong" if arm.chosen else ""),
            arm.model,
            f"{held.gain:+.1f}" if held else "",
            f"{unseen.gain:+.1f}" if unseen else "",
            _interval(unseen) if unseen else "",
            tally_cell(unseen.broken, "bad") if unseen else "",
            tally_cell(unseen.unmeasurable, "warn") if unseen and unseen.unmeasurable else "",
            f"{arm.calls:,}",
            _number(arm.tokens),
            dollars(arm.cost),
            "chosen" if arm.chosen else "" if arm.complete else Cell("unfinished", "warn"),
        ]

    numeric = ["held-out gain", "unseen gain", "95% interval", "broken", "unmeasurable"]
    numeric += ["calls", "tokens", "cost"]
    table = Table(["strategy", "model", *numeric, ""], [row(a) for a in experiment.arms], numeric)
    blocks: list[Block] = [Heading("Gains, in points"), table.without_empty_columns()]
    for arm in (arm for arm in experiment.arms if arm.chosen):
        blocks += [Paragraph(f"To use it, add this to reviser.toml:\n\n{arm.toml('found')}")]
        blocks += next_steps((f"improve --strategy found --model {arm.model}", "revise with it"))
    show(blocks, piped_width=160)


def _interval(of: Tally) -> str:
    return interval(of) if of.runs else "-"


def _number(amount: float | None) -> str:
    return "unknown" if amount is None else f"{amount:,.0f}"
