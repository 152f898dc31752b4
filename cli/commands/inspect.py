"""hetev inspect"""

from typing import Annotated

import typer

import hetev


def command(
    lake: Annotated[str, typer.Option(help="The lake's folder or gs:// path.")] = "lake",
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Also read every file and check its checksums.")] = False,
    draft_concepts: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write a draft of a --concepts file, with suggestions to check.")
    ] = None,
) -> None:
    """Show what a lake holds: cohorts, dropped rows, event types, samples and notes.

    Example: hetev inspect --lake lake
    """
    from cli.lake_tables import show_lake
    from cli.terminal import as_json, say

    inspection = hetev.inspect(lake, verify=verify, draft_concepts=draft_concepts)
    if json:
        typer.echo(as_json(inspection.as_dict()))
    else:
        show_lake(inspection.lake)
    if draft_concepts:
        say(f"Wrote {draft_concepts}. Check each row, then pass it to preprocess as --concepts.", aside=json)
