"""`bbench plugin`"""

from typing import Annotated

import typer

app = typer.Typer(help="Work with parser plugins.", no_args_is_help=True)


@app.command("list")
def list_plugins(
    options: Annotated[bool, typer.Option("--options", help="Show each option and its default.")] = False,
) -> None:
    """List the installed parsers."""
    from rich.table import Column, Table
    from rich.text import Text

    from bbench.registry import Plugin, installed_plugins
    from bbench.terminal.console import text
    from bbench.terminal.table import print_trimmed

    table = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, plugin in installed_plugins().items():
        if not isinstance(plugin, Plugin):
            table.add_row(text(name, "bold"), text(str(plugin), "red"))
            continue
        parser = plugin.parser
        lines = [text(parser.description), text(f"engines: {', '.join(parser.engines)}", "dim")]
        if upstream := parser.upstream:
            lines.append(text(f"pin: {upstream.url} at {upstream.commit}", "dim"))
            lines.append(text(f"patches: {', '.join(upstream.patch_names())}", "dim"))
        for key, field in parser.options.model_fields.items() if options else ():
            lines.append(text(f"{key}={field.default}", "cyan") + text(f"  {field.description or ''}"))
        table.add_row(text(name, "bold"), Text("\n").join(line for line in lines if line))
    print_trimmed(table)
