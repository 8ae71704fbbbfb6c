from pathlib import Path
from typing import Annotated

import typer

from reviser.cli.shared import AUDIT, AsJson, app, print_json, root

export_app = typer.Typer(help="Write what is stored in other tools' formats.", no_args_is_help=True)
app.add_typer(export_app, name="export", rich_help_panel=AUDIT)


@export_app.command()
def parquet(
    ctx: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Created if it is missing.")],
    as_json: AsJson = False,
) -> None:
    """Write every public view to DIR/VIEW.parquet, replacing an earlier export."""
    from reviser.render.terminal import show_rows
    from reviser.store.queries import export_parquet
    from reviser.workspace import open_store

    counts = export_parquet(open_store(root(ctx))[0], folder)
    files = [{"file": str(folder / f"{view}.parquet"), "rows": n} for view, n in counts.items()]
    if as_json:
        print_json({"files": files})
    else:
        show_rows(files)
