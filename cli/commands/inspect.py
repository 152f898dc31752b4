"""hetev inspect"""

from typing import Annotated

import typer


def command(
    lake: Annotated[str, typer.Option(help="The lake's folder or gs:// path.")] = "lake",
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Also read every file and check its checksums.")] = False,
) -> None:
    """Show what a lake holds: cohorts, dropped rows, event types, samples and notes.

    Example: hetev inspect --lake lake
    """
    from beam_jobs.files import is_url, open_lake
    from cli.lake_tables import for_scripts, show_lake
    from cli.terminal import as_json

    opened = open_lake(lake)
    if verify:
        opened.verify()
    elif not is_url(lake):
        opened.check_sizes()
    if json:
        typer.echo(as_json(for_scripts(opened)))
    else:
        show_lake(opened)
