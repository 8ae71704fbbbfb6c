from typing import Annotated

import typer

from reviser.cli.shared import AUDIT, app, print_json, root


@app.command(rich_help_panel=AUDIT)
def sql(ctx: typer.Context, query: Annotated[str, typer.Argument(help="A SELECT.")]) -> None:
    """Query the store, read-only."""
    from reviser.workspace import open_store

    print_json(open_store(root(ctx))[0].query(query))
