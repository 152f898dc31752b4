"""Options that the text commands share."""

from typing import Annotated

import typer

Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="That of the files, such as windows-1252.", show_default="utf-8")
]
ColumnNames = Annotated[
    list[str] | None, typer.Option(metavar="ROLE=NAME", help="A column's own name: text=BODY. May be repeated.")
]
