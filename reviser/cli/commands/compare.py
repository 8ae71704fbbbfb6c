from typing import Annotated

import typer

from reviser.cli import shared
from reviser.cli.commands.report import PageFile, PageFormat
from reviser.cli.shared import LOOP, app, root
from reviser.errors import InputError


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
    form: PageFormat = None,
    file: PageFile = None,
    as_json: shared.AsJson = False,
) -> None:
    """Measure before against after, on seen and unseen variants.

    By default it compares each plan with its revision or, after a hand edit, with its last version.
    """
    from reviser import comparison
    from reviser.progress import log
    from reviser.render.output import Output
    from reviser.render.text import count
    from reviser.workspace import RunOptions, open_workspace

    output = Output.choose(form, as_json, file)
    if noise and (before or after):
        raise InputError("--noise compares each plan with itself; drop --before and --after")
    with open_workspace(root(ctx), RunOptions(fresh, workers, scheduler)) as workspace:
        if noise:
            compared = comparison.noise(workspace, plans)
        else:
            compared = comparison.compare(workspace, plans, before, after)
    output.comparison(workspace.store, compared)
    if fail_on_regression and compared.regressions:
        log.error("Failed: %s.", count(len(compared.regressions), "regression"))
        raise typer.Exit(1)
