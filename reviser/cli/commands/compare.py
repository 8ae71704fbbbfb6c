from typing import Annotated

import typer

from reviser.cli import shared
from reviser.cli.shared import LOOP, app, print_json, root


@app.command(rich_help_panel=LOOP)
def compare(
    ctx: typer.Context,
    plans: shared.Plans = None,
    before: shared.Before = None,
    after: shared.After = None,
    noise: Annotated[
        bool, typer.Option("--noise", help="Compare each plan with a second run of itself.")
    ] = False,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit with 1 if any variant is broken.")
    ] = False,
    fresh: shared.Fresh = False,
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.AsJson = False,
) -> None:
    """Measure before against after, on seen and unseen variants.

    By default it compares each plan with its revision or, after a hand edit, with its last version.
    """
    from reviser import comparison
    from reviser.render.terminal import show_comparison
    from reviser.workspace import RunOptions, open_workspace

    with open_workspace(root(ctx), RunOptions(fresh, workers, scheduler)) as workspace:
        if noise:
            compared = comparison.noise(workspace, plans)
        else:
            compared = comparison.compare(workspace, plans, before, after)
    if as_json:
        print_json(compared.to_json())
    else:
        show_comparison(compared)
    raise typer.Exit(1 if fail_on_regression and compared.regressions else 0)
