from typing import Annotated, Literal

import typer

from reviser.cli.shared import LOOP, AsJson, Fresh, Plans, Scheduler, Workers, app, print_json, root


@app.command(rich_help_panel=LOOP)
def run(
    ctx: typer.Context,
    plans: Plans = None,
    split: Annotated[Literal["seen", "unseen"] | None, typer.Option(help="Only this side.")] = None,
    fresh: Fresh = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Execute plans on their variants, and store the traces."""
    from dataclasses import asdict

    from reviser import running
    from reviser.workspace import RunOptions, open_workspace

    with open_workspace(root(ctx), RunOptions(fresh, workers, scheduler)) as workspace:
        ran = running.run(workspace, plans, split)
    if as_json:
        print_json({key: value for key, value in asdict(ran).items() if key != "run_ids"})
    else:
        from reviser.render.terminal import show_run

        show_run(ran)
