import typer

from reviser.cli.shared import LOOP, AsJson, Plans, app, print_json, root


@app.command(rich_help_panel=LOOP)
def report(ctx: typer.Context, plans: Plans = None, as_json: AsJson = False) -> None:
    """Show what the seen runs say about each plan."""
    from dataclasses import asdict

    from reviser.evidence import build_reports
    from reviser.render.terminal import show_reports
    from reviser.workspace import open_store

    reports = build_reports(open_store(root(ctx))[0], plans)
    if as_json:
        print_json({"plans": [asdict(one) for one in reports]})
    else:
        show_reports(reports, detailed=bool(plans))
