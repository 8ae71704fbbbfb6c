from typing import TYPE_CHECKING, Annotated

import typer

from reviser.cli import shared
from reviser.cli.commands.report import PageFile, PageFormat
from reviser.cli.shared import LOOP, app, root
from reviser.errors import InputError

if TYPE_CHECKING:
    from reviser.workspace import Workspace


@app.command(rich_help_panel=LOOP)
def compare(
    ctx: typer.Context,
    plans: shared.Plans = None,
    before: shared.Before = None,
    after: shared.After = None,
    noise: Annotated[
        bool, typer.Option("--noise", help="Compare each plan with a second run of itself.")
    ] = False,
    modes: Annotated[
        bool, typer.Option("--modes", help="Stored, revised, hybrid and stepwise in one table.")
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
    if modes and (noise or before or after or fail_on_regression or form or file):
        raise InputError("--modes is a table of its own, for the terminal or --json")
    with open_workspace(root(ctx), RunOptions(fresh, workers, scheduler)) as workspace:
        if modes:
            _show_modes(workspace, plans, as_json)
            return
        if noise:
            compared = comparison.noise(workspace, plans)
        else:
            compared = comparison.compare(workspace, plans, before, after)
    output.comparison(workspace.store, compared)
    if fail_on_regression and compared.regressions:
        log.error("Failed: %s.", count(len(compared.regressions), "regression"))
        raise typer.Exit(1)
    if fail_on_regression:
        compared.require_measured()


def _show_modes(workspace: "Workspace", plans: list[str] | None, as_json: bool) -> None:
    from dataclasses import asdict

    from reviser.modes import compare_modes
    from reviser.render.modes import show_modes

    table = compare_modes(workspace, plans)
    if as_json:
        shared.print_json(asdict(table))
    else:
        show_modes(table)
