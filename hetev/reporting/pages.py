"""Renders the templates."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hetev.reporting.tables import Estimate, cell_text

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
    """Fills a file of reporting/templates, escaping every value. A whole page extends base.html."""
    return Markup(_templates.get_template(template).render(context))
