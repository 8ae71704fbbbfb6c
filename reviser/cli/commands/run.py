from typing import Annotated, Literal

import typer

from reviser.cli import shared
from reviser.cli.shared import LOOP, app, print_json, root
from reviser.errors import Incomplete, InputError


@app.command(rich_help_panel=LOOP)
def run(
    ctx: typer.Context,
    plans: shared.Plans = None,
    split: Annotated[Literal["seen", "unseen"] | None, typer.Option(help="Only this side.")] = None,
    mode: Annotated[
        Literal["stored", "hybrid", "stepwise"],
        typer.Option(help="stepwise: a model chooses each call. hybrid: only if the plan stops."),
    ] = "stored",
    max_steps: Annotated[int, typer.Option(min=1, help="The most model calls in one run.")] = 30,
    model: shared.ModelName = None,
    max_cost: shared.MaxCost = None,
    fresh: shared.Fresh = False,
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.AsJson = False,
) -> None:
    """Execute plans on their variants, and store the traces."""
    from dataclasses import asdict

    from reviser import running
    from reviser.workspace import RunOptions, open_workspace

    if mode == "stored" and model:
        raise InputError("a stored plan calls no model: add --mode stepwise or --mode hybrid")
    options, steered = RunOptions(fresh, workers, scheduler), None
    with open_workspace(root(ctx), options) as workspace:
        if mode == "stored":
            ran = running.run(workspace, plans, split)
        else:
            from reviser.modes import ModeOptions, run_mode

            how = ModeOptions(mode, model, max_steps, max_cost)
            ran = steered = run_mode(workspace, plans, split, how, options)
    if as_json:
        print_json({key: value for key, value in asdict(ran).items() if key != "run_ids"})
    elif steered:
        from reviser.render.modes import show_steered

        show_steered(steered)
    else:
        from reviser.render.terminal import show_run

        show_run(ran)
    if steered and steered.incomplete:
        raise Incomplete(
            "some runs got no reply from the model. Remove the cause, and repeat the command: "
            "those runs start again, so a live tool sees their calls again."
        )
