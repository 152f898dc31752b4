"""Renders the templates, and writes pages that only their owner can read."""

import base64
import tempfile
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reporting.errors import ReportError
from reporting.tables import Estimate, cell_text

_SIGNATURE = '<meta name="generator" content="hetev">'

_templates = Environment(
    loader=PackageLoader("reporting"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_templates.globals["signature"] = Markup(_SIGNATURE)
_templates.tests["estimate"] = lambda cell: isinstance(cell, Estimate)
_templates.filters["cell_text"] = cell_text
_templates.filters["svg_address"] = lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def render(template: str, **context: object) -> Markup:
    """Fills a file of reporting/templates, escaping every value. A whole page extends base.html."""
    return Markup(_templates.get_template(template).render(context))


def check_page_path(path: Path) -> None:
    """A page replaces an earlier page, and nothing else."""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1000)
        if not start or _SIGNATURE.encode() in start:
            return
    if path.exists():
        raise ReportError(
            f"{path} exists and is not a page that hetev wrote, so it is left alone. Choose another --out."
        )


def write_page(path: Path, html: str) -> None:
    check_page_path(path)
    write_private(path, html)


def write_private(path: Path, text: str) -> None:
    """Whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".hetev-") as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        draft.write_text(text, encoding="utf-8", newline="")
        draft.replace(path)
