from typing import Annotated

import typer

from reviser.cli import shared
from reviser.cli.shared import LOOP, app, print_json, root


@app.command("improve", rich_help_panel=LOOP, help="Run, revise and compare in one.")
@app.command(rich_help_panel=LOOP)
def revise(
    ctx: typer.Context,
    plans: shared.Plans = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also plans with no sign of a fault.")
    ] = False,
    model: shared.ModelName = None,
    export: shared.Export = None,
    replies: shared.Replies = None,
    dry_run: shared.DryRun = False,
    batch: shared.Batch = False,
    wait: shared.Wait = False,
    max_cost: shared.MaxCost = None,
    as_json: shared.AsJson = False,
) -> None:
    """Ask for one rewrite of each plan that needs it, and gate it on the seen variants."""
    from dataclasses import asdict

    from reviser import comparison, revision
    from reviser.models import AskOptions
    from reviser.render import terminal
    from reviser.workspace import open_workspace

    ask = AskOptions(model, export, replies, dry_run, batch, wait, max_cost)
    with open_workspace(root(ctx)) as workspace:
        revised = revision.revise(workspace, plans, revision.ReviseOptions(ask, everything))
        if ctx.info_name == "improve" and revised.revisions:
            compared = comparison.compare(workspace, plans)
            print_json(compared.to_json()) if as_json else terminal.show_comparison(compared)
        elif as_json:
            print_json(
                {"plans": [asdict(r) for r in revised.revisions], "requests": len(revised.waiting)}
            )
        else:
            terminal.show_revisions(revised.revisions)
    raise typer.Exit(3 if revised.incomplete else 0)
