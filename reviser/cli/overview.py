"""`reviser --help` as plain text: rich's formatter alone would double the time it takes."""

from typing import Any

from typer.core import TyperGroup


class PlainOverview(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args:
            print(ctx.get_help())
            ctx.exit(2)
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        panels: dict[str, list[tuple[str, str]]] = {}
        names = self.list_commands(ctx)
        for name in names:
            if not (command := self.commands[name]).hidden:
                panel = getattr(command, "rich_help_panel", None) or "Commands"
                row = name.ljust(max(map(len, names))), command.get_short_help_str(200)
                panels.setdefault(panel, []).append(row)
        options = [option.get_help_record(ctx) for option in self.get_params(ctx)]
        for title, rows in [*panels.items(), ("Options", list(filter(None, options)))]:
            with formatter.section(title):
                formatter.write_dl(rows)
        self.format_epilog(ctx, formatter)
