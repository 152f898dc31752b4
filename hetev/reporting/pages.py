"""Fills the templates, and writes the pages of `hetev report` and `hetev explain`."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hetev.reporting.tables import Estimate, cell_text
from hetev_core.errors import DataError
from hetev_core.folders import replacing

SIGNATURE = '<meta name="generator" content="hetev">'

_templates = Environment(
    loader=PackageLoader("hetev.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["signature"] = Markup(SIGNATURE)
_templates.tests["estimate"] = lambda cell: isinstance(cell, Estimate)
_templates.filters["cell_text"] = cell_text
_templates.filters["svg_address"] = lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def render(template: str, **context: object) -> Markup:
    """Fills a file of the templates folder, escaping every value. A whole page extends base.html."""
    return Markup(_templates.get_template(template).render(context))


def check_page_path(path: Path) -> None:
    """Stops unless `path` is free, empty, or a page that hetev wrote. Call it before long work."""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1000)
        if not start or SIGNATURE.encode() in start:
            return
    if path.exists():
        raise DataError(f"{path} exists and is not a page that hetev wrote, so it is left alone. Choose another --out.")


def write_page(path: Path, html: str) -> None:
    """Writes a page that only its owner can read. It replaces an earlier page, and nothing else."""
    check_page_path(path)
    with replacing(path) as draft:
        draft.write_bytes(html.encode())
